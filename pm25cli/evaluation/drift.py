"""Signs that the issued forecasts have gone wrong for longer than one bad episode explains."""

import numpy as np
import pandas as pd

from pm25cli.evaluation.backtest import Evaluation
from pm25cli.evaluation.verification import ISSUED

DAYS, LEAST_DAYS = 14, 10
DAYS_AHEAD = (1, 3)
WORSE_THAN_PERSISTENCE = 1.1
BIAS, ONE_SIDED_SHARE = 0.3, 0.8
LEAST_COVERAGE = 0.5


def drift(verification: Evaluation) -> dict[str, str]:
    """A sentence for each sign found (`skill`, `bias`, `intervals`) in the last two weeks' daily means."""
    days = verification.days
    days = days[(days["model"] == ISSUED) & (days["scope"] == "station")]
    days = days[days["days_ahead"].between(*DAYS_AHEAD)]
    days = days[days["date"] > days["date"].max() - pd.Timedelta(days=DAYS)]
    if days["date"].nunique() < LEAST_DAYS:
        return {}
    error, naive = days["pm25"] - days["measured"], days["persistence"] - days["measured"]
    signs = {}
    rmse, persistence = (np.sqrt((errors[naive.notna()] ** 2).mean()) for errors in (error, naive))
    if rmse > WORSE_THAN_PERSISTENCE * persistence:
        signs["skill"] = f"had an RMSE of {rmse:.1f}, against {persistence:.1f} for persistence"
    one_sided = (np.sign(error.groupby(days["date"]).mean()) == np.sign(error.mean())).mean()
    if abs(error.mean()) > BIAS * days["measured"].mean() and one_sided >= ONE_SIDED_SHARE:
        signs["bias"] = (
            f"averaged {days['pm25'].mean():.0f} µg/m³ where {days['measured'].mean():.0f} were measured, "
            f"and erred that way on {one_sided:.0%} of the days"
        )
    if (inside := days["measured"].between(days["q10"], days["q90"]).mean()) < LEAST_COVERAGE:
        signs["intervals"] = f"had 80% intervals that held only {inside:.0%} of the measurements"
    period = f"{days['date'].min():%Y-%m-%d} to {days['date'].max():%Y-%m-%d}"
    subject = f"Drift: from {period}, the daily means for {DAYS_AHEAD[0]} to {DAYS_AHEAD[1]} days ahead"
    return {name: f"{subject} {sign}." for name, sign in signs.items()}
