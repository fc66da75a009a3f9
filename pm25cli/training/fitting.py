"""Training: a trial on the earlier hours, scored and calibrated on the later, then the fit on everything."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from pm25cli.domain import time
from pm25cli.domain.errors import Pm25Error, UsageError, suggestion
from pm25cli.domain.files import locked, remove_abandoned_drafts
from pm25cli.domain.settings import LONGEST_HORIZON
from pm25cli.features.examples import Examples
from pm25cli.features.panel import OWN
from pm25cli.forecasting.calibration import DAILY_LEVELS, HOURLY_LEVELS, Calibration
from pm25cli.forecasting.forecaster import Forecaster
from pm25cli.models.base import Model
from pm25cli.models.registry import MODELS, OWN_MODELS, create_model, model_type
from pm25cli.models.shelf import ModelCard
from pm25cli.store.workspace import Workspace
from pm25cli.training.calibrating import validate
from pm25cli.training.examples import load_examples, mention_changed_conditions, split
from pm25cli.training.threads import one_blas_thread


def train(
    workspace: Workspace,
    model: str | None = None,
    horizon: int | None = None,
    until: str | datetime | None = None,
    seed: int | None = None,
    epochs: int | None = None,
    options: Mapping[str, Any] | None = None,
    since: str | datetime | None = None,
) -> Forecaster:
    """Fit a model and save it. What is not given comes from the workspace's settings."""
    kind = (model or workspace.settings.training.model).casefold()
    options = dict(options or {})
    if epochs is not None and "epochs" in model_type(kind).options_type.model_fields:
        options["epochs"] = epochs
    blank = configured_model(workspace, kind, horizon, seed, options)
    with training_lock(workspace):
        examples = load_examples(workspace, blank.horizon, until, since)
        mention_changed_conditions(examples)
        return fit(workspace, kind, blank, examples).save(workspace)


@contextmanager
def training_lock(workspace: Workspace) -> Iterator[None]:
    with locked(workspace.locks / "training.lock", "training"):
        remove_abandoned_drafts(workspace.root)
        yield


def configured_model(
    workspace: Workspace,
    kind: str,
    horizon: int | None = None,
    seed: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> Model[Any]:
    """An unfitted model, with the workspace's settings under whatever is given."""
    settings = workspace.settings
    for name in set(settings.models) - set(MODELS):
        raise Pm25Error(f'pm25.toml has options for "{name}", which is no model. {suggestion(name, MODELS)}')
    horizon = settings.training.horizon if horizon is None else horizon
    if not 1 <= horizon <= LONGEST_HORIZON:
        raise UsageError(f"The horizon must be 1 to {LONGEST_HORIZON} hours, not {horizon}.")
    chosen = settings.models.get(kind, {}) | dict(options or {})
    return create_model(kind, horizon, chosen, settings.training.seed if seed is None else seed)


@one_blas_thread()
def fit(
    workspace: Workspace,
    kind: str,
    model: Model[Any],
    examples: Examples,
    calibrate: bool = True,
    scored: bool = True,
) -> Forecaster:
    """Fit without saving. Uncalibrated, it skips the trial and keeps guessed intervals.

    Unless it is to be `scored`, its card gets no validation scores.
    """
    panel, clock = examples.panel, workspace.clock
    model.check_size(examples)
    mean = float(np.nanmean(panel.known(panel.air)[:, :, OWN, 0], dtype=np.float64))
    card = ModelCard(
        id=kind,
        kind=kind,
        horizon=model.horizon,
        options={},
        asked_options=model.options.model_dump(mode="json", exclude_unset=True),
        seed=model.seed,
        stations=[panel.network.ids[station] for station in examples.stations],
        pollutants=list(panel.pollutants),
        weather=list(panel.weather_names),
        first=clock.label(examples.first),
        until=clock.label(panel.hours[-1]),
        trained_at=time.now().tz_convert(clock.zone).isoformat(),
        simulated=workspace.settings.simulated,
    )
    hourly, daily = (
        Calibration.guessed(levels, mean, kind in OWN_MODELS) for levels in (HOURLY_LEVELS, DAILY_LEVELS)
    )
    forecaster = Forecaster(card, model, hourly, daily)
    fitted, validation = split(examples, model.horizon) if calibrate else (examples, None)
    if validation:

        def trial() -> tuple[Calibration, Calibration, list[dict[str, Any]]]:
            model.fit(fitted, validation)
            return validate(workspace, forecaster, validation, examples.years, scored)

        (hourly, daily, scores), final = model.try_and_refit(trial, examples)
        forecaster = Forecaster(replace(card, validation=scores), final, hourly, daily)
    else:
        model.fit(fitted)
    return replace(
        forecaster, card=replace(forecaster.card, options=forecaster.model.options.model_dump(mode="json"))
    )
