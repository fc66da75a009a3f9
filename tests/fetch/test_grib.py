"""GRIB files written by ecCodes, whose values are simulated."""

import tracemalloc
from unittest import mock

import eccodes
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.stations import Network, Station
from pm25cli.operations.gridded import grid_batches
from pm25cli.sources import grib
from pm25cli.store.workspace import Workspace

BOX = {
    "Ni": 4,
    "Nj": 3,
    "iDirectionIncrementInDegrees": 0.25,
    "jDirectionIncrementInDegrees": 0.25,
    "latitudeOfFirstGridPointInDegrees": 40.25,
    "latitudeOfLastGridPointInDegrees": 39.75,
    "longitudeOfFirstGridPointInDegrees": 116.0,
    "longitudeOfLastGridPointInDegrees": 116.75,
}
"""Station a is on its cell 5."""
NORTHWARD = {
    "jScansPositively": 1,
    "latitudeOfFirstGridPointInDegrees": 39.75,
    "latitudeOfLastGridPointInDegrees": 40.25,
}
FIRST, SECOND = "regular_ll_sfc_grib1", "regular_ll_sfc_grib2"


def message(values, sample=FIRST, **keys):
    handle, boxed = eccodes.codes_grib_new_from_samples(sample), sample in (FIRST, SECOND)
    for key, setting in ((BOX if boxed else {}) | {"dataDate": 20220901, "dataTime": 600} | keys).items():
        eccodes.codes_set(handle, key, setting)
    if values is not None:
        count = 12 if boxed else eccodes.codes_get(handle, "numberOfDataPoints")
        eccodes.codes_set_values(handle, np.resize(np.asarray(values, float), count))
    return handle


def write(workspace, *handles):
    path = workspace.root.with_name("data.grib")
    path.write_bytes(b"".join(map(eccodes.codes_get_message, handles)))
    return path


def at_a(workspace, path):
    (batch,) = grid_batches(workspace, path, "import")
    return batch.table.query("station == 'a'")


def test_it_is_a_run_unless_it_is_era5(workspace):
    def rain(**keys):
        return [message(step / 1000, shortName="tp", step=step, **keys) for step in (3, 1, 2)]

    past = at_a(workspace, write(workspace, *rain(marsClass="ea")))
    assert past["time"].tolist() == list(pd.date_range("2022-09-01T07:00Z", periods=3, freq="h"))
    np.testing.assert_allclose(past["precipitation"], [1, 2, 3], rtol=1e-4)
    run = at_a(workspace, write(workspace, *rain(), *(message(280, shortName="2t", step=s) for s in (0, 3))))
    assert run["issue_time"].nunique() == 1 and run["temperature"].count() == 4
    np.testing.assert_allclose(run["precipitation"].dropna(), [1, 1, 1], rtol=1e-4)


def test_each_message_is_opened_once_and_no_file_is_left_beside_it(workspace, tmp_path):
    names = ("2t", "2d", "blh")
    path = write(workspace, *(message(280, shortName=name, step=step) for step in (0, 1) for name in names))
    with mock.patch.object(
        eccodes, "codes_grib_new_from_file", wraps=eccodes.codes_grib_new_from_file
    ) as opens:
        assert at_a(workspace, path)[["temperature", "dew_point", "boundary_layer_height"]].count().sum() == 6
    assert opens.call_count == 6 + 1  # The last call finds the end.
    assert sorted(file.name for file in tmp_path.iterdir()) == ["data.grib", "w"]


@pytest.mark.parametrize("edition", [FIRST, SECOND])
def test_a_cut_file_is_named_and_the_next_is_read_whole(workspace, edition, caplog):
    path = write(workspace, *(message(280, edition, shortName="2t", step=step) for step in (0, 1)))
    whole = path.read_bytes()
    path.write_bytes(whole[:-20])
    with pytest.raises(Pm25Error, match=r"data\.grib is cut short or damaged"):
        at_a(workspace, path)
    assert not caplog.text
    path.write_bytes(whole)
    assert at_a(workspace, path)["temperature"].count() == 2


@pytest.mark.parametrize(
    ("sample", "keys"),
    [
        (FIRST, {}),
        (FIRST, NORTHWARD),
        (SECOND, {"packingType": "grid_ccsds"}),
        (SECOND, {"alternativeRowScanning": 1}),
        (SECOND, {"bitmapPresent": 1}),
        ("reduced_gg_sfc_grib1", {}),
        ("reduced_gg_sfc_grib2", {}),
        ("polar_stereographic_sfc_grib2", {}),
        ("rotated_ll_sfc_grib2", {}),
    ],
)
def test_any_grid_gives_what_cfgrib_makes_of_it(tmp_path, sample, keys):
    random, path, copy = np.random.default_rng(0), tmp_path / "data.grib", tmp_path / "copy.nc"
    values = random.uniform(260, 300, (3, 997))
    if "bitmapPresent" in keys:
        values[:, ::3] = 9999
    handles = [message(values[step], sample, shortName="2t", step=step, **keys) for step in range(3)]
    path.write_bytes(b"".join(map(eccodes.codes_get_message, handles)))
    with xr.open_dataset(path, engine="cfgrib", indexpath="", decode_timedelta=True) as dataset:
        dataset.to_netcdf(copy)
        points = np.column_stack(
            [v.values.ravel() for v in xr.broadcast(dataset.latitude, dataset.longitude)]
        )
    places = random.choice(points[abs(points[:, 0]) < 85], 8) + random.normal(0, 0.03, (8, 2))
    network = Network(Station(f"s{n}", y, (x + 180) % 360 - 180) for n, (y, x) in enumerate(places.tolist()))
    workspace = Workspace.create(tmp_path / "w", network, "UTC")
    (ours,), (theirs,) = (grid_batches(workspace, file, "import", keep=False) for file in (path, copy))
    assert ours.table["temperature"].between(-14, 27).all() and len(ours.table) == 24
    pd.testing.assert_frame_equal(ours.table, theirs.table, atol=1e-3)


def test_a_large_file_has_one_variable_in_memory_at_a_time(workspace, monkeypatch):
    monkeypatch.setattr(grib, "SPOOLED_FROM_BYTES", 1)
    names, steps = ("2t", "2d", "blh", "sp", "tcc", "tcwv", "10u", "10v"), range(12)
    handles = [
        message(100 * place + step, "reduced_gg_sfc_grib1", shortName=name, step=step)
        for step in steps
        for place, name in enumerate(names)
    ]
    datasets = grib.grib_datasets(write(workspace, *handles), lambda points: np.arange(len(points)))
    sizes = []
    tracemalloc.start()
    try:
        for place, dataset in zip(range(len(names)), datasets, strict=False):
            (array,) = dataset.data_vars.values()
            assert array[:, 0, 0, -1].to_numpy().tolist() == [100 * place + step for step in steps]
            sizes.append(array.nbytes)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(sizes) == len(names) and peak < 0.75 * sum(sizes)


def test_an_ensemble_becomes_its_mean(workspace):
    members = [
        message(280 + 2 * number, SECOND, productDefinitionTemplateNumber=1, number=number, shortName="2t")
        for number in range(3)
    ]
    assert at_a(workspace, write(workspace, *members))["temperature"].item() == pytest.approx(8.85, abs=1e-3)


def test_both_winds_are_read_from_one_message(workspace):
    path, both = write(workspace), eccodes.codes_grib_multi_new()
    for name, speed in (("10u", 3), ("10v", -4)):
        eccodes.codes_grib_multi_append(message(speed, SECOND, shortName=name), 4, both)
    with path.open("wb") as file:
        eccodes.codes_grib_multi_write(both, file)
    assert path.read_bytes().count(b"GRIB") == 1
    assert at_a(workspace, path)[["wind_u", "wind_v"]].to_numpy().tolist() == [[3, -4]]


def test_what_is_aloft_or_has_no_positions_is_named_and_left_out(workspace):
    unused = [
        message(250, typeOfLevel="isobaricInhPa", level=850, shortName="t"),
        message(0.5, typeOfLevel="isobaricInhPa", level=850, shortName="tcc"),
        message(None, "sh_sfc_grib1", shortName="sp"),
    ]
    with pytest.raises(Pm25Error, match="it has: tcc, t, sp"):
        at_a(workspace, write(workspace, *unused))
    table = at_a(workspace, write(workspace, *unused, message(280, shortName="2t", marsClass="ea")))
    assert list(table) == ["station", "time", "temperature"]


def ncep(value, category, number, first, last=None, process=1):
    """A field at the surface, coded as GFS's are. With `last` it is a sum, or for process 0 a mean."""
    keys = {"centre": 7, "localTablesVersion": 1}
    if last is not None:
        keys |= {"productDefinitionTemplateNumber": 8, "typeOfStatisticalProcessing": process}
    keys |= {"parameterCategory": category, "parameterNumber": number, "typeOfFirstFixedSurface": 1}
    return message(value, SECOND, **keys, stepRange=str(first) if last is None else f"{first}-{last}")


@pytest.mark.parametrize("step", [1, 3, 6])
@pytest.mark.parametrize("with_totals", [False, True])
def test_rain_that_restarts_every_six_hours_is_counted_once(workspace, step, with_totals):
    rain, messages = np.random.default_rng(step).integers(0, 9, 24 // step).repeat(step), []
    for last in range(step, 25, step):
        firsts = [(last - 1) // 6 * 6, 0][: 1 + with_totals]
        messages += [ncep(rain[first:last].sum(), 1, 8, first, last) for first in firsts]
    found = at_a(workspace, write(workspace, *reversed(messages) if step == 3 else messages))["precipitation"]
    np.testing.assert_allclose(found, rain[step - 1 :], atol=1e-3)


def test_radiation_averaged_since_a_restart_becomes_each_hours_own(workspace):
    sun = np.array([0, 0, 50, 200, 400, 600, 700, 650, 500, 300, 80, 0])
    periods = [((last - 1) // 6 * 6, last) for last in range(1, 13)]
    path = write(workspace, *(ncep(sun[slice(*period)].mean(), 4, 192, *period, 0) for period in periods))
    np.testing.assert_allclose(at_a(workspace, path)["radiation"], sun, atol=0.01)


def test_gfs_gives_its_boundary_layer_and_its_cloud_of_the_moment(workspace):
    messages = [[ncep(800, 3, 196, s), ncep(50, 6, 1, s), ncep(20, 6, 1, 0, s, 0)] for s in (1, 2)]
    run = at_a(workspace, write(workspace, *messages[0], *messages[1]))
    assert run[["boundary_layer_height", "cloud_cover"]].to_numpy().tolist() == [[800, 50]] * 2
