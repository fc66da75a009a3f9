"""One turn of the forecast service from Python, and then each city's week.

Usage: python examples/service.py WORKSPACE
"""

import sys

import pandas as pd

from pm25cli.operations.cycle import run_cycle
from pm25cli.store.workspace import Workspace

workspace = Workspace(sys.argv[1])
outcome = run_cycle(workspace, retrain=False)  # Its problems go to the logger "pm25cli".
if outcome.published:
    days = pd.read_csv(workspace.forecasts / "latest_daily.csv").query("covered and scope == 'city'")
    print(days[["place", "date", "pm25", "q10", "q90", "category"]].to_string(index=False))
sys.exit(outcome.exit_code)
