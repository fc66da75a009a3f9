"""`pm25 reproduce cr-lstm`: the paper's Tables 2 to 5 and its figures."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from pm25cli.domain.arrays import known_mean
from pm25cli.domain.errors import UsageError
from pm25cli.domain.variables import LAND
from pm25cli.evaluation.analyses import MOST_LINES, lag_finding
from pm25cli.evaluation.findings import PM25, Chart, Finding, Findings
from pm25cli.models.papers.inputs import DAILY_WEATHER
from pm25cli.models.registry import BASELINES
from pm25cli.training.studies import published
from pm25cli.training.studies.day_ahead import SWEPT_LAGS, DayAhead, lag_table, leave_one_out
from pm25cli.training.studies.trials import Result, Trial, complete

COMPARED = ("mlr", "svr", "lstm", "lstme", "ts-lstme", "cr-lstm", "boxnet")
TABLES = (2, 3, 4, 5)
SENSITIVITY_NODES = 800


def reproduce_cr_lstm(study: DayAhead, tables: Sequence[int] = (), models: Sequence[str] = ()) -> Findings:
    """`models` are the rows of Table 3, besides the baselines."""
    tables, models = tables or TABLES, [name.casefold() for name in models or COMPARED]
    for table in set(tables) - set(TABLES):
        raise UsageError(f"There is no Table {table} to reproduce. Choose from 2, 3, 4 and 5.")
    plans: dict[int, dict[Any, Trial]] = {
        2: {"cr-lstm": study.trial("cr-lstm")},
        3: {name: study.trial(name, inputs="pm25") for name in models},
        4: {lag: study.trial("cr-lstm", lag=lag) for lag in SWEPT_LAGS},
        5: dict(leave_one_out(study, "cr-lstm", nodes=SENSITIVITY_NODES)),
    }
    baselines = {name: study.trial(name) for name in BASELINES}
    trials = {(table, row): t for table in sorted(tables) for row, t in (plans[table] | baselines).items()}
    results: dict[int, dict[Any, Result]] = {}
    for (table, row), result in complete(study.workspace, trials).items():
        results.setdefault(table, {})[row] = result

    training = study.panel.until(study.fitted_until)
    findings = [lag_finding(training, "figure2", "Figure 2: autocorrelation of PM2.5 in the training period")]
    for table, build in {2: _by_station, 3: _by_model, 4: _by_lag, 5: _by_scene}.items():
        findings += build(study, results[table]) if table in results else []
    held = study.panel.weather_names + study.panel.land_names
    notes = [
        study.description(),
        f"The lag r is {study.lag}, from the training period's autocorrelation.",
        "The paper's figures are for Beijing in 2014 to 2019. Across data sets, compare R² and not RMSE.",
    ]
    return Findings("cr-lstm", findings, notes, [name for name in DAILY_WEATHER + LAND if name not in held])


def _beside(table: pd.DataFrame, paper: pd.DataFrame) -> pd.DataFrame:
    return table.join(paper.add_prefix("paper_").reindex(table.index))


def _scored(name: str, title: str, table: pd.DataFrame) -> Finding:
    chart = Chart("bars", table[["r2", "paper_r2"]].head(2 * MOST_LINES), "R²")
    return Finding(name, title, table.reset_index(), chart)


def _by_station(study: DayAhead, results: dict[Any, Result]) -> list[Finding]:
    ours, naive = results["cr-lstm"], results["persistence"]
    table = study.scores(ours).join(study.scores(ours, "daily").add_prefix("daily_"))
    table = table.join(study.scores(naive)[["rmse", "r2"]].add_prefix("persistence_"))
    values = {"measured": study.measured_days(), "cr-lstm": ours["days"], "persistence": naive["days"]}
    dates = pd.Index(study.workspace.clock.dates(study.issues[study.ends_a_day] + 1), name="date")
    index = pd.MultiIndex.from_product([dates, table.index[1:]])
    days = pd.DataFrame({name: means.ravel() for name, means in values.items()}, index)
    network = pd.DataFrame({name: known_mean(means, 1) for name, means in values.items()}, dates)
    lines = Chart("lines", network[["measured", "cr-lstm"]], PM25)
    scatter = Chart("scatter", days.set_index("measured")[["cr-lstm"]], PM25)
    return [
        _scored("table2", "Table 2: cr-lstm by station", _beside(table, published.CR_STATIONS)),
        Finding(
            "daily_series", "Daily means over all stations", network.reset_index(), lines, pd.DataFrame()
        ),
        Finding(
            "figure9", "Figure 9: daily means at each station", days.reset_index(), scatter, pd.DataFrame()
        ),
    ]


def _by_model(study: DayAhead, results: dict[Any, Result]) -> list[Finding]:
    table = _beside(study.overall(results, "model"), published.CR_MODELS)
    daily = _beside(study.overall(results, "model", "daily"), published.CR_DAILY)
    errors = pd.DataFrame({name: study.scores(result, "daily")["mae"] for name, result in results.items()})
    chart = Chart("lines", errors.iloc[1:].head(2 * MOST_LINES), "MAE (µg/m³)")
    return [
        _scored("table3", "Table 3: the models on all samples", table),
        _scored("table3_daily", "Table 3 at the daily scale", daily),
        Finding("figure11", "Figure 11: daily MAE by station", errors.reset_index(), chart, pd.DataFrame()),
    ]


def _by_lag(study: DayAhead, results: dict[Any, Result]) -> list[Finding]:
    title = "Table 4: cr-lstm by its lag r (alike: all scored on hours 1 to 12 and the mean of 13 to 24)"
    return [_scored("table4", title, _beside(lag_table(study, results), published.CR_LAGS))]


def _by_scene(study: DayAhead, results: dict[Any, Result]) -> list[Finding]:
    title = f"Table 5: cr-lstm with {SENSITIVITY_NODES} nodes, without each weather variable"
    return [_scored("table5", title, _beside(study.overall(results, "scene"), published.CR_SCENES))]
