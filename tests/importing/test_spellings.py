"""One table gives one result, however it was saved."""

import io
from datetime import date, datetime, time

import openpyxl
import pandas as pd
import pytest

ROWS = [("1001A", datetime(2022, 3, 4, 1), 12.5, 1200), ("1002A", datetime(2022, 3, 14, 13), -3, 900.5)]
EXPECTED = {
    ("1001A", "2022-03-04 01:00", "pm25"): 12.5,
    ("1001A", "2022-03-04 01:00", "co"): 1200,
    ("1002A", "2022-03-14 13:00", "pm25"): -3,
    ("1002A", "2022-03-14 13:00", "co"): 900.5,
}
HEADER = "station,time,pm25,co\n"
BODY = "1001A,2022-03-04 01:00,12.5,1200\n1002A,2022-03-14 13:00,-3,900.5\n"
CLEAN = HEADER + BODY
CHINESE = "站点,时间,细颗粒物,一氧化碳\n" + BODY.replace("1001A", "万寿西宫").replace(
    "1002A", "定陵（对照点）"
)
SEMICOLONS = CLEAN.replace(",", ";")
SAVED = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "GB18030": CHINESE.encode("gb18030"),
    "cp1252": CLEAN.replace("pm25", "PM2.5 (µg/m³)").encode("cp1252"),
    "decimal commas": SEMICOLONS.replace(".5", ",5"),
    "thousands points": SEMICOLONS.replace(".5", ",5").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "thousands spaces": CLEAN.replace("1200", "1\u00a0200"),
    "other signs and digits": CLEAN.replace("-3", "−3").replace("12.5", "１２.５"),
    "padding and case": CLEAN.replace(",", " , ").replace("1001A", "1001a").replace("pm25", "PM2_5"),
    "titles": "sep=,\nHourly PM2.5, March\nStation:,all\n\n" + CLEAN,
    "empty rows and columns": CLEAN.replace("\n", ",\n\n,,,,\n   \n"),
    "units below the header": HEADER
    + ",,µg/m³,mg/m³\n"
    + BODY.replace("1200", "1.2").replace("900.5", ".9005"),
    "totals and remarks": CLEAN + "Total,,9.5,2100.5\nSource: our own network",
    "header repeated": CLEAN + CLEAN,
    "numbered rows": "id,site,time,pm25,co\n" + BODY.replace("1001A", "1,1001A").replace("1002A", "2,1002A"),
    "long": "site,datetime,parameter,unit,value\n1001A,2022-03-04 01:00,PM2.5,µg/m³,12.5\n"
    "1001A,2022-03-04 01:00,co,mg/m3,1.2\n1002A,2022-03-14 13:00,pm25,,-3\n"
    "1002A,2022-03-14 13:00,CO,ug/m3,900.5\n1002A,2022-03-14 13:00,PM2.5_24h,ug/m3,7\n",
    "wide with a type": "time,pollutant,Wanshouxigong,1002A\n2022-03-04 01:00,PM2.5,12.5,\n"
    "2022-03-04 01:00,CO,1200,\n2022-03-14 13:00,PM2.5,,-3\n2022-03-14 13:00,CO,,900.5\n",
    "wide by station and variable": "time,1001A_pm25,1001A_co,PM2.5 Dingling,CO (1002A)\n"
    "2022-03-04 01:00,12.5,1200,,\n2022-03-14 13:00,NA,—,-3,900.5\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_gives_the_same_values_however_it_was_saved(desk, way):
    assert desk.load(SAVED[way]) == EXPECTED


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("time", "2022-03-03T17:00:00Z", "2022-03-14T06:00:00.000+01:00"),
        ("Time (UTC)", "2022-03-03 17:00", "2022-03-14 05:00"),
        ("time", "2022-03-04 01:00:03", "2022-03-14 12:59:59"),
        ("time", "2022/3/4 1:00", "2022/3/14 13:00"),
        ("time", "04/03/2022 01:00", "14/03/2022 13:00"),
        ("time", "3/4/22 1:00 AM", "3/14/22 1:00 PM"),
        ("time", "04.03.2022 01.00", "14.03.2022 13.00"),
        ("time", "4-Mar-22 01:00", '"March 14, 2022 1pm"'),
        ("time", "2022年3月4日 1时", "2022年03月14日13:00"),
        ("time", "2022030401", "202203141300"),
        ("time", "44624.04167", "44634.541666666664"),
        ("time", "1646326800", "1647234000000"),
        ("date,hour", "20220304,1", "20220314,13.0"),
        ("Date,Time", "2022-03-04 00:00:00,01:00:00", "2022-03-14 00:00:00,1300"),
        ("date,hour", "2022-03-04,00:00-01:00", "2022-03-14,12-13"),
        ("date,start,end", "2022-03-04,00:00,01:00", "2022-03-14,12:00,13:00"),
        ("Start,End", "2022-03-04 00:00,2022-03-04 01:00", "2022-03-14 12:00,2022-03-14 13:00"),
        ("year,month,day,hour", "2022,3,4,1", "2022,Mar,14,13"),
    ],
)
def test_times_are_read_in_any_spelling(desk, header, first, second):
    text = CLEAN.replace("time", header).replace("2022-03-04 01:00", first, 1)
    assert desk.load(text.replace("1002A,2022-03-14 13:00", f"1002A,{second}")) == EXPECTED


def workbook(merged=(), **tabs):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for title, rows in tabs.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(content)
    return content.getvalue()


def test_a_workbook_with_a_title_and_a_sheet_of_notes(desk):
    rows = [["March"], [], ["Station", "Time", "PM2.5", "CO"], *ROWS]
    assert desk.load(workbook(Notes=[["Checked by", "QA"]], Data=rows), "air.xlsx") == EXPECTED


def test_a_workbook_with_a_tab_for_each_station(desk):
    tabs = {
        name: [["date", "time", "pm25", "co"], [stamp.date(), time(stamp.hour), *values]]
        for name, stamp, *values in ROWS
    }
    assert desk.load(workbook(**tabs), "air.xlsx") == EXPECTED


def test_a_merged_cell_counts_for_each_of_its_rows(desk):
    rows = [["station", "date", "hour", "pm25"], ["1001A", date(2022, 3, 4), 23, 5], [None, None, 24, 6]]
    assert (
        desk.load(workbook(["A2:A3", "B2:B3"], Data=rows), "air.xlsx")["1001A", "2022-03-05 00:00", "pm25"]
        == 6
    )


def test_a_number_in_a_workbook_is_not_read_by_the_decimal_mark_of_its_texts(desk):
    rows = [["date", "hour", "pm25"], [date(2022, 3, 4), 1, 12.345], [date(2022, 3, 4), 2, "7,5"]]
    assert list(desk.load(workbook(Dongsi=rows), "air.xlsx").values()) == [12.345, 7.5]


@pytest.mark.parametrize("zone", [None, "Asia/Shanghai"])
def test_parquet_with_the_time_as_its_index(desk, zone):
    table = pd.DataFrame(ROWS, columns=["station", "time", "pm25", "co"]).astype({"station": "category"})
    content = table.set_index("time").tz_localize(zone).rename_axis(None).to_parquet()
    assert desk.load(content, "air.parquet") == EXPECTED


def test_flags_map_columns_that_no_one_could_guess(desk):
    text = "Where,When,Fine,Monoxide,pm25\n" + BODY.replace("\n", ",1\n")
    columns = {"station": "where", "time": "When", "PM2.5": "Fine", "co": "Monoxide"}
    assert desk.load(text, columns=columns) == EXPECTED
    assert list(desk.report.unused_columns) == ["pm25"]


def test_a_wide_table_needs_its_variable_named_somewhere(desk):
    wide = "time,1001A,Elsewhere\n2022-03-04 01:00,12.5,3\n"
    assert "--variable" in desk.refusal(wide, "data.csv")
    desk.load(wide, "data.csv", variable="no2")
    desk.load(wide, "PM2.5_2022.csv")
    found = desk.load("CO (mg/m³)\n" + wide, "data.csv")
    assert {key[2]: value for key, value in found.items()} == {"no2": 12.5, "pm25": 12.5, "co": 12500}


def test_a_table_with_a_column_for_each_hour(desk):
    hours = range(1, 25)
    text = f"site,date,pollutant,{','.join(f'H{h:02}' for h in hours)}\n"
    found = desk.load(text + f"1001A,2022-03-04,PM2.5,{','.join(map(str, hours))}\n")
    assert found["1001A", "2022-03-04 01:00", "pm25"] == 1
    assert found["1001A", "2022-03-05 00:00", "pm25"] == 24


def test_ids_stay_text_and_survive_a_spreadsheet(desk_in):
    desk = desk_in("UTC", "007", "08", "8", "=A1", "NA")
    names = ["007", "7.0", "08", "8", "'=A1", "NA"]
    text = "station,time,pm25\n" + "".join(f"{name},2022-03-04 0{n}:00,5\n" for n, name in enumerate(names))
    assert [key[0] for key in desk.load(text)] == ["007", "007", "08", "8", "=A1", "NA"]


def test_the_station_of_a_file_that_names_none(desk):
    text = "time,pm25\n2022-03-04 01:00,5\n"
    assert "--station" in desk.refusal(text)
    desk.load(text, station="Dongsi")
    assert [key[0] for key in desk.load(text, "export_1001A_2022.csv")] == ["1001A", "1003A"]
