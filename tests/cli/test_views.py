from dataclasses import replace

import pytest

from pm25cli.training.fitting import train
from tests.simulated import simulated_workspace


@pytest.mark.parametrize(("count", "stations_shown"), [(15, True), (16, False)])
def test_the_outlook_never_cuts_off_the_city(pm25, tmp_path, count, stations_shown):
    workspace, _ = simulated_workspace(tmp_path / "city", days=35, stations=count)
    workspace.stations.put([replace(station, city="Town") for station in workspace.stations.network()])
    train(workspace, "persistence", horizon=48)
    said = pm25("forecast", "--model", "persistence", workspace=workspace).stdout
    assert "Town (city)" in said and "more; choose" not in said
    assert (workspace.stations.network().ids[-1] in said) == stations_shown
