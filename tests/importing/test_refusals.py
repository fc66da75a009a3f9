"""What cannot be read for certain is refused with its line and the remedy, and none of it is stored."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pm25cli.domain.errors import Pm25Error, UsageError
from pm25cli.domain.presets import CHINA_ZONE, PRESETS
from pm25cli.domain.time import Clock
from pm25cli.sources.table_files import read_table_file
from pm25cli.sources.tables.options import DEFAULTS, Setting

GOOD = "station,time,pm25\n1001A,2022-03-04 01:00,5\n"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (GOOD + "\n1001A,2022-03-04 02:00,lots\n", ["line 4", '"lots"', "--missing"]),
        (GOOD + "1001A,2022-02-30 02:00,5\n", ["line 3", '"2022-02-30 02:00" is not a time']),
        (GOOD + "1001A,2022-03-04 25:00,5\n", ["line 3", "is not a time"]),
        (GOOD + "1001A,,5\n", ["line 3", "no time"]),
        (GOOD + ",2022-03-04 02:00,5\n", ["line 3", "no station"]),
        (GOOD + "1001A,2022-03-04 02:00,5,5\n", ["line 3", "4 cells"]),
        (GOOD + "1001A,2022-03-04 0", ["line 3", "cut"]),
        (GOOD + '1001A,2022-03-04 02:00,"5\n1001A,2022-03-04 03:00,5\n', ["line 3", "quotation mark"]),
        ("station;time;co\n1001A;2022-03-04 01:00;1,200\n", ["line 2", "1.2 or 1200", "--decimal"]),
        ("station,time,pm25\n1001A,03/04/2022 01:00,5\n", ["line 2", "3 April or 4 March", "%d/%m/%Y"]),
        ("station,date,pm25\n1001A,2022-03-04,5\n", ["no hours", "--column hour="]),
        ("station,time,pm25,PM2.5\n1001A,2022-03-04 01:00,5,6\n", ["two columns"]),
        ("station,time,PM2.5 (AQI)\n1001A,2022-03-04 01:00,5\n", ["--column pm25="]),
        ("station,pm25\n1001A,5\n", ["--column time="]),
        (GOOD.replace("1001A", "Leeds"), ["Leeds", "pm25 stations add"]),
        ("station,issue_time,valid_time,lead,pm25\n1001A,2022-03-04,2022-03-05,24,5\n", ["forecast"]),
        ("station,valid_time,pm25,q10,q90\n1001A,2022-03-04 01:00,5,1,9\n", ["forecast"]),
        ("1001A,2022-03-04 01:00,5\n", ["--column time="]),
        ("station,time,pm25\n", ["no rows"]),
        ("", ["empty"]),
        ("<!DOCTYPE html><html>time,pm25</html>", ["HTML"]),
        (b"PAR1 and then nothing", ["Parquet"]),
        (b"PK\x03\x04 and then nothing", ["damaged"]),
        (b"\x1f\x8b and then nothing", ["damaged"]),
        (b"\xd0\xcf\x11\xe0 and then nothing", ["workbook"]),
        (bytes(range(256)), ["not a table"]),
    ],
)
def test_a_bad_file_is_named_with_its_cause(desk, content, words):
    message = desk.refusal(content)
    assert all(word in message for word in ["air.csv", *words]), message


def test_the_flags_that_refusals_name_resolve_them(desk):
    text = "station;time;co;pm25\n1001A;03/04/2022 01:00;1,200;<2\n"
    found = desk.load(text, date_format="%d/%m/%Y", decimal=".", missing=("<2",))
    assert found == {("1001A", "2022-04-03 01:00", "co"): 1200}


@pytest.mark.parametrize(
    "options",
    [
        {"units": {"co": "furlongs"}},
        {"units": {"colour": "mg/m3"}},
        {"columns": {"tiem": "When"}},
        {"timezone": "Asia/Peking"},
        {"encoding": "klingon"},
        {"position": (116.6, 40.1)},
        {"source": "../elsewhere"},
    ],
)
def test_a_senseless_option_stops_the_import_before_any_file(desk, options):
    with pytest.raises(UsageError):
        desk.run(desk.write(GOOD), **options)
    assert desk.values() == {}


HEADINGS = (
    "station id city time date hour year month day minute start issue_time run_time valid_time lead pm25 "
    "co temp ws wd ndvi type value unit lat lon 1001A 1002A_pm25 temperature_2m_previous_day1 pm25_flag"
)
CELLS = [
    *(
        "",
        "1001A",
        "1002A",
        "2022-03-04",
        "2022-03-04 01:30",
        "2022-03-04T02:00Z",
        "13/03/2022",
        "1:00",
        "2022",
    ),
    *(
        "3",
        "0",
        "40.1",
        "116.4",
        "-999",
        "1,5",
        "1e99",
        "99999999999999999999",
        "PM2.5",
        "ppb",
        "NW",
        "NA",
        '"',
    ),
]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.data())
def test_any_mixture_of_headings_and_cells_is_read_or_refused_but_never_crashes(data):
    start = data.draw(st.sampled_from([{}, {"station": "1001A", "time": "2022-03-04 01:00"}]))
    header = data.draw(st.lists(st.sampled_from(HEADINGS.split()), min_size=1, max_size=5))
    row = st.lists(st.sampled_from(CELLS), min_size=len(header), max_size=len(header))
    rows = [[*start, *header], *([*start.values(), *cells] for cells in data.draw(st.lists(row, max_size=3)))]
    content = "".join(";".join(cells) + "\n" for cells in rows).encode()
    try:
        sheets = read_table_file(
            content, "air.csv", Setting(PRESETS["beijing"], Clock(CHINA_ZONE), DEFAULTS, 8)
        )
    except Pm25Error as error:
        assert "air.csv" in str(error)
    else:
        for batch in sheets[0].batches:
            assert batch.table.filter(regex="station|time").notna().all(axis=None)
