"""`pm25 run` and `pm25 verify`."""

import faulthandler
import logging
from pathlib import Path
from typing import Annotated

import typer

from pm25cli.cli.context import current_workspace
from pm25cli.domain.errors import DONE_IN_PART, UsageError

log = logging.getLogger(__name__)
app = typer.Typer()
STANDARD_ERROR = 2


@app.command()
def run(
    fetch: Annotated[bool, typer.Option(help="Whether to ask the services for what is new.")] = True,
    retrain: Annotated[
        bool | None, typer.Option("--retrain/--no-retrain", help="Else only when the model is old.")
    ] = None,
) -> None:
    """Fetch, forecast a week, alert, verify, report and retrain: for cron.

    Exit codes: 0 done; 3 published, but with a problem; 1 nothing published; 75 another run is at work.
    """
    from pm25cli.operations.cycle import longest_seconds, run_cycle

    workspace = current_workspace()
    # The last resort, so that a process stuck inside a library cannot keep the lock for ever.
    limit = longest_seconds(workspace.settings.operations)
    faulthandler.dump_traceback_later(limit, exit=True, file=STANDARD_ERROR)
    try:
        outcome = run_cycle(workspace, fetch, retrain)
    finally:
        faulthandler.cancel_dump_traceback_later()
    if not outcome.published:
        log.error("No forecast was published. Any `latest` files are older, and say when they expire.")
    elif outcome.problems:
        log.warning("The forecast is published, but the run had the problems above.")
    raise typer.Exit(outcome.exit_code)


@app.command()
def verify(
    first: Annotated[str | None, typer.Option("--from", metavar="TIME", help="The first issue time.")] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="TIME", help="The last issue time.")] = None,
    output: Annotated[Path | None, typer.Option(help="The folder for the scores.")] = None,
) -> None:
    """Score the forecasts that were really issued, beside persistence."""
    from pm25cli.cli.console import show
    from pm25cli.cli.status_views import show_verification
    from pm25cli.cli.views import name_files
    from pm25cli.evaluation import verification
    from pm25cli.evaluation.drift import drift
    from pm25cli.output.scores import write_scores

    workspace = current_workspace()
    if first and last and workspace.clock.period(first)[0] > workspace.clock.period(last)[-1]:
        raise UsageError("--from is after --to.")
    damaged: list[str] = []
    result = verification.verify(workspace, first, last, damaged=damaged.append)
    for problem in damaged:
        log.warning("%s", problem)
    code = DONE_IN_PART if damaged else 0
    if not result:
        show(
            "There is nothing to verify yet: no hour that was forecast has been measured"
            f"{' for these issue times' * bool(first or last)}. `pm25 run` and `pm25 forecast` archive "
            "their forecasts, and `pm25 evaluate` tests a model on the past."
        )
        raise typer.Exit(code)
    show_verification(result)
    for sign in drift(result).values():
        log.warning("%s", sign)
    name_files(write_scores(result, output or workspace.reports / "verification"))
    raise typer.Exit(code)
