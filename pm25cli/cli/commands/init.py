"""`pm25 init`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pm25cli.cli import context

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Else the current folder.")] = None,
    preset: Annotated[str | None, typer.Option(help="bth (ten city means) or beijing.")] = None,
    stations: Annotated[Path | None, typer.Option(help="A list of station, latitude, longitude.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Such as Europe/London.")] = None,
) -> None:
    """Create a workspace for a network of stations."""
    from pm25cli.cli.console import show
    from pm25cli.operations.setup import create_workspace

    root = folder or context.named_workspace or Path(os.environ.get("PM25_WORKSPACE") or ".")
    workspace = create_workspace(root, preset=preset, stations=stations, timezone=timezone)
    show(f"Created {workspace.root} with {len(workspace.stations.network())} stations.")
