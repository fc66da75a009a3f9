"""`pm25 report`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from pm25cli.cli.context import current_workspace
from pm25cli.domain.errors import DONE_IN_PART, UsageError

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
def report(
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Else reports/report.html in the workspace.")
    ] = None,
    issue_time: Annotated[
        str | None, typer.Option(metavar="TIME", help="Replay this hour, beside what was then measured.")
    ] = None,
    plots: Annotated[Path | None, typer.Option(metavar="DIR", help="Also save the plots as PNG.")] = None,
    station: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="With --plots: chart only these.")
    ] = None,
) -> None:
    """Write the forecast, its recent skill and the data's coverage as one HTML page."""
    from pm25cli.forecasting.issuing import issue_forecast
    from pm25cli.operations.reporting import write_report
    from pm25cli.output.tables import ending

    if station and not plots:
        raise UsageError("--station chooses the charts that --plots saves. Add --plots DIR.")
    if output:
        ending(output, (".html", ".htm"))
    workspace, replay = current_workspace(), None
    if issue_time:
        replay = issue_forecast(workspace, issue_time=issue_time)
        output = output or workspace.reports / f"report_{replay.record.issue_time:%Y-%m-%dT%H%M}.html"
    problems: list[str] = []
    page = write_report(
        workspace, issued=replay, output=output, plots=plots, stations=station or (), problems=problems
    )
    log.info("Wrote %s", page)
    if problems:
        raise typer.Exit(DONE_IN_PART)
