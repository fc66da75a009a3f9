"""Saved models: one self-contained folder each, and a note of which is current."""

import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pm25cli.domain.errors import Pm25Error, suggestion
from pm25cli.domain.files import flush, locked
from pm25cli.models.registry import MODELS
from pm25cli.store.formats import DamagedError, read_document, reporting_damage, write_document
from pm25cli.store.workspace import Workspace

CARD = "model.json"


@dataclass(frozen=True)
class ModelCard:
    """All that a saved model says of itself. Times are ISO 8601 with an offset."""

    id: str
    kind: str
    horizon: int
    options: dict[str, Any]
    seed: int
    stations: list[str]
    pollutants: list[str]
    weather: list[str]
    first: str
    until: str
    """No reading after this reached the model, its scalers or its calibration."""
    trained_at: str
    simulated: bool = False
    validation: list[dict[str, Any]] = field(default_factory=list)
    asked_options: dict[str, Any] = field(default_factory=dict)
    """The options before validation settled any. A refit on earlier data must start from these."""
    files: dict[str, str] = field(default_factory=dict)
    """Each file's SHA-256."""


class ModelShelf:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.root = workspace.models
        self._current = self.root / "current.json"

    def ids(self) -> list[str]:
        """Oldest first. An id is the kind and a number that counts all models, as in `boxnet-3`."""
        names = [
            path.name for path in self.root.glob("[!.]*-[0-9]*") if path.name.rpartition("-")[2].isdigit()
        ]
        return sorted(names, key=_number)

    def card(self, model_id: str) -> ModelCard:
        path, remedy = self.root / model_id / CARD, _remedy(model_id)
        document = read_document(path, remedy)
        with reporting_damage(path, remedy):
            del document["format"]
            return replace(ModelCard(**document), id=model_id)

    def current(self) -> str | None:
        return self._choice().get("id")

    def pinned(self) -> bool:
        """Whether a user chose the current model, so that no retraining may replace it."""
        return bool(self._choice().get("pinned"))

    def resolve(self, name: str | None) -> str:
        """The id that a name means: itself, the newest of a kind, or with no name the current model."""
        ids = self.ids()
        if name is None:
            if current := self.current():
                return current
            if ids:
                raise Pm25Error(f"No model is current. Run `pm25 models use {ids[-1]}`, or `pm25 train`.")
            if not self.workspace.series.span(["pm25"]):
                raise no_readings()
            raise Pm25Error("There is no model yet. Run `pm25 train`.")
        name = name.casefold()
        if matches := [found for found in ids if name in (found, found.rpartition("-")[0])]:
            return matches[-1]
        if name in MODELS:
            raise Pm25Error(f"No {name} model has been trained yet. Run `pm25 train --model {name}`.")
        raise Pm25Error(f'There is no model "{name}". {suggestion(name, [*ids, *MODELS])} See `pm25 models`.')

    def checked_folder(self, card: ModelCard) -> Path:
        folder = self.root / card.id
        for name, digest in card.files.items():
            if not (folder / name).is_file() or _digest(folder / name) != digest:
                raise DamagedError(f"{folder / name} is missing or damaged. {_remedy(card.id)}")
        return folder

    def add(self, card: ModelCard, save: Callable[[Path], None]) -> ModelCard:
        """Save under the next id, whole or not at all. The first of the configured kind becomes current."""
        draft = self.root / f".{os.urandom(6).hex()}.draft"
        draft.mkdir(parents=True)
        try:
            save(draft)
            files = {
                path.relative_to(draft).as_posix(): _digest(path)
                for path in draft.rglob("*")
                if path.is_file()
            }
            for name in files:
                flush(draft / name)
            with self._lock():
                # Numbers are never used twice, because issued forecasts name their model by id.
                number = 1 + max([self._choice().get("count", 0), *map(_number, self.ids())])
                card = replace(card, id=f"{card.kind}-{number}", files=files)
                write_document(draft / CARD, asdict(card))
                draft.rename(self.root / card.id)
                first = not self.current() and card.kind == self.workspace.settings.training.model
                self._choose(count=number, **({"id": card.id, "pinned": False} if first else {}))
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return card

    def use(self, model_id: str, pinned: bool = True) -> None:
        self.checked_folder(self.card(model_id))
        with self._lock():
            self._choose(id=model_id, pinned=pinned)

    def promote(self, model_id: str, over: str | None) -> bool:
        """Make a model current, unless the user has meanwhile chosen one."""
        with self._lock():
            if allowed := self.current() in (over, model_id) and not self.pinned():
                self._choose(id=model_id, pinned=False)
        return allowed

    def remove(self, model_id: str, even_if_current: bool = False) -> None:
        with self._lock():
            if model_id == self.current():
                if not even_if_current:
                    raise Pm25Error(
                        f"{model_id} is the current model. Choose another with `pm25 models use`, or "
                        "add --force."
                    )
                self._choose(id=None, pinned=False)
            doomed = (self.root / model_id).rename(self.root / f".{os.urandom(6).hex()}.draft")
        shutil.rmtree(doomed)

    def _lock(self) -> AbstractContextManager[None]:
        return locked(self.workspace.locks / "models.lock", "changing the saved models", 30)

    def _choice(self) -> dict[str, Any]:
        remedy = "Delete it and choose a model with `pm25 models use`."
        return read_document(self._current, remedy) if self._current.exists() else {}

    def _choose(self, **changes: object) -> None:
        write_document(self._current, self._choice() | changes)


def no_readings() -> Pm25Error:
    return Pm25Error(
        "This workspace has no PM2.5 readings yet. Run `pm25 fetch stations` or `pm25 import FILE`."
    )


def _number(model_id: str) -> int:
    return int(model_id.rpartition("-")[2])


def _remedy(model_id: str) -> str:
    return f"Run `pm25 models remove {model_id} --force`, then `pm25 train` or `pm25 models use`."


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
