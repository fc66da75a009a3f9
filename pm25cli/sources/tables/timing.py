"""The stamps that the store keeps for a table's entries: hours, days, years, or a run's two times."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import tzinfo

import numpy as np
import pandas as pd

from pm25cli.domain.arrays import BoolArray, IntArray
from pm25cli.domain.batch import Kind
from pm25cli.domain.time import seconds
from pm25cli.domain.variables import LAND
from pm25cli.sources.tables.findings import Findings
from pm25cli.sources.tables.headings import Heading, columns_of
from pm25cli.sources.tables.hours import into_hours, without_repeats
from pm25cli.sources.tables.numbers import read_numbers
from pm25cli.sources.tables.options import Setting
from pm25cli.sources.tables.publishers import Publisher
from pm25cli.sources.tables.sheet import Sheet, quoted
from pm25cli.sources.tables.stamps import DAY, Stamps, read_stamps, to_utc
from pm25cli.sources.tables.units import possible
from pm25cli.sources.tables.zones import find_zone, parse_zone, zone_in_titles

BEGINNING = re.compile(r"hour[ -]beginning|(?:beginning|start) of (?:the|each) hour", re.IGNORECASE)


@dataclass(frozen=True)
class Timing:
    sheet: Sheet
    headings: Mapping[int, Heading]
    columns: Mapping[str, int]
    """Those that gave the stamps."""
    rows: IntArray
    """Each entry's row of the sheet."""
    publisher: Publisher
    setting: Setting
    findings: Findings

    def tables(
        self, kind: Kind, table: pd.DataFrame, stamps: Stamps, days_ahead: IntArray | None
    ) -> list[pd.DataFrame]:
        """`table` with its times, in seconds since 1970, and one row for each key."""
        if kind == "runs":
            return [self._runs(table, stamps, days_ahead)]
        if kind == "yearly":
            years = stamps.wall.astype("datetime64[s]").astype("datetime64[Y]")
            sound = {name: table[name].where(possible(name, table[name])) for name in LAND if name in table}
            table = table.assign(time=self._local(years + np.timedelta64(1, "Y")), **sound)
            return [table.groupby(["station", "time"], as_index=False).mean()]
        if kind == "daily":
            table, conflicts = without_repeats(
                table.assign(time=self._local(stamps.day + DAY)), ["station", "time"]
            )
            if conflicts > len(table) // 2:
                raise self.sheet.error(
                    self.rows[0], "each date has several rows but no hour. Pass --column hour=HEADING."
                )
            self._note_repeats(conflicts)
            return [table]
        table = table.assign(time=self._utc(stamps, table, list(self.columns.values())))
        table, conflicts = without_repeats(table, ["station", "time"])
        self._note_repeats(conflicts)
        roles = {self.headings[column].role for column in self.columns.values() if column in self.headings}
        stated = "start_time" in roles or any(map(BEGINNING.search, self.sheet.titles))
        stated |= self.publisher.hour_beginning
        tables, joined = into_hours(table, self.setting.clock, self.setting.options.hour_beginning or stated)
        if joined:
            self.findings.notes.append("Averaged values more frequent than hourly into their hours.")
        return tables

    def _note_repeats(self, conflicts: int) -> None:
        if conflicts:
            self.findings.notes.append(
                f"{self.sheet.name} gives {conflicts} value(s) twice and differently; the later row won."
            )

    def _local(self, midnights: np.ndarray) -> IntArray:
        local = pd.DatetimeIndex(midnights.astype("datetime64[s]"))
        return seconds(local.tz_localize(self.setting.clock.zone, np.ones(len(local), bool), "shift_forward"))

    def _utc(
        self, stamps: Stamps, table: pd.DataFrame, columns: list[int], apart: IntArray | int = 0
    ) -> IntArray:
        """`apart` tells series of one station from each other, as the variables of a long table do."""
        first = table.notna().to_numpy()[:, 1:].argmax(1) if len(self.columns_of("variable")) else 0
        series = (apart * 100_000 + table["station"].to_numpy()) * 32 + first
        utc = np.empty(len(table), np.int64)
        for zone, entries in self._zones(columns):
            sheet = replace(self.sheet, lines=self.sheet.lines[self.rows[entries]])
            utc[entries] = to_utc(sheet, stamps.where(entries), zone, series[entries])
        return utc

    def _zones(self, columns: list[int]) -> list[tuple[tzinfo, BoolArray | slice]]:
        """The zones of stamps without an offset, each with its entries."""
        headed = (self.headings[column].zone for column in columns if column in self.headings)
        stated = next(filter(None, (self.setting.options.timezone, *headed)), None)
        default = self.publisher.zone or self.setting.clock.zone
        usual = parse_zone(stated or zone_in_titles(self.sheet) or default)
        if stated or not (named := self.columns_of("zone")):
            return [(usual, slice(None))]
        words, codes = self.sheet.distinct(named[0])
        # An abbreviation such as BST or CST names the local clock.
        zones = np.array([find_zone(word.rstrip(".")) or usual for word in words])
        return [(zone, (zones == zone)[codes[self.rows]]) for zone in dict.fromkeys(zones)]

    def columns_of(self, *roles: str) -> list[int]:
        return columns_of(self.headings, *roles)

    def _runs(self, table: pd.DataFrame, stamps: Stamps, days_ahead: IntArray | None) -> pd.DataFrame:
        options, delay = self.setting.options, self.setting.run_delay_hours * 3600
        issued: IntArray = np.zeros(len(table), np.int64)
        valid = None
        if columns := self.columns_of("issue_time", "run_start")[:1]:
            own = read_stamps(self.sheet, {"date": columns[0]}, options.date_format).where(self.rows)
            if (unreadable := np.isnan(own.day)).any():
                row = self.rows[unreadable][0]
                raise self.sheet.error(
                    row, f"{quoted(self.sheet.row(row)[columns[0]])} is not a time. Correct it."
                )
            issued = self._utc(own, table, columns, np.arange(len(table)))
            if self.columns.get("date") == columns[0]:
                leads = read_numbers(self.sheet, self.columns_of("lead")[:1], options)[0, self.rows]
                if np.isnan(leads).any():
                    raise self.sheet.error(self.rows[np.isnan(leads)][0], "the lead is empty. Fill it in.")
                valid = issued + (leads * 3600).astype(np.int64)
            if self.headings[columns[0]].role == "issue_time":
                delay = (options.run_delay_hours or 0) * 3600
        elif options.issue_time:
            issued += int(self.setting.clock.parse(options.issue_time).timestamp())
            delay = (options.run_delay_hours or 0) * 3600
        if valid is None:
            valid = self._utc(stamps, table, list(self.columns.values()), issued // 60)
        table = table.assign(issue_time=issued + delay, valid_time=valid)
        if days_ahead is not None:
            # Each value joins the first daily run at which the model run that gave it had been published.
            issued = -((days_ahead * DAY - valid - delay) // DAY) * DAY
            table = table.assign(issue_time=issued)[valid > issued]
        table, conflicts = without_repeats(table, ["station", "issue_time", "valid_time"])
        self._note_repeats(conflicts)
        return table
