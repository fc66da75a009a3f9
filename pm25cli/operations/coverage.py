"""How many PM2.5 readings each station has in each local month, and how many were flagged."""

import numpy as np
import pandas as pd

from pm25cli.features.hourly import FLAG
from pm25cli.features.months import FeatureStore
from pm25cli.features.quality import Flag
from pm25cli.store.workspace import Workspace

FLAGS = {flag.name.lower(): flag for flag in Flag if flag != Flag.GOOD}
COLUMNS = ["station", "month", "hours", "readings", *FLAGS]


def coverage(workspace: Workspace, months: int | None = None) -> pd.DataFrame:
    """A row for each station and month (`2022-09`), over all readings or their last `months` months.

    `hours` counts the month's hours between the network's first reading and its last. `readings` counts
    the good ones, so it and the flags' columns add up to the hours for which a source gave a value.
    """
    features, clock = FeatureStore(workspace), workspace.clock
    span, ids = features.span(["pm25"]), features.network.ids
    if not span:
        return pd.DataFrame(columns=COLUMNS)
    local = clock.dates(np.array(span)).astype("datetime64[M]")
    kept = np.unique(local)[-(months or len(local)) :]
    hours = range(span.start + int(np.searchsorted(local, kept[0])), span.stop)
    counts = np.zeros((len(ids), len(kept), len(Flag)), np.int64)
    features.refresh(features.months_in(hours))
    for month in features.months_in(hours):
        columns, held = features.read(month), np.array(features.hours(month))
        flags, inside = columns[FLAG], (held >= hours.start) & (held < hours.stop)
        given = (flags != Flag.GOOD) | ~np.isnan(columns.get("pm25", np.nan))
        stations, steps = np.nonzero(given & inside)
        places = np.searchsorted(kept, local[held[steps] - span.start])
        cells = np.ravel_multi_index((stations, places, flags[stations, steps]), counts.shape)
        counts += np.bincount(cells, minlength=counts.size).reshape(counts.shape)
    table = {
        "station": np.repeat(ids, len(kept)),
        "month": np.tile(kept.astype(str), len(ids)),
        "hours": np.tile(np.unique(local, return_counts=True)[1][-len(kept) :], len(ids)),
    }
    named = {"readings": Flag.GOOD, **FLAGS}
    return pd.DataFrame(table | {name: counts[..., flag].ravel() for name, flag in named.items()})
