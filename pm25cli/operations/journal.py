"""What `pm25 run` remembers from one hour to the next. Losing it repeats some work, and loses no data."""

import logging
from typing import Any, Literal

import pandas as pd

from pm25cli.domain import time
from pm25cli.store.formats import DamagedError, read_document, write_document
from pm25cli.store.workspace import Workspace

log = logging.getLogger(__name__)


class Journal:
    """Each is written under one lock: `retraining` under training's, and the others under the run's."""

    def __init__(self, workspace: Workspace, name: Literal["run", "retraining", "alerts"]) -> None:
        self.path = workspace.root / "store" / "journal" / f"{name}.json"
        self.content: dict[str, Any] = {}
        try:
            if self.path.exists():
                self.content = read_document(self.path, "`pm25 run` starts it afresh.")
        except DamagedError as error:
            log.warning("%s", error)

    def save(self, **changed: Any) -> None:
        self.content |= changed
        write_document(self.path, self.content)

    def is_due(self, task: str) -> bool:
        due = self.content.get(f"{task}_due")
        return due is None or time.now() >= pd.Timestamp(due)

    def put_off(self, task: str, hours: float) -> None:
        # Rounded down, so that a scheduler which starts a little earlier next time does not miss it.
        self.save(**{f"{task}_due": (time.now() + hours * time.HOUR).floor("h").isoformat()})


def stamp(workspace: Workspace) -> str:
    """The present moment, as journals hold it."""
    return time.now().tz_convert(workspace.clock.zone).isoformat()
