"""What the shared options chose for this one invocation."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pm25cli.store.workspace import Workspace

Device = Literal["auto", "cpu", "gpu"]

named_workspace: Path | None = None


def start(workspace: Path | None, quiet: bool, device: Device) -> None:
    from pm25cli.cli import console

    global named_workspace
    named_workspace = workspace
    os.environ["PM25_DEVICE"] = device
    console.start(quiet)


def current_workspace() -> Workspace:
    """Open the workspace and start its log file."""
    from pm25cli.cli import console
    from pm25cli.store.workspace import Workspace

    workspace = Workspace.find(named_workspace)
    console.log_to(workspace.root / "logs" / "pm25.log")
    return workspace
