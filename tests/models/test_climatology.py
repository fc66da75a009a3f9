import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.batch import Batch
from pm25cli.features.ahead import no_weather
from pm25cli.models.registry import create_model
from pm25cli.training.examples import load_examples


def test_climatology_falls_back_on_the_hour_and_then_on_the_whole_history(beijing):
    times = pd.date_range("2022-01-01 01:00", "2022-03-04", freq="h", tz="Asia/Shanghai")
    pm25 = 10 * times.month + np.random.default_rng(0).uniform(20, 40, len(times))
    readings = pd.DataFrame({"station": "1001A", "time": times, "pm25": pm25})[times.hour != 5]
    beijing.series.write("import", [Batch("hourly", readings)])
    examples, model = load_examples(beijing, 24), create_model("climatology", 24, {}, 0)
    model.fit(examples)
    issues = beijing.clock.hours(pd.DatetimeIndex(["2023-02-10", "2023-03-10"], tz="Asia/Shanghai"))
    february, march = model.predict(examples.windows(issues, 24, no_weather))
    noon = readings[readings["time"].dt.hour == 12]
    assert february[11] == pytest.approx(noon["pm25"][noon["time"].dt.month == 2].mean())
    # March has three noons, too few to stand alone, and no month has five o'clock.
    assert march[11] == pytest.approx(noon["pm25"].mean())
    assert february[4] == march[4] == pytest.approx(readings["pm25"].mean())
