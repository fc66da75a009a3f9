"""Hour after hour of `pm25 run` against loopback services that fail, and checks of the result."""

import io
import logging
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest

from pm25cli.cli.main import main
from pm25cli.domain.batch import Batch
from pm25cli.domain.presets import CHINA_ZONE
from pm25cli.store.workspace import Workspace
from tests.services import Services

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
MINUTE_OF_CRON = pd.Timedelta(minutes=40)
WRONG_VALUE = 876.0


def command(workspace, *arguments):
    """A whole command line in this process, where a replay's clock holds: its exit code and its words."""
    said, log = io.StringIO(), logging.getLogger("pm25cli")
    with redirect_stdout(said), redirect_stderr(said), pytest.raises(SystemExit) as ending:
        main([*map(str, arguments), "--workspace", str(workspace.root)])
    for handler in log.handlers:
        handler.close()
    log.handlers.clear()
    log.propagate = True
    return ending.value.code, said.getvalue()


def configured(workspace, settings):
    with (workspace.root / "pm25.toml").open("a", encoding="utf-8") as file:
        file.write(f"{settings}\n")
    return Workspace(workspace.root)


@dataclass(frozen=True)
class Script:
    """What goes wrong, in hours from the start."""

    hours: range
    outages: dict
    """By service, the spans of hours in which it answers 503."""
    late: list
    """The second station's readings of these hours come three hours late."""
    withdrawn: list
    """The third station's readings of these hours are wrong, and are withdrawn two hours later."""
    death: int
    """The last station reports nothing from this hour on."""

    def down(self, hour):
        return {name for name, spans in self.outages.items() if any(hour in span for span in spans)}


@dataclass
class Replay:
    workspace: Workspace
    start: pd.Timestamp
    truth: pd.Series
    """What the services say in the end, by station and time."""
    runs: list = field(default_factory=list)
    published: list = field(default_factory=list)
    """`latest.csv` after each run."""
    wrong_values_stored: int = 0


def replay(root, network, readings, weather, start, script, settings):
    """The hours up to `start` are imported; everything later comes from the services."""
    workspace = configured(
        Workspace.create(root, network, CHINA_ZONE),
        f"{settings}\n[fetch]\nretry_pause_seconds = 0\nhistory_start = {start - DAY:%Y-%m-%d}",
    )
    workspace.series.write("import", [Batch("hourly", t[t["time"] <= start]) for t in (readings, weather)])
    readings = readings[readings["time"] > start - 4 * DAY]
    readings = readings[
        (readings["station"] != network.ids[-1]) | (readings["time"] < start + script.death * HOUR)
    ]
    hour = (readings["time"] - start) // HOUR
    late = (readings["station"] == network.ids[1]) & hour.isin(script.late)
    wrong = (readings["station"] == network.ids[2]) & hour.isin(script.withdrawn)
    readings = readings.assign(pm25=readings["pm25"].mask(wrong))
    final = readings[hour <= script.hours[-1]].set_index(["station", "time"])["pm25"].dropna()
    result = Replay(workspace, start, final)
    weather = weather[weather["time"] > start - 20 * DAY]
    with Services(network, readings, weather) as services, pytest.MonkeyPatch.context() as patch:
        services.install(patch)
        patch.delenv("CDSAPI_KEY")
        patch.setenv("CDSAPI_RC", str(root / "no-cdsapirc"))
        patch.delenv("PM25_WEBHOOK_URL", raising=False)
        for now in script.hours:
            services.now = start + now * HOUR + MINUTE_OF_CRON
            shown = readings.assign(pm25=readings["pm25"].mask(wrong & (hour > now - 2), WRONG_VALUE))
            services.readings = shown[~(late & (hour > now - 3))]
            for name, service in services.all.items():
                service.recover()
                service.requests.clear()
                if name in script.down(now):
                    service.fail("outage")
            began = time.perf_counter()
            code, said = command(workspace, "run", "--quiet")
            result.runs.append(
                {"hour": now, "code": code, "said": said, "seconds": time.perf_counter() - began}
            )
            assert code in (0, 3), said
            result.published.append(
                pd.read_csv(workspace.forecasts / "latest.csv", usecols=["issue_time", "pm25", "missing"])
            )
            if now in script.withdrawn:
                live = workspace.series.read(first=services.now - HOUR)["cnemc"]
                result.wrong_values_stored += int((live["pm25"] == WRONG_VALUE).sum())
        for line in (["verify", "--output", root / "scores"], ["export", root / "kept.parquet"]):
            code, said = command(workspace, *line)
            assert code == 0, said
    return result


def check_exit_codes(result, script):
    """A live service that is down makes a run end with 3, and is named in the files."""
    for run, latest in zip(result.runs, result.published, strict=True):
        missing, down = str(latest["missing"][0]), script.down(run["hour"])
        assert run["code"] == (3 if down else 0), run
        assert ("the newest weather of a service that failed" in missing) == ("open_meteo" in down), run
        assert ("the readings of a service that failed" in missing) == bool(down - {"open_meteo"}), run


def check_nothing_is_lost(result, script):
    """Every final reading is kept, no withdrawn one is, and every published forecast is in the archive."""
    kept = pd.read_parquet(result.workspace.root / "kept.parquet").astype({"station": str})
    kept = kept.assign(time=kept["time"].dt.tz_convert("UTC")).set_index(["station", "time"])["pm25"].dropna()
    kept, truth = (
        s[s.index.get_level_values("time") > result.start].sort_index() for s in (kept, result.truth)
    )
    assert kept.index.tolist() == truth.index.tolist()
    assert np.allclose(kept, truth)
    assert result.wrong_values_stored == len(script.withdrawn)
    files = sorted(result.workspace.root.glob("store/issued/*/*/hourly.parquet"))
    for hour, file, latest in zip(script.hours, files, result.published, strict=True):
        assert pd.Timestamp(latest["issue_time"][0]) == result.start + hour * HOUR
        assert np.allclose(pd.read_parquet(file)["pm25"], latest["pm25"], atol=0.006)
    return len(kept), len(files)


def independent_scores(result):
    """`verify`'s scores by lead day, and the same from the archived files and the truth with pandas alone."""
    files = sorted(result.workspace.root.glob("store/issued/*/*/hourly.parquet"))
    table = pd.concat(map(pd.read_parquet, files), ignore_index=True).astype({"station": str})
    table["time"] = table["valid_time"].dt.tz_convert("UTC")
    table = table.join(result.truth.rename("measured"), on=["station", "time"], how="inner")
    error = (table["pm25"].astype(float) - table["measured"]).groupby((table["lead"] - 1) // 24 + 1)
    own = error.agg(
        count="size", rmse=lambda e: np.sqrt((e**2).mean()), mae=lambda e: e.abs().mean(), bias="mean"
    )
    scores = pd.read_csv(result.workspace.root / "scores" / "scores.csv").query("by == 'lead_day'")
    return scores.query("model == 'issued'").astype({"group": int}).set_index("group"), own


def check_verification(result):
    verified, own = independent_scores(result)
    assert verified["count"].tolist() == own["count"].tolist()
    largest = (verified[own.columns] - own).abs().max().max()
    assert largest < 1e-3
    return largest
