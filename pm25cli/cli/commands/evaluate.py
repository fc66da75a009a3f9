"""`pm25 evaluate`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from pm25cli.cli.context import current_workspace
from pm25cli.cli.options import Horizon

app = typer.Typer()


@app.command()
def evaluate(
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeat it to compare models.")
    ] = None,
    horizon: Horizon = None,
    first: Annotated[str | None, typer.Option("--from", metavar="TIME", help="The first issue time.")] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="TIME", help="The last issue time.")] = None,
    every: Annotated[str, typer.Option(metavar="SPAN", help="Between issue times.")] = "25h",
    weather: Annotated[
        Literal["runs", "simulated", "observed", "none"] | None,
        typer.Option(help="For the hours ahead: runs where the period has them, else simulated."),
    ] = None,
    refit: Annotated[
        str | None, typer.Option(metavar="SPAN", help="Retrain this often, such as 90d.")
    ] = None,
    forecasts: Annotated[
        Path | None, typer.Option(help="Also write the forecasts: .csv, .parquet or .nc.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="The folder for the scores and their report.")] = None,
    kind: Annotated[Literal["csv", "nc"], typer.Option("--format", help="Of the scores.")] = "csv",
    report: Annotated[bool, typer.Option(help="Write report.html, and its plots as PNG.")] = True,
) -> None:
    """Backtest models beside persistence and climatology."""
    from pm25cli.cli.views import show_evaluation
    from pm25cli.domain.time import parse_duration
    from pm25cli.output.scores import forecasts_writer, write_scores
    from pm25cli.training import evaluating

    workspace, step, period = (
        current_workspace(),
        parse_duration(every),
        parse_duration(refit) if refit else None,
    )
    with forecasts_writer(forecasts) if forecasts else nullcontext() as keep:
        result = evaluating.evaluate(
            workspace, model or [], horizon, first, last, step, weather, period, keep
        )
    folder = (
        output or workspace.reports / f"evaluation_{result.first:%Y%m%d}_{result.horizon}h_{result.weather}"
    )
    paths = write_scores(result, folder, kind)
    if report:
        from pm25cli.output.report.skill import write_evaluation_report

        paths += write_evaluation_report(workspace, result, folder)
    show_evaluation(result, [*paths, *filter(None, [forecasts])])
