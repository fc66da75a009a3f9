import shutil

import pytest

from pm25cli.store.workspace import Workspace
from tests.simulated import simulated_workspace


@pytest.fixture(scope="package")
def city(tmp_path_factory):
    """Forty simulated days at three stations, from 22 March to 30 April 2023."""
    return simulated_workspace(tmp_path_factory.mktemp("papers") / "city", days=40, stations=3)


@pytest.fixture
def workspace(city, tmp_path):
    return Workspace(shutil.copytree(city[0].root, tmp_path / "copy"))
