"""The daily outlook that a forecaster publishes: means, intervals, chances, categories and episodes."""

import numpy as np
import pandas as pd

from pm25cli.domain.standards import Standard
from pm25cli.features.windows import LATEST_WITHIN_HOURS
from pm25cli.forecasting.calibration import HOURLY_LEVELS, Calibration, chance_above
from pm25cli.forecasting.days import Places
from pm25cli.forecasting.forecaster import QUANTILES, Prediction

CHANCE_OVER = "chance_over_"
EPISODE_COLUMNS = [
    "place",
    "scope",
    "start",
    "days",
    "peak_date",
    "peak_pm25",
    "peak_category",
    "may_continue",
]


def daily_table(prediction: Prediction, calibration: Calibration, standard: Standard) -> pd.DataFrame:
    """A row for each issue time, place and calendar day that the forecast touches."""
    places = Places.of(prediction.network)
    days, cases = prediction.daily_cases(places)
    silence = places.with_cities(prediction.reading_age[..., None]) / LATEST_WITHIN_HOURS
    quantiles = np.maximum(calibration.quantiles(cases, silence), days.measured_part[..., None])
    rows = issue, place, ahead = np.nonzero(days.forecast_hours)
    # Rounded first, so that the category is that of the number which a reader sees.
    pm25, quantiles = days.pm25[rows].astype(float).round(1), quantiles[rows]
    dates = (days.first_day[issue] + ahead).astype("datetime64[D]")
    editions = standard.in_force(dates)
    limit = np.array([edition.limit for edition in standard.editions], float)[editions]
    edges = sorted({edge for number in np.unique(editions) for edge in standard.editions[number].edges})
    index, category = np.full((2, len(dates)), np.nan)
    for number in np.unique(editions):
        edition, chosen = standard.editions[number], (editions == number) & ~np.isnan(pm25)
        index[chosen], category[chosen] = edition.index(pm25[chosen]), edition.category_numbers(pm25[chosen])

    def chance(threshold: np.ndarray | float) -> np.ndarray:
        chances = chance_above(quantiles, calibration.levels, calibration.offset, threshold)
        return np.where(days.measured_part[rows] > threshold, 1, chances).astype(np.float32)

    columns = {
        "place": pd.Categorical(places.names)[place],
        "scope": pd.Categorical(places.scopes)[place],
        "issue_time": prediction.windows.panel.clock.times(prediction.issues[issue]),
        "date": dates,
        "days_ahead": ahead.astype(np.int8),
        "covered": ~np.isnan(pm25),
        "measured_hours": days.measured_hours[rows].astype(np.int8),
        "forecast_hours": days.forecast_hours[rows].astype(np.int8),
        "pm25": pm25,
        **{
            name: quantiles[:, calibration.levels.index(q)]
            for name, q in zip(QUANTILES, HOURLY_LEVELS, strict=True)
        },
        "limit": limit,
        f"{CHANCE_OVER}limit": chance(limit),
        **{f"{CHANCE_OVER}{edge:g}": chance(edge) for edge in edges},
        "index": pd.array(index, "Int16"),
        "category": pd.Categorical.from_codes(
            np.nan_to_num(category, nan=-1).astype(int), standard.editions[0].categories
        ),
        "standard": pd.Categorical([edition.name for edition in standard.editions])[editions],
    }
    return pd.DataFrame(columns)


def episodes(daily: pd.DataFrame) -> pd.DataFrame:
    """From one issue's daily table: each run of days whose forecast mean is over the limit."""
    days = daily[daily["covered"]].reset_index(drop=True)
    place = days[["place", "scope"]]
    over, last = days["pm25"] > days["limit"], (place != place.shift(-1)).any(axis=1)
    number = (over & (~over | last).shift(fill_value=True)).cumsum()
    runs = days.assign(last=last)[over].groupby(number[over])
    first, peak = days.loc[runs.head(1).index], days.loc[runs["pm25"].idxmax()]
    values = [first["place"], first["scope"], first["date"], runs.size()]
    values += [peak["date"], peak["pm25"], peak["category"], runs["last"].any()]
    return pd.DataFrame({name: column.array for name, column in zip(EPISODE_COLUMNS, values, strict=True)})
