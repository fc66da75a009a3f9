"""`pm25 forecast`."""

from pathlib import Path
from typing import Annotated

import typer

from pm25cli.cli.context import current_workspace
from pm25cli.cli.options import Horizon

app = typer.Typer()


@app.command()
def forecast(
    horizon: Horizon = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The current model unless given.")] = None,
    issue_time: Annotated[str | None, typer.Option(metavar="TIME", help="Replay this hour.")] = None,
    output: Annotated[Path | None, typer.Option(help="A .csv, .nc, .parquet or .json file.")] = None,
    station: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Show only these in the outlook.")
    ] = None,
) -> None:
    """Forecast every station from the newest readings, 168 hours ahead unless told."""
    from pm25cli.cli.views import show_outlook
    from pm25cli.forecasting.issuing import issue_forecast
    from pm25cli.operations.publishing import publish
    from pm25cli.output.forecasts import FORMATS
    from pm25cli.output.tables import ending

    workspace = current_workspace()
    if output:
        ending(output, FORMATS)
    shown = [workspace.stations.network().require(name).id for name in station or []]
    issued = issue_forecast(workspace, horizon, model, issue_time)
    show_outlook(issued, publish(workspace, issued, output), shown)
