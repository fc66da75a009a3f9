"""When `pm25 run` trains. What makes a model due, and what promotes one, is `training.promotion`."""

import logging
from contextlib import ExitStack
from dataclasses import asdict

import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.errors import BusyError
from pm25cli.models.shelf import ModelShelf
from pm25cli.operations.journal import Journal, stamp
from pm25cli.store.workspace import Workspace
from pm25cli.training import fitting, promotion

log = logging.getLogger(__name__)

HOURS_AFTER_FAILURE = 6
DAYS_AFTER_DEFEAT = 7


def train_first(workspace: Workspace) -> None:
    log.info("There is no current model, so a %s is trained first.", workspace.settings.training.model)
    card = fitting.train(workspace).card
    log.info("Saved %s, trained on %s to %s.", card.id, card.first, card.until)


def retrain_if_due(workspace: Workspace, forced: bool = False) -> None:
    shelf = ModelShelf(workspace)
    if shelf.pinned():
        if forced:
            log.warning("%s is pinned. `pm25 models use %s --no-pin` frees it.", *[shelf.current()] * 2)
        return
    if not forced and not _reason(workspace):
        return
    with ExitStack() as stack:
        try:
            stack.enter_context(fitting.training_lock(workspace))
        except BusyError:
            log.info("Another process is training, so retraining waits.")
            return
        # Asked again, since the last holder of the lock may just have done it.
        if reason := "it was asked for" if forced else _reason(workspace):
            log.info("Retraining, because %s.", reason)
            _retrain(workspace, forced)


def failing_since(workspace: Workspace) -> str | None:
    """When retraining of the current model was first begun, if no attempt has ended in time since."""
    unfinished, shelf = Journal(workspace, "retraining").content.get("unfinished"), ModelShelf(workspace)
    settings = workspace.settings.operations
    if (
        not unfinished
        or unfinished["model"] != shelf.current()
        or shelf.pinned()
        or not settings.retrain_after_days
    ):
        return None
    overdue = (
        time.now() - pd.Timestamp(unfinished["since"])
    ).total_seconds() > settings.training_deadline_seconds
    return unfinished["since"] if overdue else None


def _reason(workspace: Workspace) -> str | None:
    return promotion.reason_to_retrain(workspace) if Journal(workspace, "retraining").is_due("next") else None


def _retrain(workspace: Workspace, forced: bool) -> None:
    journal = Journal(workspace, "retraining")
    # Noted first, so that training which runs out of time or memory is not begun again every hour.
    journal.put_off("next", HOURS_AFTER_FAILURE)
    if not forced and not failing_since(workspace):
        journal.save(unfinished={"since": stamp(workspace), "model": ModelShelf(workspace).current()})
    contest = promotion.retrain(workspace)
    log.info("%s", contest)
    models = [*journal.content.get("models", []), *filter(None, [contest.saved])]
    journal.save(last={"at": stamp(workspace), **asdict(contest)}, models=models, unfinished=None)
    if not contest.saved:
        days = workspace.settings.operations.retrain_after_days
        journal.put_off("next", 24 * min(DAYS_AFTER_DEFEAT, days))
