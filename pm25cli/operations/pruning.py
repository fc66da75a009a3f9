"""Deleting what can be made or fetched again. The store, with the issued forecasts, is never touched."""

import logging
import time
from collections.abc import Collection

from pm25cli.domain.files import remove_abandoned_drafts
from pm25cli.models.shelf import ModelShelf
from pm25cli.operations.gridded import NOTE
from pm25cli.sources import cds, quotsoft
from pm25cli.store.workspace import Workspace

log = logging.getLogger(__name__)


def prune(workspace: Workspace, retrained: Collection[str]) -> None:
    """Only the `retrained` models may go: one that a user trained may be the only copy of an experiment."""
    settings, shelf = workspace.settings.operations, ModelShelf(workspace)
    remove_abandoned_drafts(workspace.root)
    if settings.keep_models:
        for model_id in [name for name in shelf.ids() if name in retrained][: -settings.keep_models]:
            if model_id != shelf.current():
                shelf.remove(model_id)
                log.info("Removed the old model %s.", model_id)
    if settings.keep_downloads_days:
        _prune_downloads(workspace, time.time() - 86400 * settings.keep_downloads_days)


def _prune_downloads(workspace: Workspace, oldest: float) -> None:
    """The kept copies of imported files stay, since no service can send them again."""
    old = [
        path
        for source in (cds.SOURCE, quotsoft.SOURCE)
        for path in (workspace.downloads / source).rglob("[!.]*.*")
        if not path.name.endswith(NOTE) and path.is_file() and path.stat().st_mtime < oldest
    ]
    for path in old:
        # The note goes first, because one without its file would be reported as damage.
        path.with_name(path.name + NOTE).unlink(missing_ok=True)
        path.unlink()
    if old:
        log.info("Removed %d old downloads.", len(old))
