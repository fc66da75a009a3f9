import numpy as np
import pandas as pd
import pytest

from pm25cli.domain.batch import Batch
from pm25cli.domain.errors import Pm25Error
from pm25cli.evaluation import analyses
from pm25cli.output.findings import write_findings


def wide(city, name):
    return city[1].readings().pivot(index="time", columns="station", values=name).astype(float)


def test_correlations_agree_with_pandas_on_data_with_gaps(city):
    pm25 = wide(city, "pm25")
    assert pm25.isna().any().all()
    lags = analyses.autocorrelation(city[0])["autocorrelation"].set_index("lag")
    assert lags.loc[7, "SIM2"] == pytest.approx(pm25["SIM2"].autocorr(7))
    assert (lags["suggested"] == "r").sum() == 1
    matrix = analyses.station_correlation(city[0])["correlation"].set_index("station")
    np.testing.assert_allclose(matrix, pm25.corr())


def test_spearman_is_of_the_city_mean_and_marks_only_what_is_significant(city, workspace):
    noise = city[1].readings()[["station", "time"]]
    noise["so2"] = np.random.default_rng(0).uniform(1, 9, len(noise))
    workspace.series.write("import", [Batch("hourly", noise)])
    table = analyses.spearman(workspace)["spearman"].set_index("variable")
    expected = wide(city, "pm25").mean(axis=1).corr(wide(city, "wind_v").mean(axis=1), method="spearman")
    assert table.loc["wind_v", "spearman"] == pytest.approx(expected, abs=1e-4)
    assert table.loc[["pm10", "so2"], "mark"].tolist() == ["**", ""]
    assert set(analyses.spearman(workspace, by="station")["spearman"]["place"]) == {"SIM1", "SIM2", "SIM3"}


def test_statistics_cover_the_whole_days_asked_for(city):
    row = (
        analyses.statistics(city[0], "2023-04-02", "2023-04-03")["statistics"]
        .set_index("variable")
        .loc["pm25"]
    )
    values = wide(city, "pm25").loc["2023-04-02 01:00":"2023-04-04 00:00"].stack().dropna()
    assert [row["count"], row["mean"], row["highest"]] == pytest.approx(
        [len(values), values.mean(), values.max()]
    )


def test_a_period_is_set_beside_the_same_dates_of_another_year(city, workspace, tmp_path):
    with pytest.raises(Pm25Error, match="2023 and another year"):
        analyses.compare_years(workspace, "2023-04-02", "2023-04-08")
    earlier = city[1].readings()[["station", "time", "pm25"]]
    earlier = earlier.assign(time=earlier["time"] - pd.DateOffset(years=4), pm25=earlier["pm25"] + 5)
    workspace.series.write("import", [Batch("hourly", earlier)])
    findings = analyses.compare_years(workspace, "2023-04-02", "2023-04-08")
    assert findings["period"]["year"].tolist() == [2019, 2023]
    assert findings["period"]["difference"].tolist() == pytest.approx([5, 0], abs=1e-3)
    assert [path.name for path in write_findings(findings, tmp_path)] == [
        "period.csv",
        "period.png",
        "period.txt",
    ]


@pytest.mark.parametrize("analysis", ["autocorrelation", "spearman", "statistics"])
def test_an_analysis_prints_a_table_and_writes_it_with_a_plot(pm25, workspace, analysis):
    assert "Simulated data" in pm25("analyze", analysis, workspace=workspace).stdout
    folder = workspace.reports / "analysis"
    assert pd.read_csv(folder / f"{analysis}.csv")["simulated"].all()
    assert (folder / f"{analysis}.png").read_bytes().startswith(b"\x89PNG")


def test_a_period_without_readings_is_refused_with_the_one_that_has_them(pm25, workspace):
    result = pm25("analyze", "correlation", "--to", "2020-01-01", workspace=workspace, code=1)
    assert "2023-03-22T00:00+08:00 to 2023-04-30T23:00+08:00" in result.stderr


def test_beijing_suggests_the_lag_of_the_paper(uci):
    assert "lag r is 12:" in analyses.autocorrelation(uci).notes[0]


def test_beijing_in_september_2022_has_the_correlations_of_the_paper(pm25, beijing, real_data):
    pm25("import", real_data / "beijing-archive" / "beijing_2022.zip", workspace=beijing)
    table = analyses.spearman(beijing, "2022-09-01", "2022-10-07")["spearman"].set_index("variable")
    found = table.loc[["pm10", "so2", "no2", "o3", "co"], "spearman"]
    assert found.tolist() == pytest.approx([0.97, -0.10, 0.66, 0.27, 0.94], abs=0.03)
