"""neuralforecast's TFT on the day-ahead task: its accuracy, its fit time, and a saved model's forecast time.

    pm25 export beijing.parquet                  # in a workspace with the UCI data
    python benchmarks/tft.py fit beijing.parquet MODEL_FOLDER
    time python benchmarks/tft.py forecast beijing.parquet MODEL_FOLDER

It needs `pip install neuralforecast pyarrow`, best in an environment of its own. TFT is untuned: width 32,
a 48-hour window, squared error, 1,000 steps of 256 windows, and observed weather for the hours ahead.
"""

import logging
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from neuralforecast import NeuralForecast
from neuralforecast.losses.pytorch import MSE
from neuralforecast.models import TFT

UNTIL = pd.Timestamp("2016-02-29 23:00")
WEATHER = [
    "temperature",
    "dew_point",
    "relative_humidity",
    "pressure",
    "precipitation",
    "wind_u",
    "wind_v",
    "wind_speed",
]
AHEAD = [*WEATHER, "day_sin", "day_cos", "year_sin", "year_cos"]
BEHIND = ["pm10", "so2", "no2", "co", "o3", "region"]
SCALE = 100


def prepared(path: str) -> pd.DataFrame:
    table = pd.read_parquet(path).rename(columns={"station": "unique_id"})
    table["ds"] = table["time"].dt.tz_localize(None)
    grid = pd.MultiIndex.from_product(
        [table["unique_id"].unique(), table["ds"].unique()], names=["unique_id", "ds"]
    )
    table = table.set_index(["unique_id", "ds"])[["pm25", *WEATHER, *BEHIND[:-1]]].reindex(grid)
    measured = table["pm25"].notna().to_numpy(float)
    table = table.groupby("unique_id").ffill().bfill().reset_index()
    table["region"] = table.groupby("ds")["pm25"].transform("mean")
    table["precipitation"] = np.log1p(table["precipitation"])
    known = table.loc[table["ds"] <= UNTIL, WEATHER + BEHIND]
    table[WEATHER + BEHIND] = (table[WEATHER + BEHIND] - known.mean()) / known.std()
    for name, turns in (("day", table["ds"].dt.hour / 24), ("year", table["ds"].dt.day_of_year / 365.25)):
        table[f"{name}_sin"], table[f"{name}_cos"] = np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)
    return table.assign(y=table.pop("pm25") / SCALE, available_mask=measured).drop(
        columns="pm25", errors="ignore"
    )


def fit(table: pd.DataFrame, folder: Path) -> None:
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
    sizes = {
        "hidden_size": 32,
        "max_steps": 1000,
        "batch_size": 2,
        "windows_batch_size": 256,
        "num_lr_decays": 3,
    }
    inputs = {"futr_exog_list": AHEAD, "hist_exog_list": BEHIND, "scaler_type": "identity"}
    forecaster = NeuralForecast([TFT(24, 48, loss=MSE(), **sizes, **inputs, **quiet)], "h")
    started, used = time.perf_counter(), time.process_time()
    forecaster.fit(table[table["ds"] <= UNTIL])
    print(
        f"fitted in {time.perf_counter() - started:.0f} s ({time.process_time() - used:.0f} s of CPU)",
        flush=True,
    )
    forecaster.save(str(folder), save_dataset=False, overwrite=True)
    table.groupby("unique_id").tail(72).to_parquet(folder.with_suffix(".parquet"))

    # Each issue time and station becomes a series of its own, so that one call forecasts them all.
    length = table["ds"].nunique()
    issues = np.arange(table["ds"].iloc[:length].searchsorted(UNTIL), length - 24, 7)
    rows = (np.arange(0, len(table), length)[:, None] + issues).reshape(-1, 1) + np.arange(-47, 25)
    hours = pd.date_range(UNTIL, periods=72, freq="h")
    windows = table.iloc[rows.ravel()].assign(
        unique_id=np.arange(len(rows)).repeat(72), ds=np.tile(hours, len(rows))
    )
    past, future = windows[windows["ds"] < hours[48]], windows[windows["ds"] >= hours[48]]
    forecaster.models[0].valid_batch_size = 600
    predicted = (
        forecaster.predict(past, futr_df=future[["unique_id", "ds", *AHEAD]])["TFT"].to_numpy().clip(0)
    )
    errors = SCALE * (predicted - future["y"].to_numpy())[future["available_mask"].to_numpy() > 0]
    print(
        f"RMSE {np.sqrt(np.mean(errors**2)):.2f} over {len(errors)} station-hours from {len(issues)} "
        "issue times"
    )


def forecast(folder: Path) -> None:
    """A day from the last hours of the data, which `fit` left ready beside the model."""
    table = pd.read_parquet(folder.with_suffix(".parquet"))
    future = table.groupby("unique_id").tail(24)
    predicted = NeuralForecast.load(str(folder)).predict(
        table.drop(future.index), futr_df=future[["unique_id", "ds", *AHEAD]]
    )
    predicted.to_csv(folder.with_suffix(".csv"), index=False)


if __name__ == "__main__":
    logging.disable(logging.INFO)
    action, data, model = sys.argv[1:]
    fit(prepared(data), Path(model)) if action == "fit" else forecast(Path(model))
