import shutil
from dataclasses import replace

import pandas as pd
import pytest

from pm25cli.domain import time
from pm25cli.domain.batch import Batch
from pm25cli.domain.stations import Network
from pm25cli.forecasting.issuing import issue_forecast
from pm25cli.models.shelf import ModelShelf
from pm25cli.operations.publishing import publish
from pm25cli.sources.simulated import simulate, simulated_network
from pm25cli.store.workspace import Workspace
from pm25cli.training.fitting import train
from tests.report.pages import LAST, NAMES


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory):
    ids = ["SIM1", "../a/b", "SIM3", "SIM4"]
    stations = zip(simulated_network(4), ids, NAMES, strict=True)
    network = Network(replace(s, id=i, name=name, city='<b a="1">北京') for s, i, name in stations)
    workspace = Workspace.create(tmp_path_factory.mktemp("report"), network, "Asia/Shanghai", simulated=True)
    workspace.series.write("import", [Batch("hourly", simulate(network, LAST, 90).readings())])
    model = train(workspace, "climatology", 168, LAST - pd.Timedelta(days=20))
    ModelShelf(workspace).use(model.card.id)
    return workspace


@pytest.fixture
def trained(trained_once, tmp_path):
    """Four awkwardly named stations, with a model that has not seen the last 20 days."""
    return Workspace(shutil.copytree(trained_once.root, tmp_path / "workspace"))


@pytest.fixture
def issue(trained, monkeypatch):
    """Set the clock some days before the last reading, and publish a live forecast."""

    def publish_at(days_before=0, **options):
        monkeypatch.setattr(time, "now", lambda: LAST - pd.Timedelta(days=days_before))
        issued = issue_forecast(trained, **options)
        publish(trained, issued)
        return issued

    return publish_at
