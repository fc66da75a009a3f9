import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pm25cli.domain.batch import Batch
from pm25cli.domain.errors import Pm25Error, UsageError
from pm25cli.store import series
from pm25cli.store.changes import Changes
from pm25cli.store.series import SeriesStore

START = pd.Timestamp("2022-08-31 22:00", tz="UTC")


def readings(values, station="1001A", withdraws=False, name="pm25"):
    times = pd.date_range(START, periods=len(values), freq="h")
    return Batch("hourly", pd.DataFrame({"station": station, "time": times, name: values}), withdraws)


def files(workspace):
    return {path: path.read_bytes() for path in workspace.series.root.rglob("*") if path.is_file()}


def test_writing_the_same_values_again_changes_no_file(beijing):
    assert beijing.series.write("import", [readings([1, 2, 3])]) == Changes(added=3)
    before = files(beijing)
    assert beijing.series.write("import", [readings([1, 2, 3])]) == Changes(unchanged=3)
    assert files(beijing) == before


def test_a_correction_replaces_values_and_a_gap_erases_nothing(beijing):
    beijing.series.write("import", [readings([1, 2, 3])])
    assert beijing.series.write("import", [readings([np.nan, 20])]) == Changes(corrected=1)
    assert beijing.series.read()["import"]["pm25"].tolist() == [1, 20, 3]


def test_a_source_withdraws_only_its_own_values(beijing):
    for source in ("cnemc", "quotsoft"):
        beijing.series.write(source, [readings([1, 2])])
    changes = beijing.series.write("cnemc", [readings([np.nan, np.nan], withdraws=True)])
    assert changes == Changes(withdrawn=2)
    assert {name: t["pm25"].tolist() for name, t in beijing.series.read().items()} == {"quotsoft": [1, 2]}


def test_a_write_that_fails_in_its_second_month_stores_nothing(beijing, monkeypatch):
    beijing.series.write("import", [readings([1, 2, 3])])
    write = series.write_parquet

    def full_in_september(path, table):
        if path.name.startswith("2022-09"):
            raise OSError("No space left on device")
        write(path, table)

    monkeypatch.setattr(series, "write_parquet", full_in_september)
    with pytest.raises(OSError, match="No space"):
        beijing.series.write("import", [readings([7, 8, 9])])
    assert beijing.series.read()["import"]["pm25"].tolist() == [1, 2, 3]


def test_a_damaged_file_is_named_and_deleting_it_lets_the_month_be_imported_again(beijing):
    beijing.series.write("import", [readings([1, 2, 3])])
    path = next(beijing.series.root.rglob("2022-09*"))
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(Pm25Error, match=f"{path.name}.*import or fetch 2022-09 again"):
        beijing.series.read()
    path.unlink()
    assert beijing.series.write("import", [readings([1, 2, 3])]) == Changes(added=1, unchanged=2)


def test_a_lost_manifest_never_lets_a_write_delete_the_data(beijing):
    beijing.series.write("import", [readings([1, 2, 3])])
    (beijing.series.root / "manifest.json").unlink()
    before = files(beijing)
    with pytest.raises(Pm25Error, match="manifest"):
        beijing.series.write("import", [readings([5])])
    assert files(beijing) == before


def test_a_store_from_a_newer_release_is_refused(beijing):
    (beijing.series.root / "manifest.json").write_text('{"format": 99}')
    with pytest.raises(Pm25Error, match="Upgrade"):
        beijing.series.read()


def test_a_source_name_cannot_leave_the_store(beijing):
    with pytest.raises(UsageError):
        beijing.series.write("../elsewhere", [readings([1])])


def test_a_stored_run_never_changes(beijing):
    valid = pd.date_range(START, periods=3, freq="h")
    run = pd.DataFrame({"station": "1001A", "issue_time": START, "valid_time": valid, "temperature": 5})
    assert beijing.runs.write("import", run) == Changes(added=3)
    assert beijing.runs.write("import", run.assign(temperature=[5, 6, 7])) == Changes(unchanged=1, refused=2)
    assert beijing.runs.write("import", run.assign(station="1002A")) == Changes(added=3)
    assert beijing.runs.issue_times().tolist() == [START]
    assert beijing.runs.read([START])["temperature"].tolist() == [5] * 6


cells = st.lists(st.none() | st.integers(0, 3), min_size=1, max_size=4)
writes = st.tuples(cells, st.sampled_from("ab"), st.booleans(), st.sampled_from(["pm25", "no2"]))


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(st.lists(writes, min_size=1, max_size=5))
def test_the_store_agrees_with_a_dictionary(tmp_path_factory, history):
    folder = tmp_path_factory.mktemp("store")
    store, expected = SeriesStore(folder, folder / "lock"), {}
    for values, station, withdraws, name in history:
        store.write("any", [readings(np.array(values, float), station, withdraws, name)])
        for step, value in enumerate(values):
            if value is not None or withdraws:
                expected[station, START + pd.Timedelta(hours=step), name] = value
    found = {
        (row["station"], row["time"], name): row[name]
        for table in store.read().values()
        for row in table.to_dict("records")
        for name in ("pm25", "no2")
        if pd.notna(row.get(name))
    }
    assert found == {key: value for key, value in expected.items() if value is not None}
