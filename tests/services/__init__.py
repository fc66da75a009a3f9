"""Loopback stand-ins for every service that pm25 fetches from.

    with Services(network, readings=table, weather=table, now="2022-10-01T10:40+08:00") as services:
        pm25("fetch", "stations", env=services.env, workspace=workspace)

`readings` and `weather` are tidy tables in the product's units, with `station` and a zone-aware `time`.
Either may be replaced at any moment, as may `now`. Each service shows only what it would have published
by `now`, and `service.fail(...)` switches a fault on. To move the product's clock too, call
`services.install(monkeypatch)` and run it in this process.
"""

import threading
from http.server import ThreadingHTTPServer

import pandas as pd

from pm25cli.domain import time
from tests.services.cds import Cds
from tests.services.china import Cnemc, Quotsoft
from tests.services.open_meteo import OpenMeteo
from tests.services.others import Modis, OpenAq, Uci
from tests.services.server import handler_for
from tests.services.world import World, simulated_tables

__all__ = ["Services", "simulated_tables"]


class Services(World):
    def __init__(self, network, readings=None, weather=None, now=None):
        super().__init__(network, readings, weather, now)
        self.cds, self.cnemc, self.quotsoft = Cds(self), Cnemc(self), Quotsoft(self)
        self.open_meteo, self.openaq = OpenMeteo(self), OpenAq(self)
        self.modis, self.uci = Modis(self), Uci(self)
        names = ("cds", "cnemc", "quotsoft", "open_meteo", "openaq", "modis", "uci")
        self.all = {name: getattr(self, name) for name in names}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler_for(self.all))
        for name, service in self.all.items():
            service.url = f"http://127.0.0.1:{self._server.server_port}/{name}"

    @property
    def env(self):
        urls = {f"PM25_{name.upper()}_URL": s.url for name, s in self.all.items() if name != "cds"}
        return urls | {"CDSAPI_URL": self.cds.url, "CDSAPI_KEY": Cds.KEY, "PM25_OPENAQ_KEY": OpenAq.KEY}

    def install(self, monkeypatch):
        """Point this process at the services, and let `now` be its clock."""
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(time, "now", lambda: self.now)

    def advance(self, span):
        self.now += pd.Timedelta(span)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
