"""Small simulated workspaces for tests."""

import pandas as pd

from pm25cli.domain.batch import Batch
from pm25cli.sources.simulated import simulate, simulated_network
from pm25cli.store.workspace import Workspace

LAST = "2023-04-30T23:00"


def simulated_workspace(root, days=90, stations=4, zone="Asia/Shanghai", last=LAST, run_days=0):
    """Readings up to `last`, and a weather run at that hour on each of the last `run_days`.

    `stations` is a count or a network.
    """
    network = simulated_network(stations) if isinstance(stations, int) else stations
    simulation = simulate(network, pd.Timestamp(last, tz=zone), days)
    workspace = Workspace.create(root, simulation.network, zone, simulated=True)
    workspace.series.write("import", [Batch("hourly", simulation.readings())])
    if run_days:
        issues = pd.date_range(end=pd.Timestamp(last, tz=zone), periods=run_days, freq="24h")
        workspace.runs.write("import", pd.concat(map(simulation.run, issues)))
    return workspace, simulation
