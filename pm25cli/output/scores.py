"""An evaluation as files. Every row names its period, its weather and its sample count."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import pandas as pd

from pm25cli.evaluation.backtest import Evaluation
from pm25cli.output.tables import as_text, ending, rounded, table_writer, write_table

ScoreFormat = Literal["csv", "nc"]
CONCENTRATIONS = ("rmse", "mae", "bias", "pinball", "pm25", "q10", "q50", "q90", "low", "high", "difference")


def write_scores(evaluation: Evaluation, folder: Path, kind: ScoreFormat = "csv") -> list[Path]:
    setting = {
        "weather": evaluation.weather,
        "first_issue_time": evaluation.first.isoformat(),
        "last_issue_time": evaluation.last.isoformat(),
        "horizon": evaluation.horizon,
        "simulated_data": evaluation.simulated,
    }
    tables = {
        "scores": evaluation.scores,
        "daily_scores": evaluation.daily_scores,
        "comparisons": evaluation.comparisons,
    }
    write = write_table if kind == "csv" else write_rows_as_netcdf
    return [
        write(folder / f"{name}.{kind}", rounded(table, 4).assign(**setting))
        for name, table in tables.items()
    ]


def write_rows_as_netcdf(path: Path, table: pd.DataFrame) -> Path:
    """Each column as a variable along the dimension `row`."""
    from pm25cli.output import netcdf

    with netcdf.dataset(path, f"PM2.5 {path.stem.replace('_', ' ')}", {}) as file:
        for name, column in table.items():
            concentration = str(name).rpartition("_")[2] in CONCENTRATIONS and name != "normalised_bias"
            values = (
                column
                if column.dtype.kind != "O"
                else as_text(table[[name]])[name].to_numpy(object, na_value="")
            )
            netcdf.add(file, str(name), ("row",), values, **({"units": "ug m-3"} if concentration else {}))
    return path


@contextmanager
def forecasts_writer(path: Path) -> Iterator[Callable[[pd.DataFrame], None]]:
    """A function that takes a backtest's hourly forecasts as they come."""
    if ending(path, (".csv", ".parquet", ".nc")) == ".nc":
        tables: list[pd.DataFrame] = []
        yield tables.append
        write_rows_as_netcdf(path, pd.concat(tables))
    else:
        with table_writer(path) as append:
            yield append
