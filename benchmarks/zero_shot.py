"""Zero-shot Chronos-2 beside a backtest without weather, at the same issue times.

    python -m benchmarks.accuracy archive --model boxnet --keep DIR
    pm25 --workspace DIR/beijing-archive export readings.parquet
    python benchmarks/zero_shot.py readings.parquet DIR/archive_none.parquet

It needs `pip install chronos-forecasting pyarrow`, best in an environment of its own, and downloads the
model from Hugging Face. Chronos-2 forecasts all stations together from their last three weeks of PM2.5.
"""

import sys

import numpy as np
import pandas as pd
from chronos import Chronos2Pipeline

CONTEXT_HOURS = 512


def chronos(readings: pd.DataFrame, issues: pd.Index, horizon: int) -> pd.Series:
    """The mean that its quantiles imply, which RMSE rewards, by issue time, station and lead."""
    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2")
    pasts = [readings[:issue].tail(CONTEXT_HOURS).to_numpy(np.float32, copy=True).T for issue in issues]
    quantiles = np.stack(pipeline.predict(pasts, horizon, batch_size=48)).clip(0)
    levels = np.array(pipeline.quantiles)
    shares = np.diff([0, *(levels[1:] + levels[:-1]) / 2, 1])
    index = pd.MultiIndex.from_product([issues, readings.columns, range(1, horizon + 1)])
    return pd.Series(np.einsum("isqh,q->ish", quantiles, shares).ravel(), index)


def main(readings_file: str, forecasts_file: str) -> None:
    readings = (
        pd.read_parquet(readings_file).pivot(index="time", columns="station", values="pm25").asfreq("h")
    )
    forecasts = pd.read_parquet(forecasts_file)
    issues = pd.Index(forecasts["issue_time"].unique())
    table = forecasts.pivot(
        index=["issue_time", "station", "lead", "valid_time"], columns="model", values="pm25"
    )
    keys = table.index.to_frame()

    def looked_up(values: pd.Series, *names: str) -> np.ndarray:
        return values.reindex(pd.MultiIndex.from_frame(keys[list(names)])).to_numpy()

    table["chronos-2"] = looked_up(
        chronos(readings, issues, keys["lead"].max()), "issue_time", "station", "lead"
    )
    table["persistence"] = looked_up(readings.ffill().stack(), "issue_time", "station")
    errors = table.sub(looked_up(readings.stack(), "valid_time", "station"), axis=0).dropna()
    print(f"{len(errors):,} station-hours from {len(issues)} issue times, {issues[0]} to {issues[-1]}")
    parts = {"rmse": errors, "first_hour": errors.xs(1, level="lead")}
    print(pd.DataFrame({name: (part**2).mean() ** 0.5 for name, part in parts.items()}).round(2))


if __name__ == "__main__":
    main(*sys.argv[1:])
