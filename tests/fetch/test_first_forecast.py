import pandas as pd

from pm25cli.domain.presets import PRESETS
from pm25cli.store.workspace import Workspace
from tests.services import Services, simulated_tables

DAY = pd.Timedelta(days=1)


def test_an_empty_workspace_reaches_a_week_ahead_forecast_by_fetching_alone(pm25, tmp_path):
    now, network = pd.Timestamp.now("UTC"), PRESETS["bth"]
    pm25("init", tmp_path, "--preset", "bth")
    with (tmp_path / "pm25.toml").open("a") as file:
        file.write(f"[fetch]\nhistory_start = {now - 75 * DAY:%Y-%m-%d}\n")
        file.write('[training]\nmodel = "gbm"\n[models.gbm]\ntrees = 10\nrows = 4000\n')
    with Services(network, *simulated_tables(network, now - 80 * DAY, now + 12 * DAY)) as services:
        for service in ("stations", "era5", "weather", "land"):
            pm25("fetch", service, workspace=tmp_path, env=services.env)
    _, era5_end = Workspace(tmp_path).series.span(["temperature"], source="era5")
    assert abs(now - 5 * DAY - era5_end) < DAY / 12

    pm25("train", workspace=tmp_path)
    pm25("forecast", "--horizon", 168, "--output", tmp_path / "week.csv", workspace=tmp_path)

    forecast = pd.read_csv(tmp_path / "week.csv", parse_dates=["issue_time", "valid_time"])
    assert forecast.groupby("station")["lead"].agg(list).to_dict() == {
        s: list(range(1, 169)) for s in network.ids
    }
    assert abs(now - forecast["issue_time"].max()) < DAY / 12
    assert forecast["pm25"].between(0, 1000).all()
