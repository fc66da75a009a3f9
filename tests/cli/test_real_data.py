import pandas as pd


def test_the_readmes_path_on_beijings_data_forecasts_a_week_and_beats_the_baselines(
    pm25, real_data, tmp_path
):
    def run(*arguments):
        return pm25(*arguments, cwd=tmp_path / "beijing")

    pm25("init", "beijing", "--preset", "beijing", cwd=tmp_path)
    run("import", real_data / "uci-beijing")
    run(
        "train",
        "--horizon",
        168,
        "--from",
        "2015-01-01",
        "--until",
        "2016-02-29T23:00",
        "--epochs",
        2,
        "--set",
        "members=1",
    )
    run("forecast", "--horizon", 168)
    forecast = pd.read_csv(tmp_path / "beijing" / "forecasts" / "latest.csv")
    assert forecast.groupby("station").size().to_dict() == {f"{code}A": 168 for code in range(1001, 1013)}
    assert forecast["pm25"].between(1, 500).all()

    run("evaluate", "--every", "169h", "--output", "scores", "--no-report")
    comparisons = pd.read_csv(tmp_path / "beijing" / "scores" / "comparisons.csv").query("model == 'boxnet'")
    assert comparisons["verdict"].tolist() == ["better", "better"]
