"""The studies that retrain. Cheap models stand in wherever the protocol is what is tested."""

import logging

import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.batch import Batch
from pm25cli.domain.errors import Pm25Error
from pm25cli.models.papers.cr_lstm import CrLstm
from pm25cli.output.findings import write_findings
from pm25cli.store.workspace import Workspace
from pm25cli.training.studies.cnn_lstm import MonthAndWeek, reproduce_cnn_lstm
from pm25cli.training.studies.cr_lstm import reproduce_cr_lstm
from pm25cli.training.studies.day_ahead import DayAhead, sensitivity, sweep_lags
from pm25cli.training.studies.trials import complete

START = "2023-03-23"


def configured(workspace, text):
    with (workspace.root / "pm25.toml").open("a") as file:
        file.write(text)
    return Workspace(workspace.root)


def raise_pm25(workspace, city, after):
    readings = city[1].readings()[["station", "time", "pm25"]]
    later = readings[readings["time"] > after]
    workspace.series.write("import", [Batch("hourly", later.assign(pm25=later["pm25"] + 40))])


def trainings(caplog):
    count = sum(message.startswith("Trial ") for message in caplog.messages)
    caplog.clear()
    return count


def test_the_day_ahead_score_pools_twelve_hours_and_the_mean_of_the_rest(city, workspace):
    study = DayAhead(workspace)
    pm25 = city[1].readings().pivot(index="time", columns="station", values="pm25")
    assert workspace.clock.time(study.issues[0]) == pm25.index[768]
    trial = study.trial("climatology")
    result = complete(workspace, {"": trial})[""]

    fitted, errors = pm25.iloc[: 576 + 1], []
    by_hour = fitted.groupby(fitted.index.hour).mean()
    april = fitted[(fitted.index - pd.Timedelta(hours=1)).month == 4]
    by_hour.update(april.groupby(april.index.hour).mean()[april.groupby(april.index.hour).count() >= 7])
    for issue in range(768, 960 - 24):
        truth = pm25["SIM1"].iloc[issue + 1 : issue + 25]
        usual = by_hour["SIM1"].to_numpy()[truth.index.hour]
        errors += list(usual[:12] - truth.iloc[:12])
        errors += [usual[12:].mean() - truth.iloc[12:].mean()] * int(truth.iloc[12:].count() >= 9)
    scores = study.scores(result, "alike").loc["SIM1"]
    assert scores["count"] == np.isfinite(errors).sum()
    assert scores["rmse"] == pytest.approx(np.sqrt(np.nanmean(np.square(errors))), rel=1e-4)


def test_a_study_resumes_and_repeats_only_what_has_changed(city, workspace, caplog):
    caplog.set_level(logging.INFO, "pm25cli")
    first = sweep_lags(DayAhead(workspace), "mlr", [4])["sweep"]
    assert trainings(caplog) == 3
    more = sweep_lags(DayAhead(workspace), "mlr", [4, 12])["sweep"]
    assert trainings(caplog) == 1 and more["rmse"][0] == first["rmse"][0]
    next((workspace.reports / "trials").iterdir()).write_bytes(b"PK cut short")
    pd.testing.assert_frame_equal(sweep_lags(DayAhead(workspace), "mlr", [4, 12])["sweep"], more)
    assert trainings(caplog) == 1
    raise_pm25(workspace, city, "2023-04-28")
    assert sweep_lags(DayAhead(workspace), "mlr", [4])["sweep"]["rmse"][0] != first["rmse"][0]


def test_sensitivity_retrains_without_each_variable_that_the_model_reads(workspace):
    with pytest.raises(Pm25Error, match="reads none of this period's weather"):
        sensitivity(DayAhead(workspace), "mlr")
    workspace = configured(workspace, '[models.mlr]\ninputs = "all"\n')
    table = sensitivity(DayAhead(workspace), "mlr")["sensitivity"].set_index("scene")
    assert {"no weather", "without wind_v", "persistence"} < set(table.index)
    assert table.loc["all", "rmse_change"] == 0 and table["rmse"].nunique() == len(table)


def test_cr_lstm_tables_stand_beside_the_papers(workspace, tmp_path, monkeypatch):
    # Thirteen networks would take minutes to compile, so each repeats its last input instead.
    seen = []
    monkeypatch.setattr(CrLstm, "_learn", lambda model, *_: seen.append(model))
    monkeypatch.setattr(
        CrLstm, "_apply", lambda model, recent, _: recent[:, :, -1].repeat(len(model.starts), 2)
    )
    findings = reproduce_cr_lstm(DayAhead(workspace), models=["mlr", "cr-lstm"])
    assert findings.lacking == ["sunshine", "ndvi", "night_light"]
    models, lags = findings["table3"].set_index("model"), findings["table4"].set_index("lag")
    assert models.index.tolist() == ["mlr", "cr-lstm", "persistence", "climatology"]
    assert models.loc["cr-lstm", "paper_rmse"] == 18.96 and models["count"].nunique() == 1
    assert lags.loc[4, "rmse"] != lags.loc[24, "rmse"]
    assert lags.loc[4, "alike_rmse"] == pytest.approx(lags.loc[24, "alike_rmse"])
    scenes = [len(model.fitted["daily_weather"]) for model in seen if model.options.nodes == 800]
    assert scenes == [0, 4, 4, 4, 4, 4, 5] and findings["table5"]["paper_r2"].count() == 7
    names = {path.name for path in write_findings(findings, tmp_path)}
    assert {"table2.csv", "table5.png", "figure9.png", "figure11.png"} < names


def test_the_test_week_reaches_the_hourly_reading_but_not_the_forecast(city, workspace):
    def forecasts():
        findings = reproduce_cnn_lstm(MonthAndWeek(workspace, START), ["mlr"], seeds=1)
        return findings["figure6_hour"]["mlr"], findings["figure6_week"]["mlr"]

    hour, week = forecasts()
    raise_pm25(workspace, city, "2023-04-22")
    other_hour, other_week = forecasts()
    assert len(week) == 168 and (other_week == week).all()
    assert other_hour[0] == hour[0] and (other_hour[1:] != hour[1:]).all()


def test_reproduce_cnn_lstm_scores_both_readings_and_names_what_is_lacking(pm25, city, workspace):
    options = ["--from", START, "--model", "svr", "--seeds", 2]
    result = pm25("reproduce", "cnn-lstm", *options, workspace=workspace)
    assert "so2, o3, co, water_vapour" in result.stderr
    folder = workspace.reports / "cnn-lstm_20230323"
    hour, week = (pd.read_csv(folder / f"table4_{name}.csv", index_col="model") for name in ("hour", "week"))
    mean = city[1].readings().groupby("time")["pm25"].mean().loc["2023-04-22 00:00":"2023-04-29 00:00"]
    assert hour.loc["persistence", "mae"] == pytest.approx(mean.diff().abs().mean(), rel=1e-4)
    assert week.loc["persistence", "mae"] == pytest.approx(abs(mean[1:] - mean.iloc[0]).mean(), rel=1e-4)
    assert hour.loc["svr", "rmse"] < week.loc["svr", "rmse"] and hour.loc["svr", "rmse_sd"] > 0


def test_reproduce_cnn_lstm_says_which_period_it_needs(pm25, workspace):
    result = pm25("reproduce", "cnn-lstm", workspace=workspace, code=1)
    assert "2022-09-01T01:00+08:00 to 2022-10-08T00:00+08:00" in result.stderr
