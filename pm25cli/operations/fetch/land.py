"""Yearly NDVI from MODIS."""

import logging
from statistics import fmean

import pandas as pd

from pm25cli.domain import time
from pm25cli.domain.batch import Batch
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.stations import Station
from pm25cli.operations.fetch.job import FetchReport, Period, fetching, history
from pm25cli.sources import modis
from pm25cli.sources.http import ServiceDownError
from pm25cli.store.workspace import Workspace

log = logging.getLogger(__name__)

PUBLISHED_AFTER = pd.Timedelta(days=45)
"""A year's last composite ends in January, and appears about a month later."""
FEWEST_COMPOSITES = 18


def land_years(workspace: Workspace, period: Period | None = None) -> range:
    """Newest first. History needs the year before it too, since each hour is given the year before's."""
    first = period.first.year if period else history(workspace).first.year - 1
    published = (time.now() - PUBLISHED_AFTER).year - 1
    return range(
        min(period.last.year, published) if period else published, max(first, modis.FIRST_YEAR) - 1, -1
    )


def fetch_land(
    workspace: Workspace,
    period: Period | None = None,
    deadline: float | None = None,
    *,
    routine: bool = False,
) -> FetchReport:
    """Each station's mean NDVI for each whole year."""
    with fetching(workspace, "land", deadline, routine) as job, job.part("NDVI"):
        years = land_years(workspace, period)
        if not years:
            log.info("MODIS has whole years from %s, each about six weeks after its end.", modis.FIRST_YEAR)
        ends = {year: pd.Timestamp(year + 1, 1, 1, tz=workspace.clock.zone) for year in years}
        table = workspace.series.read("yearly", source=modis.SOURCE).get(modis.SOURCE)
        held = set() if table is None else set(zip(table["station"], table["time"], strict=True))
        tasks = [
            (station, year)
            for year in years
            for station in job.network
            if (station.id, ends[year]) not in held and job.is_due(f"{station.id} {year}")
        ]
        service = modis.connect(job.settings, job.deadline)

        def composites(task: tuple[Station, int]) -> dict[int, float | None]:
            return modis.composites(service, *task)

        for (station, year), found in service.each(tasks, composites, "Fetching NDVI"):
            key, what = f"{station.id} {year}", f"NDVI of {year} at {station.id}"
            if isinstance(found, Pm25Error):
                job.fail(what, found, old=True)
                job.rest(key, 0 if isinstance(found, ServiceDownError) else 24)
            elif len(valid := [value for value in found.values() if value is not None]) < FEWEST_COMPOSITES:
                # A mean of some seasons only would not be the year's.
                job.fail(what, f"Only {len(valid)} of the year's 23 images show land there.", old=True)
                job.rest(key, 30 * 24)
            else:
                row = pd.DataFrame({"station": [station.id], "time": ends[year], "ndvi": fmean(valid)})
                job.write(modis.SOURCE, [Batch("yearly", row)])
    return job.report
