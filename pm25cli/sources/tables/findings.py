"""What reading a file gave, and what it left out."""

from dataclasses import dataclass, field
from functools import lru_cache

import pandas as pd

from pm25cli.domain.arrays import IntArray
from pm25cli.domain.batch import Batch
from pm25cli.domain.stations import Network


@dataclass
class Findings:
    form: str
    """What kind of file it is, in words."""
    batches: list[Batch] = field(default_factory=list)
    elsewhere: list[Batch] = field(default_factory=list)
    """Weather at other places than the stations. These have `latitude` and `longitude` for `station`."""
    listed: Network | None = None
    """The stations of a station list."""
    matched: bool = True
    """Whether the file names any of the workspace's stations."""
    unknown_stations: list[str] = field(default_factory=list)
    unused_columns: list[str] = field(default_factory=list)
    assumed_units: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def utc_stamps(seconds: IntArray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(seconds.astype("datetime64[s]"), tz="UTC")


@lru_cache(maxsize=4)
def station_type(network: Network) -> pd.CategoricalDtype:
    """One type for all of a network's tables, so that joining them never spells the ids out."""
    return pd.CategoricalDtype(network.ids)
