"""A study's trainings, each kept as it finishes, so that it resumes and processes can share it."""

import hashlib
import json
import logging
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from pm25cli.domain.errors import BusyError
from pm25cli.domain.files import locked, replacing
from pm25cli.features.panel import OWN, Panel
from pm25cli.models.base import Model, load_arrays
from pm25cli.models.registry import model_type
from pm25cli.store.workspace import Workspace
from pm25cli.training.fitting import configured_model

log = logging.getLogger(__name__)

Result = dict[str, np.ndarray]
FOR_EVER = -1


@dataclass(frozen=True)
class Trial:
    label: str
    model: Model[Any]
    """Unfitted."""
    conditions: object
    """As JSON, all but the model that the result depends on."""
    run: Callable[[Model[Any]], Result]

    @property
    def digest(self) -> str:
        model = self.model
        settings = [type(model).__name__, model.horizon, model.seed, model.options.model_dump(mode="json")]
        text = json.dumps([version("pm25cli"), settings, self.conditions], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:20]


def study_model(
    workspace: Workspace, kind: str, horizon: int, seed: int | None, **options: Any
) -> Model[Any]:
    """The workspace's settings for a kind, under those of `options` that it has and that are not None."""
    fields = model_type(kind).options_type.model_fields
    given = {name: value for name, value in options.items() if name in fields and value is not None}
    return configured_model(workspace, kind, horizon, seed, given)


def fingerprint(panel: Panel) -> str:
    """Changes with the panel's period, stations or values."""
    names = [panel.hours.start, panel.clock.zone, panel.network.ids, panel.pollutants, panel.weather_names]
    digest = hashlib.sha256(json.dumps([*names, panel.network.positions.round(4).tolist()]).encode())
    for values in (panel.measured, panel.air[:, :, OWN], panel.weather[:, :, OWN], panel.land):
        digest.update(np.nan_to_num(values, nan=-np.inf).tobytes())
    digest.update(panel.regions.neighbours.astype(np.int64).tobytes())
    return digest.hexdigest()


def complete[Key: Hashable](workspace: Workspace, trials: Mapping[Key, Trial]) -> dict[Key, Result]:
    """Every trial's result. One that another process is running is passed over, and awaited at the end."""
    folder, results = workspace.reports / "trials", dict[Key, Result]()
    for wait in (0, FOR_EVER):
        for number, (key, trial) in enumerate(trials.items(), 1):
            if key in results:
                continue
            path, lock = folder / f"{trial.digest}.npz", workspace.locks / "trials" / f"{trial.digest}.lock"
            with suppress(BusyError), locked(lock, "running this trial", wait):
                if not (result := _kept(path)):
                    log.info("Trial %d of %d: %s", number, len(trials), trial.label)
                    result = _run(trial, path)
                results[key] = result
    return {key: results[key] for key in trials}


def _kept(path: Path) -> Result:
    """Nothing if it is absent or damaged: it can always be worked out again."""
    with suppress(FileNotFoundError, BadZipFile, ValueError, EOFError):
        return load_arrays(path)
    return {}


def _run(trial: Trial, path: Path) -> Result:
    blank = trial.model
    # A copy is fitted, so that hundreds of networks do not pile up in memory.
    result: dict[str, Any] = trial.run(type(blank)(blank.horizon, blank.options, blank.seed))
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **result)
    return result
