"""`pm25 report` as a function: gathering what the workspace knows, for the page."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.stations import Network
from pm25cli.evaluation.backtest import Evaluation
from pm25cli.evaluation.drift import drift
from pm25cli.evaluation.verification import verify_recent
from pm25cli.features.months import FeatureStore
from pm25cli.features.panel import load_panel
from pm25cli.forecasting.issuing import Issued, Record
from pm25cli.models.shelf import ModelShelf
from pm25cli.operations.coverage import coverage
from pm25cli.operations.publishing import LATEST
from pm25cli.output.report.coverage import CoverageView
from pm25cli.output.report.forecast import CATEGORY_COLOURS, FEW_PLACES, ForecastView, chart_hours
from pm25cli.output.report.forecast_plots import save_station_chart
from pm25cli.output.report.page import write_page
from pm25cli.output.report.skill import Skill
from pm25cli.store.archive import Archived
from pm25cli.store.formats import noting_damage
from pm25cli.store.workspace import Workspace

log = logging.getLogger(__name__)

COVERAGE_STATION_MONTHS = 3000
"""Bounds what is read for the coverage table, every hour: a year of a region, or two months of a country."""


def write_report(
    workspace: Workspace,
    verification: Evaluation | None = None,
    *,
    backtest: Evaluation | None = None,
    issued: Issued | None = None,
    output: Path | None = None,
    plots: Path | None = None,
    stations: Sequence[str] = (),
    problems: list[str] | None = None,
) -> Path:
    """Write the page, to `reports/report.html` unless `output` is given.

    It shows `issued` or else the published forecast, and `verification` or else that of the last 30 days.
    `backtest` stands in while nothing is verified. The folder `plots` gets the plots as PNG, with a chart
    for each of `stations`, or else for the first 24 of the outlook.
    A damaged file costs the page only the part that needs it, and is named there and in `problems`.
    """
    network, shelf = workspace.stations.network(), ModelShelf(workspace)
    wanted = [network.require(name).id for name in stations]
    problems = [] if problems is None else problems

    def note(problem: str) -> None:
        log.warning("%s", problem)
        problems.append(problem)

    view = card = covered = None
    with noting_damage(note):
        issued = issued or published_forecast(workspace)
        view = issued and _view(workspace, issued)
    with noting_damage(note):
        verification = verification or verify_recent(workspace)
    with noting_damage(note):
        model_id = issued.record.model_id if issued else shelf.current()
        card = shelf.card(model_id) if model_id and model_id in shelf.ids() else None
    with noting_damage(note):
        months = coverage(workspace, int(np.clip(COVERAGE_STATION_MONTHS // len(network), 2, 12)))
        covered = CoverageView.of(months, network.active()) if len(months) else None

    evaluation = verification or backtest
    skill = evaluation and Skill.of(evaluation, network)
    simulated = workspace.settings.simulated or any(
        part and part.simulated for part in (issued and issued.record, evaluation, card)
    )
    page = write_page(
        output or workspace.reports / "report.html",
        "forecast.html",
        workspace.clock.zone,
        view=view,
        skill=skill,
        verified=verification is not None,
        drift=drift(verification).values() if verification else (),
        card=card,
        coverage=covered,
        colours=CATEGORY_COLOURS,
        simulated=simulated,
        problems=dict.fromkeys(problems),
        next_command="pm25 forecast" if card else "pm25 train" if covered else "pm25 fetch stations",
    )
    if plots:
        saved = skill.save_pictures(plots) if skill else []
        if view:
            saved += [save_station_chart(view, place, plots, simulated) for place in _places(view, wanted)]
        log.info("Saved %d plots in %s", len(saved), plots)
    return page


def published_forecast(workspace: Workspace) -> Issued | None:
    """The forecast in the `latest` files, and failing that the newest in the archive."""
    entry = _latest(workspace) or workspace.archive.newest()
    if entry is None:
        return None
    plain, hourly = entry.record(), entry.table("hourly")
    for name in ("issue_time", "made_at", "expires", "weather_run"):
        plain[name] = plain[name] and pd.Timestamp(plain[name]).tz_convert(workspace.clock.zone)
    record = Record(**{field.name: plain[field.name] for field in fields(Record)})
    known = {station.id: station for station in workspace.stations.network()}
    network = Network(known[station] for station in hourly["station"].iloc[:: record.horizon])
    return Issued(record, network, hourly, entry.table("daily"))


def _latest(workspace: Workspace) -> Archived | None:
    """The archive's newest may be an experiment, which must not take the published forecast's place."""
    with suppress(OSError, LookupError, ValueError, TypeError):
        head = pd.read_csv(workspace.forecasts / LATEST[0], nrows=1).iloc[0]
        issue_time = pd.Timestamp(head["issue_time"])
        for entry in reversed(workspace.archive.issued(issue_time, issue_time)):
            record = entry.record()
            if all(record[name] == head[name] for name in ("model_id", "made_at")):
                return entry
    return None


def _view(workspace: Workspace, issued: Issued) -> ForecastView:
    panel = load_panel(FeatureStore(workspace), chart_hours(issued, workspace.clock), ["pm25"], ())
    rows = pd.Index(panel.network.ids).get_indexer(issued.network.ids)
    return ForecastView(issued, workspace.clock, panel.measured[rows])


def _places(view: ForecastView, stations: Sequence[str]) -> list[int]:
    ids = view.issued.network.ids
    for station in set(stations) - set(ids):
        raise Pm25Error(f'The forecast does not include "{station}". See `pm25 stations`.')
    listed = [row.station for row in view.rows() if row.station is not None] or list(range(len(ids)))
    return [ids.index(station) for station in stations] or listed[:FEW_PLACES]
