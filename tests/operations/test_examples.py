"""The scheduler files, the settings and the Python script in examples/."""

import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
from configparser import ConfigParser
from pathlib import Path

import pandas as pd
import pytest

from pm25cli.domain import time
from pm25cli.domain.batch import Batch
from pm25cli.domain.presets import CHINA_ZONE, PRESETS
from pm25cli.domain.stations import Network, Station
from pm25cli.store.workspace import Workspace
from pm25cli.training.fitting import train
from tests.operations.replay import DAY, command, configured
from tests.services import simulated_tables

EXAMPLES = Path(__file__).parents[2] / "examples"
LONDON = Network([Station("openaq-1", 51.521, -0.213), Station("openaq-2", 51.523, -0.155)])


def feed(workspace):
    """Simulated readings and a weather run, both up to the clock's hour."""
    network, now = workspace.stations.network(), time.now()
    readings, weather = simulated_tables(network, now - 16 * DAY, now + 9 * DAY)
    workspace.series.write("import", [Batch("hourly", readings[readings["time"] <= now])])
    run = weather[weather["time"] > now].rename(columns={"time": "valid_time"})
    workspace.runs.write("import", run.assign(issue_time=now))


@pytest.fixture
def home(tmp_path):
    """A home folder with pm25 and a workspace where the examples expect them."""
    (tmp_path / "pm25/.venv").mkdir(parents=True)
    (tmp_path / "pm25/.venv/bin").symlink_to(sysconfig.get_path("scripts"))
    network = Network(
        [Station("东四", 39.93, 116.42, city="北京"), Station("天坛", 39.89, 116.41, city="北京")]
    )
    workspace = Workspace.create(tmp_path / "air", network, CHINA_ZONE, simulated=True)
    feed(configured(workspace, '[training]\nmodel = "persistence"'))
    return tmp_path


def test_the_crontab_line_works_silently_in_crons_bare_environment(home):
    (line,) = [line for line in (EXAMPLES / "crontab").read_text().splitlines() if not line.startswith("#")]
    loopback = {
        name: value for name, value in os.environ.items() if name.endswith("_URL") and "127.0.0.1" in value
    }
    bare = {"HOME": str(home), "PATH": "/usr/bin:/bin", **loopback}
    result = subprocess.run(
        ["/bin/sh", "-c", line.split(maxsplit=5)[5]], env=bare, cwd="/", capture_output=True
    )
    assert (result.returncode, result.stdout + result.stderr) == (0, b"")
    assert set(pd.read_csv(home / "air/forecasts/latest.csv")["station"]) == {"东四", "天坛"}
    assert "东四" in (home / "air/reports/report.html").read_text(encoding="utf-8")
    assert "forecast 2 stations" in (home / "air/logs/pm25.log").read_text(encoding="utf-8")


def test_the_systemd_units_are_valid_and_their_command_works(home, no_report):
    for name in ("pm25.service", "pm25.timer"):
        (home / name).write_text((EXAMPLES / name).read_text().replace("%h", str(home)))
    (unit := ConfigParser()).read(home / "pm25.service")
    program, *arguments, option, root = unit["Service"]["ExecStart"].split()
    assert os.access(program, os.X_OK)
    assert (option, command(Workspace(root), *arguments)[0]) == ("--workspace", 0)
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not installed, so only the command was tested")
    result = subprocess.run(
        ["systemd-analyze", "verify", home / "pm25.timer", home / "pm25.service"], capture_output=True
    )
    assert result.returncode == 0
    assert b"pm25." not in result.stderr


@pytest.mark.parametrize("name", ["bth", "beijing", "london"])
def test_each_settings_file_runs_its_network(name, tmp_path, no_report, webhook):
    Workspace.create(tmp_path, PRESETS.get(name, LONDON), "UTC")
    shutil.copy(EXAMPLES / "settings" / f"{name}.toml", tmp_path / "pm25.toml")
    feed(workspace := Workspace(tmp_path))
    command(workspace, "models", "use", train(workspace, "persistence").card.id)
    assert command(workspace, "run", "--no-fetch", "--quiet") == (0, "")
    assert (tmp_path / "store/journal/alerts.json").exists()


def test_the_python_script_prints_a_week(city, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["service.py", str(city.root)])
    with pytest.raises(SystemExit, match=r"^0$"):
        runpy.run_path(str(EXAMPLES / "service.py"))
    assert capsys.readouterr().out.count("Simulated City") == 8
