from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.batch import Batch
from pm25cli.domain.errors import BusyError
from pm25cli.domain.presets import PRESETS
from pm25cli.forecasting.issuing import issue_forecast
from pm25cli.models.shelf import ModelShelf
from pm25cli.sources.simulated import simulate, simulated_network
from pm25cli.store.workspace import Workspace
from pm25cli.training.evaluating import evaluate
from pm25cli.training.examples import load_examples, split
from pm25cli.training.fitting import configured_model, fit, train, training_lock
from tests.simulated import LAST, simulated_workspace

GBM = {"trees": 20, "rows": 8000, "leaves": 12, "learning_rate": 0.12}
UNTIL = "2023-04-10T12:00"


def test_nothing_after_until_reaches_a_model_its_scalers_or_its_calibration(tmp_path):
    workspace, simulation = simulated_workspace(tmp_path)
    before = train(workspace, "gbm", 24, UNTIL, options=GBM)
    later = simulation.readings().loc[lambda t: t["time"] > pd.Timestamp(UNTIL, tz="Asia/Shanghai")]
    workspace.series.write(
        "import", [Batch("hourly", later.assign(pm25=later["pm25"] * 3, temperature=40, so2=5))]
    )
    after = train(workspace, "gbm", 24, UNTIL, options=GBM)
    assert before.hourly.calibrated and (after.hourly, after.daily) == (before.hourly, before.daily)
    assert after.card.files["trees.txt"] == before.card.files["trees.txt"]
    for name, values in asdict(before.model.scales).items():
        np.testing.assert_array_equal(getattr(after.model.scales, name), values)


def test_boxnet_follows_its_seed_on_one_station_with_one_month_of_pm25_alone(tmp_path, brief_epochs):
    simulation = simulate(simulated_network(1), pd.Timestamp(LAST, tz="UTC"), 30)
    workspace = Workspace.create(tmp_path, simulation.network, "UTC")
    workspace.series.write("import", [Batch("hourly", simulation.readings()[["station", "time", "pm25"]])])
    examples = load_examples(workspace, 6)
    windows = examples.draw(np.random.default_rng(0), 20, 6)
    first, other = (
        fit(
            workspace,
            "boxnet",
            configured_model(workspace, "boxnet", 6, seed, {"epochs": 1, "members": 1}),
            examples,
            False,
        ).model.predict(windows)
        for seed in (1, 2)
    )
    assert np.isfinite(first).all() and not np.allclose(first, other)


def test_boxnets_networks_train_side_by_side_as_they_would_in_turn(tmp_path, monkeypatch, brief_epochs):
    workspace, _ = simulated_workspace(tmp_path, days=60, stations=2)
    examples = load_examples(workspace, 6)
    windows = examples.draw(np.random.default_rng(0), 40, 6)
    options = {"epochs": 1, "members": 2, "width": 8}
    together = fit(workspace, "boxnet", configured_model(workspace, "boxnet", 6, 0, options), examples)
    monkeypatch.setattr("pm25cli.models.boxnet.model.side_by_side", lambda *jobs: [job() for job in jobs])
    in_turn = fit(workspace, "boxnet", configured_model(workspace, "boxnet", 6, 0, options), examples)
    assert len(together.model.runs) == 2 and windows.without_weather.any()
    np.testing.assert_array_equal(together.model.predict(windows), in_turn.model.predict(windows))
    assert together.hourly.calibrated and together.hourly == in_turn.hourly


def test_a_refit_starts_from_the_options_asked_for_not_those_that_later_data_settled(tmp_path):
    workspace, _ = simulated_workspace(tmp_path, stations=1)
    asked = {"trees": 400, "rows": 4000, "learning_rate": 0.3}
    train(workspace, "gbm", 6, UNTIL, options=asked)
    period = {"horizon": 6, "first": UNTIL, "last": "2023-04-20"}
    expected = evaluate(workspace, ["gbm"], **period).scores
    later = train(workspace, "gbm", 6, options=asked).card
    assert later.options["trees"] < later.asked_options["trees"] == 400
    pd.testing.assert_frame_equal(evaluate(workspace, ["gbm"], refit=2400, **period).scores, expected)


def test_a_month_of_history_gives_marked_intervals(tmp_path):
    workspace, _ = simulated_workspace(tmp_path, days=30, stations=1)
    train(workspace, "gbm", options=GBM)
    issued = issue_forecast(workspace, model="gbm")
    assert not issued.record.calibrated and (issued.hourly["q90"] > 2 * issued.hourly["q10"])[24:].all()


@pytest.mark.parametrize(("days", "held_days"), [(90, 30), (800, 365)])
def test_validation_follows_the_fitted_hours_a_horizon_apart(tmp_path, days, held_days):
    examples = load_examples(simulated_workspace(tmp_path, days, 2)[0], 48)
    fitted, validation = split(examples, 48)
    assert fitted.final_years(validation) == examples.years
    assert validation.issues[0] - fitted.panel.hours[-1] == 48
    assert len(validation.issues) / 24 == pytest.approx(held_days, abs=0.1)


@pytest.mark.parametrize(("days", "left_out"), [(5, {"no2", "boundary_layer_height"}), (15, set())])
def test_a_variable_known_only_lately_is_left_out(tmp_path, days, left_out):
    simulation = simulate(simulated_network(2), pd.Timestamp(LAST, tz="UTC"), 40)
    readings = simulation.readings()
    readings.loc[readings.index[: -2 * 24 * days], ["no2", "boundary_layer_height"]] = np.nan
    workspace = Workspace.create(tmp_path, simulation.network, "UTC", simulated=True)
    workspace.series.write("import", [Batch("hourly", readings)])
    panel = load_examples(workspace, 24).panel
    assert {*simulation.air, *simulation.weather} - {*panel.pollutants, *panel.weather_names} == left_out


@pytest.mark.parametrize(
    ("weather_days", "last_day", "settings"),
    [(120, 120, ["simulated", "observed", "none"]), (30, 240, ["none"])],
)
def test_validation_ends_with_the_weather_if_there_was_enough(tmp_path, weather_days, last_day, settings):
    simulation = simulate(simulated_network(1), pd.Timestamp(LAST, tz="UTC"), 240)
    readings = simulation.readings()
    readings.loc[readings.index[24 * weather_days :], [*simulation.weather]] = np.nan
    workspace = Workspace.create(tmp_path, simulation.network, "UTC", simulated=True)
    workspace.series.write("import", [Batch("hourly", readings)])
    card = train(workspace, "persistence", 6).card
    assert pd.Timestamp(card.until) == readings["time"].iloc[-1]
    assert [row["weather"] for row in card.validation] == settings
    assert (readings["time"].iloc[24 * last_day - 1] - pd.Timestamp(card.validation[0]["last"])).days == 0


def test_an_archive_of_runs_is_weather_enough_to_train_and_score(tmp_path):
    simulation = simulate(simulated_network(2), pd.Timestamp(LAST, tz="UTC"), 120)
    workspace = Workspace.create(tmp_path, simulation.network, "UTC", simulated=True)
    workspace.series.write(
        "import", [Batch("hourly", simulation.readings().drop(columns=[*simulation.weather]))]
    )
    issues = pd.date_range(end=pd.Timestamp(LAST, tz="UTC"), periods=119, freq="24h")
    workspace.runs.write("import", pd.concat(map(simulation.run, issues)))
    card = train(workspace, "gbm", 24, "2023-03-31", options=GBM).card
    assert set(card.weather) >= set(simulation.weather)
    assert [row["weather"] for row in card.validation] == ["runs", "none"]
    given, blind = (evaluate(workspace, ["gbm"], weather=weather) for weather in (None, "none"))
    assert given.weather == "runs"
    assert given.scores["rmse"].iloc[0] < 0.9 * blind.scores["rmse"].iloc[0]


def test_a_model_follows_a_city_that_halves_its_pollution(tmp_path):
    workspace, simulation = simulated_workspace(tmp_path, days=1000, stations=2)
    train(workspace, "gbm", 48, "2021-10-01", options=GBM)
    later = simulation.readings().loc[lambda t: t["time"] > pd.Timestamp("2021-10-01", tz="Asia/Shanghai")]
    workspace.series.write("import", [Batch("hourly", later.assign(pm25=later["pm25"] / 2))])
    scores = evaluate(workspace, ["gbm"], first="2022-11-01", weather="none").scores.query("by == 'overall'")
    bias = scores.set_index("model")["normalised_bias"]
    assert abs(bias["gbm"]) < 0.25 < 0.7 < bias["climatology"]


def test_only_the_first_model_of_the_configured_kind_becomes_current(tmp_path):
    root = simulated_workspace(tmp_path, days=20)[0].root
    (root / "pm25.toml").write_text(
        'timezone = "Asia/Shanghai"\n[training]\nmodel = "Climatology"\nhorizon = 24'
    )
    workspace = Workspace(root)
    shelf = ModelShelf(workspace)
    currents = [(train(workspace, kind).card.id, shelf.current()) for kind in ("persistence", None, None)]
    assert currents == [
        ("persistence-1", None),
        ("climatology-2", "climatology-2"),
        ("climatology-3", "climatology-2"),
    ]
    shelf.remove("climatology-3")
    assert train(workspace).card.id == "climatology-4"


def test_a_forecast_does_not_wait_for_training_but_a_second_training_is_turned_away(tmp_path):
    workspace, _ = simulated_workspace(tmp_path, days=20)
    train(workspace, "persistence", 24)
    with training_lock(workspace):
        assert len(issue_forecast(workspace, model="persistence").hourly) == 4 * 24
        with pytest.raises(BusyError):
            train(workspace, "persistence", 24)


def test_training_across_chinas_change_of_conditions_says_so(tmp_path, pm25):
    workspace = Workspace.create(tmp_path, PRESETS["beijing"], "Asia/Shanghai")
    times = pd.date_range("2018-08-20", "2018-09-10", freq="h", tz="Asia/Shanghai")
    readings = pd.DataFrame({"station": "1001A", "time": times, "pm25": np.arange(len(times)) % 40})
    workspace.series.write("import", [Batch("hourly", readings)])
    arguments = ("train", "--model", "persistence", "--horizon", 6)
    assert "September 2018" in pm25(*arguments, workspace=workspace).stderr
    assert "September 2018" not in pm25(*arguments, "--from", "2018-09-02", workspace=workspace).stderr
