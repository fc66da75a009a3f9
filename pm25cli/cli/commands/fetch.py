"""`pm25 fetch`."""

import calendar
import json
import re
from datetime import date
from typing import TYPE_CHECKING, Annotated

import typer

from pm25cli.cli.context import current_workspace
from pm25cli.domain.errors import UsageError

if TYPE_CHECKING:
    from pm25cli.operations.fetch.job import FetchReport, Period
    from pm25cli.store.workspace import Workspace

app = typer.Typer()
group = typer.Typer(
    no_args_is_help=True,
    help="Download readings, weather and land cover. Without dates: all that is missing, newest first.",
)
app.add_typer(group, name="fetch")

Month = Annotated[str | None, typer.Option(metavar="YYYY-MM", help="One local month.")]
First = Annotated[str | None, typer.Option("--from", metavar="DATE", help="The first local day.")]
Last = Annotated[str | None, typer.Option("--to", metavar="DATE", help="The last local day.")]
Deadline = Annotated[
    str | None, typer.Option(metavar="SPAN", help="Stop after 90s, 20m or 2h. The next fetch goes on.")
]


@group.command()
def era5(
    month: Month = None,
    first: First = None,
    last: Last = None,
    deadline: Deadline = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the requests and send none.")] = False,
) -> None:
    """Past weather from the Copernicus Climate Data Store (needs a free account)."""
    from pm25cli.cli.console import show
    from pm25cli.operations.fetch.era5 import era5_requests, fetch_era5
    from pm25cli.sources import cds

    workspace = current_workspace()
    period = _period(workspace, month, first, last)
    if not dry_run:
        _conclude(fetch_era5(workspace, period, _seconds(deadline)))
        return
    requests = era5_requests(workspace, period)
    for request in requests:
        show(json.dumps(request))
    size = sum(cds.megabytes(request["area"], len(request["day"])) for request in requests)
    show(f"{len(requests)} requests for {cds.DATASET}, about {size:,.1f} MB. None was sent.")


@group.command()
def stations(month: Month = None, first: First = None, last: Last = None, deadline: Deadline = None) -> None:
    """Readings: CNEMC and the quotsoft archive in China, OpenAQ elsewhere."""
    from pm25cli.operations.fetch.stations import fetch_stations

    workspace = current_workspace()
    _conclude(fetch_stations(workspace, _period(workspace, month, first, last), _seconds(deadline)))


@group.command()
def weather(
    month: Month = None,
    first: First = None,
    last: Last = None,
    deadline: Deadline = None,
    runs: Annotated[bool, typer.Option("--runs", help="Also past forecasts, with true lead times.")] = False,
) -> None:
    """Open-Meteo's forecast and past weather. With dates: ERA5, with no account needed."""
    from pm25cli.operations.fetch.weather import fetch_weather

    workspace = current_workspace()
    _conclude(fetch_weather(workspace, _period(workspace, month, first, last), _seconds(deadline), runs=runs))


@group.command()
def land(month: Month = None, first: First = None, last: Last = None, deadline: Deadline = None) -> None:
    """Yearly NDVI from MODIS, for the years that the dates fall in."""
    from pm25cli.operations.fetch.land import fetch_land

    workspace = current_workspace()
    _conclude(fetch_land(workspace, _period(workspace, month, first, last), _seconds(deadline)))


@group.command()
def uci(month: Month = None, first: First = None, last: Last = None, deadline: Deadline = None) -> None:
    """Real data to try: twelve Beijing stations, 2013 to 2017. It comes whole, whatever the dates."""
    from pm25cli.operations.fetch.uci import fetch_uci

    workspace = current_workspace()
    _conclude(fetch_uci(workspace, _period(workspace, month, first, last), _seconds(deadline)))


def _period(workspace: Workspace, month: str | None, first: str | None, last: str | None) -> Period | None:
    from pm25cli.operations.fetch.job import Period, history

    if month is not None:
        if first or last:
            raise UsageError("Give --month, or --from and --to, but not both.")
        if not (parts := re.fullmatch(r"([12]\d{3})[-/.]?(0?[1-9]|1[0-2])", month.strip())):
            raise UsageError(f'"{month}" is not a month. Write it like 2022-09.')
        year, number = map(int, parts.groups())
        period = Period(date(year, number, 1), date(year, number, calendar.monthrange(year, number)[1]))
    elif first or last:
        start, end = (workspace.clock.parse(text).date() if text else None for text in (first, last))
        whole = history(workspace)
        period = Period(start or whole.first, end or max(whole.last, start or whole.last))
    else:
        return None
    if period.first > history(workspace).last:
        raise UsageError(f"{period.first} is still to come. `pm25 fetch weather` gets the forecast.")
    return period


def _seconds(text: str | None) -> float | None:
    if text is None:
        return None
    if not (parts := re.fullmatch(r"(\d{1,6}(?:\.\d+)?)\s*([smh])", text.strip().lower())):
        raise UsageError(f'"{text}" is not a deadline. Write it like 90s, 20m or 2h.')
    return float(parts[1]) * {"s": 1, "m": 60, "h": 3600}[parts[2]]


def _conclude(report: FetchReport) -> None:
    from pm25cli.cli.console import log, show

    for source, changes in report.stored.items():
        show(f"Values from {source}: {str(changes) or 'none for these stations'}.")
    if report.exit_code:
        log.warning("Not everything was fetched. The same command goes on with what is missing.")
        raise typer.Exit(report.exit_code)
    if not report.stored:
        show("There was nothing new to fetch.")
