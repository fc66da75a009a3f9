import h5py
import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.stations import Network, Station
from pm25cli.features.interpolation import inverse_distance_weights, weighted_to_stations
from pm25cli.operations.gridded import extract_kept, grid_batches, is_grid
from pm25cli.sources import grids
from pm25cli.store.workspace import Workspace

LATITUDE, LONGITUDE = [40.25, 40.0, 39.75], [116.0, 116.25, 116.5, 116.75]
HOURS = pd.date_range("2022-09-01", periods=72, freq="h")
CELL = np.arange(12.0).reshape(3, 4)
"""Station a is on cell 5."""


@pytest.fixture
def read(workspace, tmp_path):
    def read(dataset, encoding=None, **options):
        """The one batch of this data set, for station a."""
        dataset.to_netcdf(tmp_path / "grid.nc", encoding=encoding)
        (batch,) = grid_batches(workspace, tmp_path / "grid.nc", "import", **options)
        return batch.kind, batch.table[batch.table["station"] == "a"]

    return read


def grid(name, series, units, axis="time", stamps=HOURS, cells=0 * CELL, **coords):
    values = np.array(series, float)[:, None, None] + cells
    axes = {axis: stamps[: len(values)], "latitude": LATITUDE, "longitude": LONGITUDE}
    return xr.Dataset({name: (list(axes), values, {"units": units} if units else {})}, axes | coords)


def test_weights_fall_with_the_square_of_distance_and_pass_over_gaps():
    indices, weights = inverse_distance_weights(np.array([[0, 0.0]]), np.array([[0, 0.2], [0, -0.1]]))
    assert indices.tolist() == [[1, 0]]
    np.testing.assert_allclose(weights, [[0.8, 0.2]], rtol=1e-5)
    values = np.array([[10, 20], [10, np.nan], [np.nan, np.nan]])
    np.testing.assert_allclose(
        weighted_to_stations(values, indices, weights)[:, 0], [18, 10, np.nan], rtol=1e-5
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.permutations(["time", "latitude", "longitude"]),
    st.tuples(*[st.integers(1, 3)] * 3),
    st.integers(1, 40),
    st.booleans(),
)
def test_a_field_reads_the_same_in_any_order_chunks_and_blocks(
    tmp_path_factory, order, chunks, block, zipped
):
    dataset = grid("t2m", [100, 200, 300, 400], "K", cells=CELL).transpose(*order)
    path = tmp_path_factory.mktemp("grid") / "grid.nc"
    dataset.to_netcdf(path, encoding={"t2m": {"chunksizes": chunks, "zlib": zipped}})
    with xr.open_dataset(path) as opened, pytest.MonkeyPatch.context() as patch:
        patch.setattr(grids, "BLOCK_VALUES", block)
        (field,) = grids.fields_in(opened)
        places = np.array([0, 3, 7, 11])
        cells = [4 * LATITUDE.index(y) + LONGITUDE.index(x) for y, x in field.positions[places]]
        assert field.read(places).tolist() == [
            [base + cell for cell in cells] for base in (100, 200, 300, 400)
        ]


def test_a_station_outside_the_grid_gets_nothing_and_a_new_one_gets_the_kept_copy(workspace, tmp_path):
    grid("t2m", [283.15], "K", cells=CELL).to_netcdf(tmp_path / "era5.dat")
    assert is_grid(tmp_path / "era5.dat") and not is_grid(workspace.root / "pm25.toml")
    (batch,) = grid_batches(workspace, tmp_path / "era5.dat", "mine")
    np.testing.assert_allclose(batch.table["temperature"], [15, np.nan], atol=1e-3)
    (tmp_path / "era5.dat").unlink()
    assert extract_kept(workspace, Network([Station("b", 39.75, 116.75)])).added == 1
    assert workspace.series.read()["mine"]["temperature"].item() == pytest.approx(21, abs=1e-3)


def test_longitudes_to_360_reach_stations_west_of_greenwich(tmp_path):
    workspace = Workspace.create(tmp_path / "w", Network([Station("a", 40, -0.5)]), "UTC")
    dataset = grid("sp", [100000], "Pa", cells=100 * CELL).assign_coords(longitude=[0, 359.25, 359.5, 359.75])
    dataset.to_netcdf(tmp_path / "grid.nc")
    assert grid_batches(workspace, tmp_path / "grid.nc", "x")[0].table["pressure"].item() == pytest.approx(
        1006
    )


def test_where_both_versions_are_filled_the_final_one_wins(read):
    versions = [grid("t2m", values, "K") for values in ([290, 290], [280, np.nan])]
    _, table = read(xr.concat(versions, xr.DataArray([5, 1], dims="expver")))
    np.testing.assert_allclose(table["temperature"], [6.85, 16.85], atol=1e-3)


def test_sums_that_run_all_day_become_hours_and_hourly_sums_stay(read):
    rain = np.resize([0, 2, 0, 1, 0], 72) / 1000
    running = pd.Series(rain).groupby((HOURS - pd.Timedelta(hours=1)).date).cumsum()
    for series in (rain, running):
        np.testing.assert_allclose(
            read(grid("tp", series, "m"))[1]["precipitation"][1:], 1000 * rain[1:], atol=1e-4
        )


def test_a_forecast_becomes_an_hourly_run_issued_after_the_delay(read):
    steps = {"axis": "step", "stamps": pd.to_timedelta([0, 3, 9], "h"), "time": HOURS[0]}
    fields = [
        grid("t2m", [273.15, 276.15, 288.15], "K", **steps),
        grid("tp", [0, 0.003, 0.015], "m", **steps),
    ]
    fields.append(grid("ssrd", [0, 3 * 3600 * 100, 3 * 3600 * 100], "J m**-2", **steps))
    kind, run = read(xr.merge(fields, compat="equals"))
    assert (kind, set(run["issue_time"])) == ("runs", {pd.Timestamp("2022-09-01T08:00Z")})
    assert list(run["valid_time"]) == list(HOURS[:10].tz_localize("UTC"))
    np.testing.assert_allclose(run["temperature"], [0, 1, 2, 3, 5, 7, 9, 11, 13, 15], atol=1e-3)
    np.testing.assert_allclose(run["precipitation"][1:], [1] * 3 + [2] * 6, atol=1e-4)
    np.testing.assert_allclose(run["radiation"][1:], [100] * 3 + [0] * 6, atol=1e-3)
    assert set(read(fields[0], run_delay_hours=0)[1]["issue_time"]) == {HOURS[0].tz_localize("UTC")}


def test_hours_still_to_come_need_an_issue_time(read):
    dataset = grid("t2m", [280, 281], "K", stamps=pd.date_range("2150-01-01", periods=2, freq="h"))
    with pytest.raises(Pm25Error, match="--issue-time"):
        read(dataset)
    issued = pd.Timestamp("2149-12-31T20:00Z")
    kind, run = read(dataset, issue_time=issued)
    assert (kind, list(run["issue_time"])) == ("runs", [issued] * 2)


@pytest.mark.parametrize("name", ["U10M", "10m_u_component_of_wind"])
def test_a_wind_is_read_under_nasas_name_and_era5s_long_one(read, name):
    assert set(read(grid(name, np.full(len(HOURS), 3), "m s**-1"))[1]["wind_u"].round(3)) == {3}


def test_a_unit_is_never_guessed(read):
    for units in ("", "furlongs"):
        with pytest.raises(Pm25Error, match="--unit temperature="):
            read(grid("t2m", [280], units))
    assert read(grid("t2m", [283.15], ""), units={"temperature": "K"})[1][
        "temperature"
    ].item() == pytest.approx(10)


def test_series_at_stations_are_matched_by_name(read):
    values = {"pm25": (("station", "time"), [[1.0, 2], [30, 40]], {"units": "ug m-3"})}
    values["temperature"] = (("station", "time"), [[1.0, 2], [3, 4]], {"units": "degree_Celsius"})
    kind, table = read(xr.Dataset(values, {"station": ["other", "A"], "time": HOURS[:2]}))
    assert (kind, table[["pm25", "temperature"]].to_numpy().tolist()) == ("hourly", [[30, 3], [40, 4]])


@pytest.mark.parametrize("layout", ["NETCDF4", "NETCDF3_64BIT"])
def test_a_cut_file_is_refused(workspace, tmp_path, layout):
    path = tmp_path / "cut.nc"
    grid("t2m", [280] * 72, "K").to_netcdf(path, format=layout)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(Pm25Error, match="cut short or damaged"):
        grid_batches(workspace, path, "import")
    assert not workspace.downloads.exists()


def test_a_damaged_chunk_is_refused(workspace, tmp_path):
    path, noise = tmp_path / "damaged.nc", np.random.default_rng(0).uniform(270, 290, 2000)
    hours = pd.date_range("2022-01-01", periods=len(noise), freq="h")
    grid("t2m", noise, "K", stamps=hours, cells=CELL / 7).to_netcdf(path, encoding={"t2m": {"zlib": True}})
    with h5py.File(path) as file:
        start = file["t2m"].id.get_chunk_info(0).byte_offset
    with path.open("r+b") as file:
        file.seek(start + 500)
        file.write(bytes(50))
    with pytest.raises(Pm25Error, match="cut short or damaged"):
        grid_batches(workspace, path, "import")


def test_a_geotiff_gives_its_year_the_pixel_under_each_station(workspace, tmp_path):
    path, place = tmp_path / "image.tif", rasterio.Affine(0.25, 0, 115.875, 0, -0.25, 40.375)
    with rasterio.open(path, "w", "GTiff", 4, 3, 1, "EPSG:4326", place, "int16") as image:
        image.write((500 * CELL).astype(np.int16), 1)
    with pytest.raises(Pm25Error, match="--year"):
        grid_batches(workspace, path, "import")
    path = path.rename(tmp_path / "NDVI_2021.tif")
    with pytest.raises(Pm25Error, match=r"ndvi=0\.0001"):
        grid_batches(workspace, path, "import")
    (batch,) = grid_batches(workspace, path, "import", units={"ndvi": "0.0001"})
    assert (batch.kind, set(batch.table["time"])) == ("yearly", {pd.Timestamp("2022-01-01T00:00Z")})
    np.testing.assert_allclose(batch.table["ndvi"], [0.25, np.nan])


@pytest.mark.parametrize(
    ("file", "short", "name", "scale", "offset"),
    [
        ("new_cds_instant.nc", "t2m", "temperature", 1, -273.15),
        ("new_cds_accum_tp.nc", "tp", "precipitation", 1000, 0),
        ("t2m_mixed_expver.grib", "t2m", "temperature", 1, -273.15),
    ],
)
def test_real_downloads_give_their_own_cell(real_data, tmp_path, file, short, name, scale, offset):
    path = real_data / "service-samples/era5" / file
    if "grib" in file:  # Its first hours are final and its last provisional. The thousands between are slow.
        messages = path.read_bytes().split(b"GRIB")[1:]
        path = tmp_path / file
        path.write_bytes(b"GRIB".join([b"", *messages[:24], *messages[-24:]]))
    with xr.open_dataset(path, backend_kwargs={"indexpath": ""} if "grib" in file else {}) as dataset:
        cell = dataset[short].isel(latitude=1, longitude=3).load()
    network = Network([Station("a", float(cell.latitude), float(cell.longitude))])
    (batch,) = grid_batches(Workspace.create(tmp_path / "w", network, "UTC"), path, "import", keep=False)
    np.testing.assert_allclose(batch.table[name], cell * scale + offset, atol=1e-3)


def test_a_real_old_file_with_two_versions_has_one_value_an_hour(real_data):
    with xr.open_dataset(real_data / "service-samples/era5/legacy_packed_expver.nc") as dataset:
        (field,) = grids.fields_in(dataset.rename(u100="u10"))
        expected = dataset["u100"].isel(latitude=0, longitude=0).max("expver")
        np.testing.assert_allclose(field.read(np.array([0]))[:, 0], expected, rtol=1e-6)
        assert grids.is_provisional(dataset)
