"""The workspace's stations, and the periods in which a user declared one faulty."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from pm25cli.domain.stations import Network, Station
from pm25cli.store.formats import read_document, store_lock, write_document


@dataclass(frozen=True)
class Fault:
    """A station's readings stamped `first` to `last` are not to be used."""

    station: str
    first: pd.Timestamp
    last: pd.Timestamp
    reason: str = ""


class StationStore:
    def __init__(self, path: Path, lock: Path) -> None:
        self.path = path
        self._lock = lock

    def create(self, network: Network) -> None:
        if not self.path.exists():
            self._write(network, [])

    def network(self) -> Network:
        """Every station, retired ones included."""
        rows = read_document(self.path)["stations"]
        return Network(Station(**row | {"aliases": tuple(row["aliases"])}) for row in rows)

    def faults(self) -> list[Fault]:
        return [
            Fault(row["station"], pd.Timestamp(row["first"]), pd.Timestamp(row["last"]), row["reason"])
            for row in read_document(self.path)["faults"]
        ]

    def put(self, stations: Iterable[Station]) -> None:
        """Add stations, or replace those with the same id. None is ever removed: its readings stay."""
        with store_lock(self._lock):
            by_id = {station.id: station for station in (*self.network(), *stations)}
            self._write(Network(by_id.values()), self.faults())

    def mask(self, fault: Fault) -> None:
        with store_lock(self._lock):
            self._write(self.network(), dict.fromkeys([*self.faults(), fault]))

    def unmask(self, station: str, first: pd.Timestamp, last: pd.Timestamp) -> bool:
        """Use these stamps again, keeping the rest of any longer fault. Says whether any was masked."""
        step = pd.Timedelta(hours=1)
        with store_lock(self._lock):
            before, kept = self.faults(), []
            for fault in before:
                if fault.station != station:
                    kept.append(fault)
                    continue
                parts = [
                    (fault.first, min(fault.last, first - step)),
                    (max(fault.first, last + step), fault.last),
                ]
                kept += [Fault(station, start, end, fault.reason) for start, end in parts if start <= end]
            self._write(self.network(), kept)
        return kept != before

    def _write(self, network: Network, faults: Iterable[Fault]) -> None:
        periods = [asdict(f) | {"first": f.first.isoformat(), "last": f.last.isoformat()} for f in faults]
        write_document(self.path, {"stations": [asdict(s) for s in network], "faults": periods})
