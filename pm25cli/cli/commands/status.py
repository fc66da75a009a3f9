"""`pm25 status`."""

import json
import logging
from typing import Annotated

import typer

from pm25cli.cli.context import current_workspace

log = logging.getLogger(__name__)
app = typer.Typer()


@app.command()
def status(
    as_json: Annotated[bool, typer.Option("--json", help="One JSON document, for a monitor.")] = False,
    months: Annotated[int, typer.Option(min=0, help="Of coverage and flags; 0 for all.")] = 6,
    check: Annotated[
        bool, typer.Option("--check", help="Also read every stored file, and try the device.")
    ] = False,
) -> None:
    """Show the data's age and gaps, the model, its skill and the last run.

    Exit codes: 0 healthy; 3 stale data, no current forecast, or a run with problems; 1 a damaged file.
    """
    from pm25cli.cli import console
    from pm25cli.cli.status_views import show_status
    from pm25cli.operations import status as state

    if as_json:
        console.start(quiet=True)  # News would land in the middle of the document.
    document = state.status(current_workspace(), months or None, check)
    if as_json:
        typer.echo(json.dumps(document, indent=1, allow_nan=False))
    else:
        show_status(document)
        for problem in document["problems"]:
            log.warning("%s", problem)
    raise typer.Exit(document["exit_code"])
