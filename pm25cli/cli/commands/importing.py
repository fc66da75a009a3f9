"""`pm25 import`."""

import logging
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pm25cli.cli.context import current_workspace
from pm25cli.domain.errors import DONE_IN_PART, Pm25Error, UsageError

if TYPE_CHECKING:
    from pm25cli.operations.import_report import ImportReport

log = logging.getLogger(__name__)
app = typer.Typer()

MOST_NOTES = 20


@app.command("import")
def import_files(
    paths: Annotated[list[Path], typer.Argument(help="Files, folders and zips.", readable=False)],
    source: Annotated[str, typer.Option(help="Keep these values apart, under this name.")] = "import",
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=HEADING", help="Map a column, as in pm25=Fine. NAME= leaves one out."),
    ] = None,
    unit: Annotated[
        list[str] | None, typer.Option(metavar="VARIABLE=UNIT", help="State a unit, as in co=mg/m3.")
    ] = None,
    variable: Annotated[
        str | None, typer.Option(help="What a GeoTIFF, or a table with a column for each station, holds.")
    ] = None,
    station: Annotated[str | None, typer.Option(help="The station of a file that names none.")] = None,
    timezone: Annotated[
        str | None, typer.Option(help="The zone or offset of times without one. Else the workspace's.")
    ] = None,
    date_format: Annotated[str | None, typer.Option(help="As in %d/%m/%Y.")] = None,
    hour_beginning: Annotated[
        bool, typer.Option("--hour-beginning", help="Stamps mark the start of their hour, not its end.")
    ] = False,
    period: Annotated[
        Literal["hourly", "daily"] | None, typer.Option(help="What a row covers, if its time leaves doubt.")
    ] = None,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark, if numbers leave doubt.")] = None,
    missing: Annotated[list[str] | None, typer.Option(help="A word or number that means no value.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Unless UTF-8, UTF-16, GB18030 or cp1252.")] = None,
    weather_stations: Annotated[
        Path | None, typer.Option(help="A list of the separate weather stations that the files come from.")
    ] = None,
    position: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="Where the files' one weather station is.")
    ] = None,
    year: Annotated[int | None, typer.Option(min=1940, max=2199, help="The year of a GeoTIFF.")] = None,
    issue_time: Annotated[
        str | None, typer.Option(help="Read a file as one weather run, available from this time.")
    ] = None,
    run_delay_hours: Annotated[
        int | None, typer.Option(min=0, max=240, help="Hours from a weather model's start to its arrival.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Read and report, but store nothing.")] = False,
) -> None:
    """Import readings, weather, weather runs, land and station lists."""
    from pm25cli.operations.importing import ImportOptions, import_paths

    options = ImportOptions(
        columns=_pairs("--column", column, "pm25=Fine"),
        units=_pairs("--unit", unit, "co=mg/m3"),
        variable=variable,
        station=station,
        timezone=timezone,
        date_format=date_format,
        hour_beginning=hour_beginning,
        period=period,
        decimal=decimal,
        missing=tuple(missing or ()),
        encoding=encoding,
        weather_stations=weather_stations,
        position=_position(position) if position else None,
        year=year,
        issue_time=issue_time,
        run_delay_hours=run_delay_hours,
        dry_run=dry_run,
    )
    workspace = current_workspace()
    report = import_paths(workspace, paths, options, source)
    for problem in report.failures.values():
        log.error("%s", problem)
    if not report.read:
        raise Pm25Error("Nothing was imported.")
    _show_read(report, workspace.clock.zone)
    _show_outcome(report, dry_run)
    if report.failures:
        log.warning("%d file(s) named above were left out whole; the rest were read.", len(report.failures))
    if report.failures or report.changes.refused:
        raise typer.Exit(DONE_IN_PART)


def _pairs(flag: str, texts: list[str] | None, example: str) -> dict[str, str]:
    if wrong := [text for text in texts or () if "=" not in text]:
        raise UsageError(f'{flag} "{wrong[0]}" has no equals sign. Write it like {flag} {example}.')
    return {name.strip(): value.strip() for name, value in (text.split("=", 1) for text in texts or ())}


def _position(text: str) -> tuple[float, float]:
    try:
        latitude, longitude = map(float, text.split(","))
    except ValueError:
        raise UsageError(f'"{text}" is not a position. Write it like --position 40.07,116.59.') from None
    return latitude, longitude


def _some(names: Collection[str], most: int = 12) -> str:
    return ", ".join(list(names)[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _show_read(report: ImportReport, zone: str) -> None:
    from pm25cli.cli.console import show, show_table
    from pm25cli.domain.variables import VARIABLES

    rows = [
        (
            form,
            f"{read.files:,}",
            f"{len(read.stations):,}",
            *(f"{end.tz_convert(zone):%Y-%m-%d %H:%M}" if end else "" for end in (read.first, read.last)),
            f"{read.values:,}",
            " ".join(name for name in VARIABLES if name in read.variables),
        )
        for form, read in report.read.items()
    ]
    show_table(
        f"Read (times in {zone})", ["Kind", "Files", "Stations", "First", "Last", "Values", "Variables"], rows
    )
    left_out = [
        ("Stations", "not in the workspace", report.unknown_stations),
        ("Columns", "not a known variable or station", report.unused_columns),
        ("Files", "not data, by their names", report.ignored_files),
    ]
    if reasons := [(what, why, _some(names)) for what, why, names in left_out if names]:
        show_table("Left out", ["What", "Why", "Which"], reasons)
    show("")


def _show_outcome(report: ImportReport, dry_run: bool) -> None:
    if report.assumed_units:
        units = ", ".join(f"{name} in {unit}" for name, unit in report.assumed_units.items())
        log.info("With no unit stated, read %s. Change that with --unit.", units)
    for note in list(report.notes)[:MOST_NOTES]:
        log.warning("%s", note)
    if len(report.notes) > MOST_NOTES:
        log.warning("And %d more such notes.", len(report.notes) - MOST_NOTES)
    for verb, stations in (("added", report.added_stations), ("updated", report.updated_stations)):
        if stations:
            ids = _some([station.id for station in stations])
            log.info("%d station(s) %s%s: %s.", len(stations), "would be " * dry_run, verb, ids)
    changes = report.changes
    if dry_run:
        log.info("This was a dry run: nothing was stored.")
    elif any(read.values for read in report.read.values()) or changes:
        counts = (
            f"{changes.added:,} new values, {changes.corrected:,} corrected, {changes.unchanged:,} unchanged"
        )
        log.info("Stored %s.", counts)
    if changes.refused:
        log.warning(
            "Left out %s values that differ from stored weather runs, which never change. "
            "To keep both, import them under another --source.",
            f"{changes.refused:,}",
        )
