import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.batch import Batch
from pm25cli.domain.stations import Network, Station
from pm25cli.features.ahead import no_weather
from pm25cli.features.months import FeatureStore
from pm25cli.features.panel import load_panel
from pm25cli.features.windows import Windows
from pm25cli.store.workspace import Workspace


class Town:
    """Stations `a` and `b` side by side and `far` alone, with hours counted from `start`."""

    def __init__(self, root, zone="Asia/Shanghai", start="2022-09-10T00:00"):
        network = Network([Station("a", 40, 116), Station("b", 40.05, 116), Station("far", 20, 100)])
        self.workspace = Workspace.create(root, network, zone)
        self.zero = self.workspace.clock.parse_hour(start)

    def times(self, steps):
        return self.workspace.clock.times(self.zero + np.asarray(steps))

    def write(self, station, source="import", first=0, kind="hourly", step=1, **columns):
        steps = first + step * np.arange(len(next(iter(columns.values()))))
        table = pd.DataFrame({"station": station, "time": self.times(steps)} | columns)
        self.workspace.series.write(source, [Batch(kind, table)])

    def panel(self, stop, first=0, **options):
        return load_panel(FeatureStore(self.workspace), range(self.zero + first, self.zero + stop), **options)

    def window(self, panel, step, station=0, horizon=3, ahead=no_weather):
        return Windows(panel, np.array([self.zero + step]), np.array([station]), horizon, ahead)


@pytest.fixture
def town(tmp_path):
    return Town(tmp_path / "town")


@pytest.fixture
def make_town(tmp_path):
    return lambda **options: Town(tmp_path / "other", **options)
