"""The state of a workspace as one document, for people and for monitors."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.errors import DONE_IN_PART
from pm25cli.domain.variables import POLLUTANTS, WEATHER
from pm25cli.evaluation.drift import drift
from pm25cli.evaluation.verification import by_lead_day, verify_recent
from pm25cli.models.shelf import ModelShelf
from pm25cli.operations.coverage import coverage
from pm25cli.operations.fetch.credentials import credentials_present
from pm25cli.operations.freshness import Freshness
from pm25cli.operations.journal import Journal
from pm25cli.operations.retraining import failing_since
from pm25cli.store.formats import noting_damage, read_parquet, reporting_damage
from pm25cli.store.runs import REMEDY
from pm25cli.store.workspace import Workspace

Document = dict[str, Any]
LEAST_FREE_MEGABYTES = 200
NEWEST_FORECASTS = pd.Timedelta(days=7)


def status(workspace: Workspace, months: int | None = 6, check: bool = False) -> Document:
    """Plain values that JSON can hold; docs/operations.md lists them. A part that is damaged is None.

    `check` also reads every stored file, and starts TensorFlow to ask which device it would use.
    """
    problems: list[str] = []
    damaged: list[str] = []

    def part(read: Callable[[], Any]) -> Any:
        with noting_damage(damaged.append):
            return read()

    now, zone = time.now(), workspace.clock.zone
    fresh = part(partial(Freshness.of, workspace))
    problems += (fresh and part(fresh.problems)) or []
    credentials = credentials_present(workspace) | {
        "webhook": bool(workspace.settings.operations.alerts.url())
    }
    document = {
        "workspace": str(workspace.root),
        "time": now.tz_convert(zone).isoformat(),
        "simulated": workspace.settings.simulated,
        "sources": part(partial(_sources, workspace)),
        "weather_run": fresh and fresh.run and _aged("issue_time", fresh.run, zone),
        "stations": fresh and _stations(fresh),
        "model": part(partial(_model, workspace, problems)),
        "forecast": part(partial(_forecast, workspace, problems)),
        "skill": part(partial(_skill, workspace, damaged)),
        "last_run": Journal(workspace, "run").content.get("last"),
        "last_retraining": Journal(workspace, "retraining").content.get("last"),
        "credentials": credentials,
        "device": _device(check),
        "free_megabytes": shutil.disk_usage(workspace.root).free // 10**6,
        "coverage": part(lambda: coverage(workspace, months).to_dict("records")),
    }
    if check:
        _read_everything(workspace, damaged)
    if (last := document["last_run"]) and last["exit_code"]:
        problems.append(f"The run of {last['started']} ended with {last['exit_code']}: {last['problems'][0]}")
    if since := part(partial(failing_since, workspace)):
        problems.append(f"Retraining has not finished since {since}. logs/pm25.log says why.")
    if document["free_megabytes"] < LEAST_FREE_MEGABYTES:
        problems.append(f"The disk has only {document['free_megabytes']} MB left.")
    code = 1 if damaged else DONE_IN_PART if problems else 0
    return {"ok": not code, "exit_code": code, "problems": [*dict.fromkeys(damaged), *problems]} | document


def _aged(name: str, stamp: pd.Timestamp, zone: str) -> Document:
    age = round((time.now() - stamp) / time.HOUR, 1)
    return {name: stamp.tz_convert(zone).isoformat(), "age_hours": age}


def _sources(workspace: Workspace) -> list[Document]:
    """What each source has given, from the store's manifest alone."""
    ends: dict[tuple[str, str, str], list[str]] = {}
    for partition in workspace.series.partitions():
        for variable, span in partition.spans.items():
            holds = "readings" if variable in POLLUTANTS else "weather" if variable in WEATHER else "land"
            ends.setdefault((holds, partition.source, partition.kind), []).extend(span)
    zone = workspace.clock.zone
    return [
        {"source": source, "holds": holds, "step": kind}
        | {"first": pd.Timestamp(min(stamps)).tz_convert(zone).isoformat()}
        | _aged("last", pd.Timestamp(max(stamps)), zone)
        for (holds, source, kind), stamps in sorted(ends.items())
    ]


def _stations(fresh: Freshness) -> list[Document]:
    silent, gaps = set(fresh.silent), np.isnan(fresh.pm25).sum(1).tolist()
    return [
        {
            "station": station,
            "age_hours": int(age) if np.isfinite(age) else None,
            "silent": station in silent,
            "gaps_last_week": missing,
        }
        for station, age, missing in zip(fresh.stations, fresh.ages, gaps, strict=True)
    ]


def _model(workspace: Workspace, problems: list[str]) -> Document | None:
    shelf = ModelShelf(workspace)
    if not (current := shelf.current()):
        problems.append("There is no current model. Run `pm25 train` or `pm25 run`.")
        return None
    card = shelf.card(current)
    shelf.checked_folder(card)
    names = ("id", "kind", "horizon", "until", "trained_at", "validation")
    return {name: getattr(card, name) for name in names} | {"pinned": shelf.pinned()}


def _forecast(workspace: Workspace, problems: list[str]) -> Document | None:
    """The current model's newest forecast."""
    newest = workspace.archive.newest()
    entries = workspace.archive.issued(newest.issue_time - NEWEST_FORECASTS) if newest else []
    records = (entry.record() for entry in reversed(entries))
    record = next((record for record in records if record.get("current", True)), None)
    if record is None:
        problems.append("No forecast has been published. Run `pm25 run`.")
        return None
    if expired := pd.Timestamp(record["expires"]) <= time.now():
        problems.append(f"The newest forecast expired at {record['expires']}. Run `pm25 run`.")
    names = ("model_id", "issue_time", "made_at", "expires", "weather_run", "reading_age_hours", "missing")
    return {name: record[name] for name in names} | {"expired": expired}


def _skill(workspace: Workspace, damaged: list[str]) -> Document | None:
    if not (verification := verify_recent(workspace, damaged.append)):
        return None
    return {
        "first": verification.first.isoformat(),
        "last": verification.last.isoformat(),
        "issue_times": verification.issue_count,
        "weather": verification.weather,
        "scores": by_lead_day(verification),
        "drift": list(drift(verification).values()),
    }


def _device(check: bool) -> Document:
    """Where networks train. None where only TensorFlow, which takes seconds to start, could tell."""
    setting = os.environ.get("PM25_DEVICE", "auto")
    if check:
        from pm25cli.models.backend import DEVICE

        return {"setting": setting, "in_use": DEVICE}
    return {"setting": setting, "in_use": None if setting != "cpu" and shutil.which("nvidia-smi") else "cpu"}


def _read_everything(workspace: Workspace, damaged: list[str]) -> None:
    shelf, series = ModelShelf(workspace), workspace.series
    files = dict.fromkeys(workspace.runs.root.glob("*/*/[!.]*.parquet"), REMEDY)
    with noting_damage(damaged.append):
        for partition in series.partitions():
            files[series.root / partition.file] = partition.remedy
    for path, remedy in files.items():
        # One that has gone was replaced by a writer meanwhile, or deleted as its remedy says.
        with noting_damage(damaged.append), reporting_damage(path, remedy), suppress(FileNotFoundError):
            read_parquet(path)
    for model_id in shelf.ids():
        with noting_damage(damaged.append):
            shelf.checked_folder(shelf.card(model_id))
    for entry in workspace.archive.issued():
        with noting_damage(damaged.append):
            entry.record(), entry.table("hourly"), entry.table("daily")
