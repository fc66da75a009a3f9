"""`pm25 init`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from pm25cli.cli import context

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Else the current folder.")] = None,
    preset: Annotated[
        str | None,
        typer.Option(help="bth (ten city means), beijing (12 stations) or bth-stations (all of 13 cities)."),
    ] = None,
    stations: Annotated[Path | None, typer.Option(help="A list of station, latitude, longitude.")] = None,
    city: Annotated[
        list[str] | None, typer.Option(help="A Chinese city's stations, such as 成都. May be repeated.")
    ] = None,
    box: Annotated[
        str | None, typer.Option("--box", "--bbox", metavar="W,S,E,N", help="OpenAQ's monitors in this box.")
    ] = None,
    all_sensors: Annotated[
        bool, typer.Option("--all-sensors", help="With --box: low-cost ones too.")
    ] = False,
    timezone: Annotated[
        str | None, typer.Option(help="Such as Europe/London. Needed with --stations.")
    ] = None,
) -> None:
    """Create a workspace for a network of stations."""
    from pm25cli.cli.console import show
    from pm25cli.operations.setup import create_workspace, next_steps

    root = folder or context.named_workspace or Path(os.environ.get("PM25_WORKSPACE") or ".")
    workspace = create_workspace(
        root,
        preset=preset,
        stations=stations,
        cities=city or (),
        box=box,
        timezone=timezone,
        all_sensors=all_sensors,
    )
    show(f"Created {workspace.root} with {len(workspace.stations.network())} stations. Next:\n")
    if workspace.root.resolve() != Path.cwd():
        show(f"  cd {shlex.quote(str(workspace.root))}")
    for step in next_steps(workspace):
        show(f"  pm25 {step.command:<15} # {step.note}" if step.note else f"  pm25 {step.command}")
    show("\nTo download less, pass --from DATE or set history_start under [fetch] in pm25.toml.")
