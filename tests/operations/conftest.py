import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest

from pm25cli.domain import time
from pm25cli.domain.batch import Batch
from pm25cli.sources.simulated import simulate, simulated_network
from pm25cli.store.workspace import Workspace
from pm25cli.training.fitting import train
from tests.operations.replay import DAY, HOUR, configured


@pytest.fixture
def no_report(monkeypatch):
    """Plots take most of a run's time, so most tests go without."""
    from pm25cli.operations import reporting

    monkeypatch.setattr(reporting, "write_report", lambda workspace, _: workspace.reports)


class City:
    """A simulated city that is fed by imports, with a clock that the test moves through 60 days."""

    START = "2023-03-01T12:00"

    def __init__(self, root, zone="Asia/Shanghai", start=START):
        self.now = pd.Timestamp(start, tz=zone)
        self.simulation = simulate(simulated_network(3), self.now + 60 * DAY, 100)
        self.readings = self.simulation.readings()
        self.root = root

    def create(self):
        self.workspace = Workspace.create(
            self.root, self.simulation.network, str(self.now.tz), simulated=True
        )
        self.configure('[training]\nmodel = "climatology"')
        self._feed(self.readings["time"].min())

    def configure(self, settings):
        self.workspace = configured(self.workspace, settings)

    def advance(self, hours, readings=True, weather=True):
        before, self.now = self.now, self.now + hours * HOUR
        self._feed(before, readings, weather)

    def _feed(self, since, readings=True, weather=True):
        if readings:
            new = self.readings[self.readings["time"].between(since, self.now)]
            self.workspace.series.write("import", [Batch("hourly", new)])
        if weather:
            self.workspace.runs.write("import", self.simulation.run(self.now))

    def install(self, monkeypatch):
        monkeypatch.setattr(time, "now", lambda: (self.now + HOUR / 2).tz_convert("UTC"))


@pytest.fixture
def new_city(tmp_path, monkeypatch, no_report):
    """Make a city with readings and a weather run, but no model."""

    def make(**options):
        city = City(tmp_path / "new", **options)
        city.install(monkeypatch)
        city.create()
        return city

    return make


@pytest.fixture(scope="session")
def trained_city(tmp_path_factory):
    city = City(tmp_path_factory.mktemp("city"))
    with pytest.MonkeyPatch.context() as patch:
        city.install(patch)
        city.create()
        train(city.workspace)
    return city.root


@pytest.fixture
def city(trained_city, tmp_path, monkeypatch, no_report):
    """A city whose current model is `climatology-1`."""
    city = City(shutil.copytree(trained_city, tmp_path / "city"))
    city.workspace = Workspace(city.root)
    city.install(monkeypatch)
    return city


@pytest.fixture
def webhook(monkeypatch):
    """A loopback receiver, with the `messages` that it accepted and the `status` that it answers."""

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.messages += [message] * (server.status == 200)
            self.send_response(server.status)
            self.send_header("Location", self.path)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.messages, server.status = [], 200
        monkeypatch.setenv("PM25_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/hook/SECRET-TOKEN")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
