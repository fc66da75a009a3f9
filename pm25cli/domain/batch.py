"""The tidy tables that sources give and the store keeps."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

Kind = Literal["hourly", "daily", "yearly", "runs"]

IMPORTED = "import"
"""The source of imported files, unless the user names another."""
LIVE_WEATHER = "open-meteo"
"""The source of live weather runs and of the recent hours that bridge ERA5's delay."""


@dataclass(frozen=True)
class Batch:
    """Values in the product's units, one column for each variable, with NaN for a gap.

    `station` holds station ids. Runs have `issue_time` and `valid_time`; the other kinds have `time`,
    the END of the hour, local day or local year, which is also when the value became known. Stamps are
    zone-aware. Where a key repeats, the later row's values win.
    """

    kind: Kind
    table: pd.DataFrame
    withdraws: bool = False
    """Whether a gap in these rows and columns erases what the same source gave before."""
