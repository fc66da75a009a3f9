"""An issued forecast as files: the hourly forecast, with the daily outlook and its episodes beside it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic_core import to_json

from pm25cli.domain.files import replace_text
from pm25cli.forecasting.forecaster import QUANTILES
from pm25cli.forecasting.issuing import Issued, Record
from pm25cli.output.tables import as_text, ending, rounded, write_table

FORMATS = (".csv", ".nc", ".parquet", ".json")
VALUES = ("pm25", *QUANTILES)


def write_forecast(issued: Issued, *paths: Path) -> list[Path]:
    """Write each path in the format of its ending, and name all the files written.

    JSON holds everything. The others get NAME_daily and NAME_episodes beside them, as Parquet or CSV.
    """
    hourly, daily = rounded(issued.hourly, 2), rounded(issued.daily, 3).round(dict.fromkeys(VALUES, 1))
    record, companions = _as_columns(issued.record), {}
    for path in paths:
        kind = ending(path, FORMATS)
        if kind == ".json":
            _write_json(path, issued, hourly, daily)
            continue
        if kind == ".nc":
            _write_netcdf(path, issued, hourly)
        else:
            write_table(path, hourly.assign(**record))
        for name, table in (("daily", daily), ("episodes", issued.episodes)):
            companions[path.with_name(f"{path.stem}_{name}{kind if kind == '.parquet' else '.csv'}")] = table
    return [
        *paths,
        *(write_table(path, t.assign(model=issued.record.model, **record)) for path, t in companions.items()),
    ]


def _as_columns(record: Record) -> dict[str, object]:
    """A CSV begins with its header, so the record stands on every row."""
    plain = record.plain() | {name: "; ".join(getattr(record, name)) for name in ("missing", "notes")}
    names = ["model_id", "made_at", "expires", "weather_run", "reading_age_hours", "calibrated", "simulated"]
    return {name: "" if plain[name] is None else plain[name] for name in [*names, "missing", "notes"]}


def _write_json(path: Path, issued: Issued, hourly: pd.DataFrame, daily: pd.DataFrame) -> None:
    horizon = issued.record.horizon
    series = {name: hourly[name].to_numpy().reshape(-1, horizon).tolist() for name in VALUES}
    borrowed = hourly["from_neighbours"].iloc[::horizon].tolist()
    stations = [
        {"station": s.id, "name": s.name, "latitude": s.latitude, "longitude": s.longitude}
        | {"from_neighbours": borrowed[place]}
        | {name: values[place] for name, values in series.items()}
        for place, s in enumerate(issued.network)
    ]
    tables = {"daily": daily.drop(columns="issue_time"), "episodes": issued.episodes}
    document = issued.record.plain() | {
        "valid_time": as_text(hourly.iloc[:horizon])["valid_time"].tolist(),
        "stations": stations,
        **{name: json.loads(as_text(table).to_json(orient="records")) for name, table in tables.items()},
    }
    replace_text(path, to_json(document).decode() + "\n")


def _write_netcdf(path: Path, issued: Issued, hourly: pd.DataFrame) -> None:
    from pm25cli.output import netcdf  # The NetCDF library is slow to load, and CSV needs none of it.

    record, hours = issued.record, hourly.iloc[: issued.record.horizon]
    title = "Hourly PM2.5 forecast" + " from simulated data" * record.simulated
    with netcdf.dataset(path, title, record.plain()) as file:
        netcdf.add_stations(file, issued.network)
        netcdf.add(
            file,
            "valid_time",
            ("valid_time",),
            hours["valid_time"],
            standard_name="time",
            axis="T",
            long_name="end of the hour forecast",
        )
        netcdf.add(
            file, "issue_time", (), hours["issue_time"].iloc[:1], standard_name="forecast_reference_time"
        )
        netcdf.add(file, "lead", ("valid_time",), hours["lead"], standard_name="forecast_period", units="h")
        netcdf.add(file, "model", (), [record.model])
        netcdf.add(
            file,
            "from_neighbours",
            (netcdf.STATION,),
            hourly["from_neighbours"].iloc[:: record.horizon],
            flag_values=np.array([0, 1], "i1"),
            flag_meanings="own_readings from_neighbours",
            coordinates=netcdf.AT_STATIONS,
        )
        for name in VALUES:
            attributes = netcdf.described("pm25") | {"coordinates": f"{netcdf.AT_STATIONS} issue_time lead"}
            if name in QUANTILES:
                del attributes["standard_name"]
                attributes["long_name"] = f"{name[1:]}th percentile of PM2.5"
            netcdf.add(
                file, name, (netcdf.STATION, "valid_time"), hourly[name].to_numpy(np.float32), **attributes
            )
