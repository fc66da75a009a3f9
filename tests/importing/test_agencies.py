"""Made-up values in the layouts that agencies and weather archives publish."""

import pytest

LAYOUTS = {
    "UK-AIR": """Data supplied by UK-AIR on 1/8/2023
All Data GMT hour ending
,,Mill Lane
Date,time,"PM<sub>2.5</sub> particulate matter (Hourly measured)",status,unit

13-07-2023,23:00,7,R,ugm-3
13-07-2023,24:00,8,R,ugm-3
""",
    "India's CPCB": """Station,Mill Lane

From Date,To Date,PM2.5 (ug/m3)
13-07-2023 23:00,14-07-2023 00:00,7
14-07-2023 00:00,14-07-2023 01:00,8
14-07-2023 01:00,14-07-2023 02:00,None
""",
    "US embassies": """Site,Parameter,Date (LT),Hour,NowCast Conc.,AQI,Raw Conc.,Conc. Unit,QC Name
Mill Lane,PM2.5 - Principal,2023-07-14 12:00 AM,00,5,21,7,UG/M3,Valid
Mill Lane,PM2.5 - Principal,2023-07-14 01:00 AM,01,6,25,8,UG/M3,Valid
Mill Lane,PM2.5 - Principal,2023-07-14 02:00 AM,02,6,25,985,UG/M3,Invalid
""",
    "US EPA": """Site Num,Latitude,Longitude,Parameter Name,Date Local,Time Local,Date GMT,Time GMT,\
Sample Measurement,Units of Measure
1103,51.5,-0.2,PM2.5 - Local Conditions,2023-07-13,17:00,2023-07-13,22:00,7,Micrograms/cubic meter (LC)
1103,51.5,-0.2,PM2.5 - Local Conditions,2023-07-13,18:00,2023-07-13,23:00,8,Micrograms/cubic meter (LC)
4004,51.52,-0.2,PM2.5 - Local Conditions,2023-07-13,18:00,2023-07-13,23:00,30,Micrograms/cubic meter (LC)
""",
    "openair": """site,code,date,pm2.5,air_temp
Mill Lane,ML1,2023-07-13 22:00:00,7,NA
Mill Lane,ML1,2023-07-13 23:00:00,8,NA
""",
    "EEA": """Station,AirPollutant,Concentration,UnitOfMeasurement,DatetimeBegin,DatetimeEnd,Validity
Mill Lane,PM2.5,7,µg/m3,2023-07-13 23:00:00 +01:00,2023-07-14 00:00:00 +01:00,1
Mill Lane,PM2.5,8,µg/m3,2023-07-14 00:00:00 +01:00,2023-07-14 01:00:00 +01:00,2
Mill Lane,PM2.5,0,µg/m3,2023-07-14 01:00:00 +01:00,2023-07-14 02:00:00 +01:00,-1
""",
}


@pytest.fixture
def desk(desk_in):
    return desk_in("Europe/London", "Mill Lane", "Mill Hill")


@pytest.mark.parametrize("agency", LAYOUTS)
def test_a_published_layout_needs_no_option(desk, agency):
    assert desk.load(LAYOUTS[agency]) == {
        ("Mill Lane", "2023-07-14 00:00 summer", "pm25"): 7,
        ("Mill Lane", "2023-07-14 01:00 summer", "pm25"): 8,
    }


def test_rows_marked_invalid_are_counted_and_a_file_of_nothing_else_is_refused(desk):
    text = LAYOUTS["US embassies"]
    assert "marks every row invalid" in desk.refusal(text.replace("Valid", "invalid"))
    desk.load(text)
    assert "line 4: left out 1 row(s)" in next(iter(desk.report.notes))


def test_one_of_several_status_columns_does_not_reject_its_whole_row(desk):
    found = desk.load("site,time,pm25,status,no2,status\nMill Lane,2023-01-14 01:00,7,valid,,invalid\n")
    assert list(found.values()) == [7]


def test_a_pollutant_given_by_its_code_is_named_and_can_be_mapped(desk):
    text = LAYOUTS["EEA"].replace("PM2.5", "6001")
    assert 'only "6001"' in desk.refusal(text)
    assert list(desk.load(text, columns={"pm25": "6001"}).values()) == [7, 8]


def test_sites_without_names_are_told_apart_by_position_even_with_a_stated_station(desk):
    rows = [f"{latitude},-0.2,2023-01-14 01:00,{n}" for n, latitude in enumerate((51.501, 51.6, 55), 1)]
    found = desk.load("\n".join(["lat,lon,time,pm25", *rows]), station="Mill Lane")
    assert {station: value for (station, *_), value in found.items()} == {"Mill Lane": 1, "Mill Hill": 2}
    assert list(desk.report.unknown_stations) == ["55 -0.2"]


def test_one_site_whose_position_wanders_or_is_blank_is_the_stated_station(desk):
    rows = [f"{place},2023-01-14 0{n}:00,{n}" for n, place in enumerate(("50.001,0", "50.002,0", ","), 1)]
    assert list(desk.load("\n".join(["lat,lon,time,pm25", *rows]), station="Mill Hill").values()) == [1, 2, 3]


@pytest.mark.parametrize("header", ["dt,site,lat,lon,temp", "timestamp,site,lat,lon,P2"])
def test_a_series_that_is_not_understood_does_not_pass_for_a_station_list(desk, header):
    rows = [f"2023-01-14 {hour:02}:00,Elsewhere,51.5,-0.2,7" for hour in range(24)]
    assert "--column" in desk.refusal("\n".join([header, *rows]))
    assert len(desk.workspace.stations.network()) == 2


def test_the_china_meteorological_administration_gives_utc(desk_in):
    desk = desk_in("Asia/Shanghai", "54511")
    header = "Station_Id_C,Year,Mon,Day,Hour,PRS_Sea,PRE_1h,WIN_D_Avg_2mi,WIN_S_Avg_2mi"
    found = desk.load(f"{header}\n54511,2023,7,14,0,1004,0.5,90,2\n54511,2023,7,14,1,1004,0,999017,0\n")
    assert [found["54511", "2023-07-14 08:00", name] for name in ("precipitation", "wind_u")] == [0.5, -2]
    assert found["54511", "2023-07-14 09:00", "wind_u"] == 0


@pytest.mark.parametrize(("units", "speed"), [({}, 2), ({"wind_speed": "m/s"}, 7.2)])
def test_meteostat_gives_its_wind_in_kilometres_an_hour(desk, units, speed):
    found = desk.load("time,wspd,wpgt\n2023-01-14 01:00:00,7.2,15\n", station="Mill Lane", units=units)
    assert list(found.values()) == [speed]


@pytest.mark.parametrize(
    ("zone", "stamp"),
    [
        ("0,GMT,GMT", "14T01:00"),
        ("7200,Europe/Berlin,CEST", "14T03:00"),
        ("-12600,America/St_Johns,NST", "13T21:30"),
    ],
)
@pytest.mark.parametrize("more", [False, True])
def test_open_meteos_csv_is_read_below_its_sites_details_and_at_their_offset(desk, zone, stamp, more):
    lines = [
        "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation",
        f"51.5,-0.2,NaN,{zone}",
        "",
        "time,wind_speed_10m (km/h)" + ",rain (mm)" * more,
        f"2023-01-{stamp},7.2" + ",0" * more,
    ]
    assert (
        desk.load("\n".join(lines), station="Mill Lane")["Mill Lane", "2023-01-14 01:00", "wind_speed"] == 2
    )


@pytest.mark.parametrize(
    ("values", "stamp"), [("298.15,100000,0.001,360000", "01:00 summer"), ("25,1000,1,100", "00:00 summer")]
)
def test_era5s_csv_is_in_utc_and_its_own_units_unless_it_was_converted(desk, values, stamp):
    text = f"valid_time,t2m,sp,tp,ssrd,latitude,longitude\n2023-07-14 00:00:00,{values},51.5,-0.25\n"
    found = desk.load(text, station="Mill Lane")
    assert {key[1] for key in found} == {f"2023-07-14 {stamp}"}
    assert list(found.values()) == [25, 1000, 1, 100]


def test_a_monitors_status_marks_are_named_together_and_can_reject_their_values(desk):
    cells = enumerate(["7", "80(RM)", "81.5(RM)", "9 #"], 1)
    text = "\n".join(
        ["站点名称,时间,细颗粒物(PM2.5)", *(f"Mill Lane,2023-01-14 0{n}:00,{v}" for n, v in cells)]
    )
    assert '--missing "(RM)" --missing "#"' in desk.refusal(text)
    assert desk.load(text, missing=("(RM)", "#")) == {("Mill Lane", "2023-01-14 01:00", "pm25"): 7}


def test_an_offset_that_a_spreadsheet_has_mangled_is_not_guessed(desk):
    text = "latitude;utc_offset_seconds\n51,5;7.200\n\ntime;temperature_2m\n2023-01-14T01:00;5\n"
    assert 'air.csv: "7.200" is not an offset' in desk.refusal(text, station="Mill Lane")
    assert list(desk.load(text, station="Mill Lane", timezone="+02:00").values()) == [5]


def test_a_station_named_like_a_clock_does_not_become_its_lists_header(desk):
    path = desk.write("id,acronym,lat,lon\nMill Hill,HR,51.6,-0.2\nMoor,MO,52,-1\n", "sites.csv")
    assert not desk.run(path).failures
    assert desk.workspace.stations.network().find("Moor")
