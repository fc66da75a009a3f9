"""Data coverage as a page shows it."""

from dataclasses import dataclass

import pandas as pd

from pm25cli.domain.stations import Network, Station
from pm25cli.output.report.forecast import FEW_PLACES


@dataclass(frozen=True)
class CoverageView:
    months: list[str]
    """Newest first, which is what a phone has room for."""
    rows: list[tuple[Station, list[int], int]]
    """A station, its per cent of good hours in each month, and its count of flagged readings."""

    @classmethod
    def of(cls, table: pd.DataFrame, network: Network) -> CoverageView:
        """From a row for each station and month: `hours`, `readings`, and then a count for each flag."""
        counts = table.set_index(["station", "month"])
        # Rounded down, so that 100% means no gap.
        shares = (100 * counts["readings"] // counts["hours"]).unstack().loc[network.ids].iloc[:, ::-1]
        flagged = counts.drop(columns=["hours", "readings"]).sum(axis=1).groupby("station").sum()
        rows = list(zip(network, shares.to_numpy().tolist(), flagged[network.ids].tolist(), strict=True))
        if len(rows) > FEW_PLACES:
            rows.sort(key=lambda row: sum(row[1]))
        return cls(shares.columns.tolist(), rows)
