"""`pm25 analyze` and `pm25 reproduce`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pm25cli.cli.context import current_workspace
from pm25cli.domain.errors import UsageError

if TYPE_CHECKING:
    from pm25cli.evaluation.findings import Findings
    from pm25cli.store.workspace import Workspace

log = logging.getLogger(__name__)
app = typer.Typer()
analyze = typer.Typer(no_args_is_help=True, help="Study the data or a model, as a table and a plot.")
reproduce = typer.Typer(no_args_is_help=True, help="Run a paper's protocol, with its figures beside ours.")
app.add_typer(analyze, name="analyze")
app.add_typer(reproduce, name="reproduce")

MOST_ROWS = 80

First = Annotated[str | None, typer.Option("--from", metavar="TIME", help="The first day or hour.")]
Last = Annotated[str | None, typer.Option("--to", metavar="TIME", help="The last day or hour.")]
Output = Annotated[Path | None, typer.Option(file_okay=False, help="The folder for the tables and plots.")]
By = Annotated[Literal["city", "station"], typer.Option(help="City means, or each station.")]
Weather = Annotated[
    Literal["runs", "simulated", "observed", "none"], typer.Option(help="What models see of the hours ahead.")
]
Seed = Annotated[int | None, typer.Option(min=0, max=2**31 - 1, metavar="N", help="Else the workspace's.")]
Epochs = Annotated[int | None, typer.Option(min=1, metavar="N", help="For every model that has epochs.")]
Models = Annotated[
    list[str] | None, typer.Option("--model", metavar="NAME", help="Compare only these. Repeat it for more.")
]


@analyze.command()
def autocorrelation(
    first: First = None,
    last: Last = None,
    longest: Annotated[int, typer.Option(min=24, max=720, metavar="HOURS", help="The last lag.")] = 72,
    output: Output = None,
) -> None:
    """PM2.5's autocorrelation by lag, and the suggested lag r."""
    from pm25cli.evaluation import analyses

    workspace = current_workspace()
    _report(workspace, analyses.autocorrelation(workspace, first, last, longest), output)


@analyze.command()
def correlation(first: First = None, last: Last = None, output: Output = None) -> None:
    """The correlation of PM2.5 between stations."""
    from pm25cli.evaluation import analyses

    workspace = current_workspace()
    _report(workspace, analyses.station_correlation(workspace, first, last), output)


@analyze.command()
def spearman(first: First = None, last: Last = None, by: By = "city", output: Output = None) -> None:
    """PM2.5's rank correlation with every other variable."""
    from pm25cli.evaluation import analyses

    workspace = current_workspace()
    _report(workspace, analyses.spearman(workspace, first, last, by), output)


@analyze.command()
def statistics(first: First = None, last: Last = None, output: Output = None) -> None:
    """The range, mean, spread and gaps of every variable."""
    from pm25cli.evaluation import analyses

    workspace = current_workspace()
    _report(workspace, analyses.statistics(workspace, first, last), output)


@analyze.command()
def period(
    first: Annotated[str, typer.Option("--from", metavar="TIME", help="The first day or hour.")],
    last: Annotated[str, typer.Option("--to", metavar="TIME", help="The last day or hour.")],
    year: Annotated[list[int] | None, typer.Option(help="Compare with only these years.")] = None,
    by: By = "city",
    output: Output = None,
) -> None:
    """One period beside the same dates of other years."""
    from pm25cli.evaluation import analyses

    workspace = current_workspace()
    _report(workspace, analyses.compare_years(workspace, first, last, year or [], by), output)


@analyze.command()
def sweep(
    model: Annotated[str, typer.Option(metavar="NAME", help="One of the papers' models.")] = "cr-lstm",
    lag: Annotated[
        list[int] | None, typer.Option(min=1, max=24, metavar="HOURS", help="Else 4, 6, 8, 12 and 24.")
    ] = None,
    first: First = None,
    last: Last = None,
    weather: Weather = "observed",
    seed: Seed = None,
    epochs: Epochs = None,
    output: Output = None,
) -> None:
    """Retrain a model with each lag r."""
    from pm25cli.training.studies.day_ahead import SWEPT_LAGS, DayAhead, sweep_lags

    study = DayAhead(current_workspace(), first, last, weather, seed, epochs)
    _report(study.workspace, sweep_lags(study, model.casefold(), lag or SWEPT_LAGS), output)


@analyze.command()
def sensitivity(
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Else the kind that `train` fits.")
    ] = None,
    first: First = None,
    last: Last = None,
    weather: Weather = "observed",
    seed: Seed = None,
    epochs: Epochs = None,
    output: Output = None,
) -> None:
    """Retrain a model without each weather variable in turn."""
    from pm25cli.training.studies import day_ahead

    study = day_ahead.DayAhead(current_workspace(), first, last, weather, seed, epochs)
    kind = (model or study.workspace.settings.training.model).casefold()
    _report(study.workspace, day_ahead.sensitivity(study, kind), output)


@reproduce.command("cr-lstm")
def cr_lstm(
    table: Annotated[list[int] | None, typer.Option(metavar="N", help="Only these of Tables 2 to 5.")] = None,
    models: Models = None,
    first: First = None,
    last: Last = None,
    weather: Weather = "observed",
    seed: Seed = None,
    epochs: Epochs = None,
    output: Output = None,
) -> None:
    """24 hours ahead at each station, with time split 60/20/20. It resumes if stopped."""
    from pm25cli.training.studies.cr_lstm import reproduce_cr_lstm
    from pm25cli.training.studies.day_ahead import DayAhead

    study = DayAhead(current_workspace(), first, last, weather, seed, epochs)
    folder = output or study.workspace.reports / f"cr-lstm_{study.weather}"
    _report(study.workspace, reproduce_cr_lstm(study, table or [], models or []), folder)


@reproduce.command("cnn-lstm")
def cnn_lstm(
    year: Annotated[int | None, typer.Option(help="Train on this year's September; else 2022's.")] = None,
    first: Annotated[str | None, typer.Option("--from", metavar="DATE", help="Or from this day.")] = None,
    city: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only these cities.")] = None,
    models: Models = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="Trainings to average.")] = 5,
    epochs: Epochs = None,
    output: Output = None,
) -> None:
    """For each city, train on 720 hours and test on the next 168. It resumes if stopped."""
    from pm25cli.training.studies.cnn_lstm import PAPER_START, MonthAndWeek, reproduce_cnn_lstm

    if year is not None and first:
        raise UsageError("Pass --year or --from, not both.")
    workspace = current_workspace()
    study = MonthAndWeek(
        workspace, first or (PAPER_START if year is None else f"{year:04}-09-01"), city or []
    )
    folder = output or workspace.reports / f"cnn-lstm_{workspace.clock.time(study.hours.start):%Y%m%d}"
    _report(workspace, reproduce_cnn_lstm(study, models or [], seeds, epochs), folder)


def _report(workspace: Workspace, findings: Findings, folder: Path | None) -> None:
    import pandas as pd

    from pm25cli.cli.console import show, show_table
    from pm25cli.cli.views import name_files
    from pm25cli.output.findings import write_findings

    def cell(column: str, value: object) -> str:
        if pd.isna(value):
            return ""
        fine = column.endswith(("r2", "correlation")) or findings.name.endswith("correlation")
        return f"{value:.{3 if fine else 2}f}" if isinstance(value, float) else str(value)

    folder, simulated = folder or workspace.reports / "analysis", workspace.settings.simulated
    paths = write_findings(findings, folder, simulated)
    for finding in findings.findings:
        if not (table := finding.table if finding.summary is None else finding.summary).empty:
            columns = list(table.columns)
            rows = [
                [*map(cell, columns, row, strict=True)]
                for row in table.head(MOST_ROWS).itertuples(index=False)
            ]
            show_table("Simulated data. " * simulated + finding.title, columns, rows)
            if len(table) > MOST_ROWS:
                show(f"... and {len(table) - MOST_ROWS:,} more rows in {finding.name}.csv")
    show("\n".join(["", *findings.notes]))
    if findings.lacking:
        log.warning(
            "Run without inputs that the paper had and this period lacks: %s.", ", ".join(findings.lacking)
        )
    name_files(paths)
