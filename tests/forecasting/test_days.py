import numpy as np
import pandas as pd
import pytest

from pm25cli.forecasting.days import Places


@pytest.mark.parametrize("cities", [{}, {"x": [4, 0, 2], "y": [3], "z": [1, 5]}])
def test_a_citys_mean_is_that_of_its_stations_with_a_value(cities):
    random = np.random.default_rng(0)
    values = np.where(random.random((2, 7, 30)) < 0.4, np.nan, random.uniform(1, 300, (2, 7, 30)))
    found = Places(list("abcdefg"), cities).with_cities(values)
    for ours, stations in zip(found, values, strict=True):
        means = [pd.DataFrame(stations[members]).mean() for members in cities.values()]
        np.testing.assert_allclose(ours, [*stations, *means], rtol=1e-6)
