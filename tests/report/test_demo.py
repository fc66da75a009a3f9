import pandas as pd
import pytest

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.stations import Station
from pm25cli.operations import demo
from tests.report.pages import Page


def contents(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"
    }


def test_the_demo_ends_with_a_labelled_week_ahead_forecast_and_its_report(pm25, tmp_path):
    result, root = pm25("demo", cwd=tmp_path), tmp_path / "pm25-demo"
    assert str(root / "reports" / "report.html") in result.stdout and "Warning" not in result.stderr
    forecast = pd.read_csv(root / "forecasts" / "latest.csv")
    assert len(forecast) == 6 * 168 and set(forecast["model"]) == {"boxnet"}
    assert forecast["simulated"].all() and forecast["weather_run"].notna().all()
    scores = pd.read_csv(root / "reports" / "evaluation" / "scores.csv").query("by == 'overall'")
    assert scores.loc[scores["rmse"].idxmin(), "model"] == "boxnet" and set(scores["weather"]) == {"runs"}
    page = Page.at(root / "reports" / "report.html")
    assert "Simulated data" in page.text and "Skill in a backtest" in page.text


def test_a_second_demo_starts_afresh_unless_the_folder_was_put_to_other_use(tmp_path, monkeypatch):
    for name, value in {"DAYS": 60, "HELD_OUT_DAYS": 10}.items():
        monkeypatch.setattr(demo, name, value)
    (tmp_path / demo.MARK).touch()
    settings = 'timezone = "Asia/Shanghai"\nsimulated = true\n[training]\nmodel = "climatology"\n'
    (tmp_path / "pm25.toml").write_text(settings)
    demo.run_demo(tmp_path)
    (tmp_path / "reports" / "notes.txt").write_text("mine")
    again = demo.run_demo(tmp_path)
    assert again.issued.record.model_id == "climatology-1" and len(again.workspace.archive.issued()) == 1
    assert (tmp_path / "reports" / "notes.txt").read_text() == "mine"

    again.workspace.stations.put([Station("1001A", 39.9, 116.4)])
    before = contents(tmp_path)
    with pytest.raises(Pm25Error, match="other use"):
        demo.run_demo(tmp_path)
    assert contents(tmp_path) == before


def test_the_demo_leaves_other_folders_and_files_alone(beijing):
    before = contents(beijing.root.parent)
    for target in (beijing.root, beijing.root.parent, beijing.root / "pm25.toml"):
        with pytest.raises(Pm25Error, match="left as it is"):
            demo.run_demo(target)
    assert contents(beijing.root.parent) == before
