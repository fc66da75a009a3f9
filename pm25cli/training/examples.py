"""Which hours a model trains on, and how they are split by time."""

import logging
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from pm25cli.domain import time
from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.festivals import country_of
from pm25cli.domain.variables import WEATHER
from pm25cli.features.examples import LEAST_SHARE, YEAR, Examples
from pm25cli.features.months import FeatureStore
from pm25cli.features.panel import OWN, Panel, load_panel
from pm25cli.features.runs import Runs, choose_runs, load_runs
from pm25cli.features.stand_in import fill_past_from_runs
from pm25cli.forecasting.issuing import newest_reading
from pm25cli.models.shelf import no_readings
from pm25cli.store.workspace import Workspace

log = logging.getLogger(__name__)

LEAST_HOURS = 7 * 24
LEAST_WEATHER_HOURS = 90 * 24
LEAST_RUN_DAYS = 60
"""With stored runs on fewer days than this, training makes do with degraded weather."""
MOST_RUN_VALUES = 100_000_000
CHINA_CHANGE = "2018-09-01T00:00+08:00"


def load_examples(
    workspace: Workspace,
    horizon: int,
    until: str | datetime | None = None,
    since: str | datetime | None = None,
    weather: Sequence[str] | None = None,
    pollutants: Sequence[str] | None = None,
) -> Examples:
    """Everything stamped up to `until`, as it was known then: a snapshot that later writes do not touch."""
    features, clock = FeatureStore(workspace), workspace.clock
    span, active = features.span(["pm25"]), np.array([not station.retired for station in features.network])
    if not span:
        raise no_readings()
    bound = clock.hour_before(time.now()) if until is None else clock.parse_hour(until)
    if bound < span.start:
        raise Pm25Error(f"The readings begin at {clock.label(span.start)}, after --until. Pass a later one.")
    last = newest_reading(features, bound)
    first = span.start if since is None else min(last, max(span.start, clock.parse_hour(since)))
    if (affordable := last - workspace.settings.training.max_station_hours // len(active)) > first:
        first = affordable
        log.info(
            "Training leaves out the hours before %s; see training.max_station_hours.", clock.label(first)
        )
    panel = _load(features, range(first, last + 1), pollutants, weather)
    stations = np.flatnonzero(active & ~np.isnan(panel.air[:, :, OWN, 0]).all(1))
    examples = Examples(panel, first, stations, _stored_runs(workspace, panel, horizon))
    if len(examples.issues) < (least := LEAST_HOURS + horizon):
        raise Pm25Error(
            f"Training to {horizon} hours ahead needs readings in at least {least} hours, and there are "
            f"{len(examples.issues)} up to {clock.label(last)}. Run `pm25 fetch stations` or `pm25 "
            "import` for more."
        )
    return examples


def _load(
    features: FeatureStore, hours: range, pollutants: Sequence[str] | None, weather: Sequence[str] | None
) -> Panel:
    """The variables named, or else those that there is enough of. Runs stand in for missing weather."""
    with_runs = _enough_runs(features.workspace, hours)

    def load(pollutants: Sequence[str] | None, weather: Sequence[str] | None) -> Panel:
        panel = load_panel(features, hours, pollutants, weather, sealed=True)
        if with_runs:
            fill_past_from_runs(features.workspace.runs, panel)
        return panel

    panel = load(pollutants, WEATHER if weather is None and with_runs else weather)
    rare = {} if pollutants else _rare(panel.pollutants, panel.air)
    rare |= {} if weather else _rare(panel.weather_names, panel.weather)
    if not rare:
        return panel
    if seen := [name for name, count in rare.items() if count]:
        log.info("Training leaves out %s, known in too little of the history.", ", ".join(seen))
    kept = [[name for name in names if name not in rare] for names in (panel.pollutants, panel.weather_names)]
    del panel  # Two of a country's would not fit in memory.
    return load(*kept)


def _rare(names: Sequence[str], values: FloatArray) -> dict[str, int]:
    """Beside the best known of them, with the hours that each is known in."""
    hours = {n: int((~np.isnan(values[:, :, OWN, place])).any(0).sum()) for place, n in enumerate(names)}
    least = LEAST_SHARE * max([1, *hours.values()])
    return {name: count for name, count in hours.items() if count < least and name != "pm25"}


def _enough_runs(workspace: Workspace, hours: range) -> bool:
    stored = workspace.runs.issue_times(*map(workspace.clock.time, (hours[0], hours[-1])))
    return len(stored.normalize().unique()) >= LEAST_RUN_DAYS


def mention_changed_conditions(examples: Examples) -> None:
    clock = examples.panel.clock
    if (
        country_of(clock.zone) == "CN"
        and examples.issues[0] < clock.parse_hour(CHINA_CHANGE) <= examples.issues[-1]
    ):
        log.warning(
            "Training spans September 2018, when China went from standard to ambient conditions, "
            "which lowered "
            "PM2.5 readings by up to a tenth at sea level. `--from 2019-01-01` leaves the older ones out."
        )


def split(examples: Examples, horizon: int) -> tuple[Examples, Examples | None]:
    """The last year for validation, or the last third of under two years, a horizon after the fitted part.

    A whole year lets the calibration see every season. None where too little would be left to fit. Where
    the weather ended earlier, so do both parts, or nothing would be learnt of the errors with weather.
    """
    issues = examples.issues
    held = YEAR if len(issues) >= 2 * YEAR - 14 * 24 else len(issues) // 3
    first = int(issues[-held])
    earlier = examples.weather_hours[examples.weather_hours < first]
    if (
        len(earlier) >= LEAST_WEATHER_HOURS
        and len(examples.weather_hours) - len(earlier) < LEAST_SHARE * held
    ):
        shorter = examples.until(int(earlier[-1]))
        if len(shorter.issues) >= LEAST_WEATHER_HOURS:
            return split(shorter, horizon)
    fitted = examples.until(first - horizon)
    if len(fitted.issues) < LEAST_HOURS:
        return examples, None
    return fitted, Examples(examples.panel, first, examples.stations, examples.runs)


def _stored_runs(workspace: Workspace, panel: Panel, horizon: int) -> Runs | None:
    """Runs for the hours that had one, thinned evenly where they would not fit in memory."""
    if not panel.weather_names or not _enough_runs(workspace, panel.hours):
        return None
    hours = np.array(panel.hours)
    stored, newest = choose_runs(workspace.runs, panel.clock.times(hours))
    fresh = (newest >= 0) & (hours - panel.clock.hours(stored)[newest] < 24)
    each = len(panel.network) * (horizon + 24) * 4 * len(panel.weather_names)
    kept = fresh & (newest % (1 + len(stored) * each // MOST_RUN_VALUES) == 0)
    return load_runs(workspace.runs, panel, hours[kept], horizon) if kept.any() else None
