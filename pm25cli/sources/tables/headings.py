"""What a column's heading says: a key or a variable, and perhaps its unit or time zone."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from pm25cli.domain.variables import POLLUTANTS, VARIABLES
from pm25cli.sources.tables.units import UNITS, WIND_DIRECTION, Unit, find_unit, plain
from pm25cli.sources.tables.zones import zone_in

# Within a line, the earlier spelling wins where a file has several.
_KEYS = {
    "station": "station_id station_code site_id site_code location_id code id 监测点编码 站点编码 站点编号 "
    "站点代码 站号 区站号 台站号 station_id_c station_id_d 编码 编号 "
    "station_no site_no site location monitor 站点 监测点 监测站 点位 测站",
    "name": "station_name site_name location_name position_name 监测点名称 站点名称 点位名称 站名 名称",
    "alias": "name_en english_name full_name aliases acronym",
    "city": "city_name area town 城市 城市名称",
    "latitude": "lat 纬度",
    "longitude": "lon long lng 经度",
    "background": "对照点 是否对照点",
    "city_mean": "",
    "time": "datetime timestamp time_point end_time time_end datetime_end datetime_to end date_and_time "
    "obs_time observation_time measurement_date 时间 监测时间 日期时间 观测时间 数据时间 __index_level_0__",
    "start_time": "time_start datetime_start datetime_begin datetime_from start 开始时间 "
    "from_date date_from start_date hour_beginning hour_start start_hour",
    "date": "datum 日期 监测日期",
    "year": "yr 年 年份",
    "month": "mon mo 月 月份",
    "day": "dy 日",
    "hour": "hr hour_ending 小时 时 时次 时刻",
    "minute": "分 分钟",
    "issue_time": "issued issued_at 发布时间",
    "run_start": "init_time run_time reference_time forecast_reference_time 起报时间",
    "valid_time": "forecast_time 预报时间",
    "lead": "lead_time lead_hours step 预报时效",
    "zone": "timezone 时区",
    "quantile": "q10 q50 q90",
    "flag": "",
    "variable": "parameter pollutant air_pollutant species parameter_name type 污染物 指标 项目",
    "value": "concentration conc raw_conc reading measurement sample_measurement 浓度 数值 监测值",
    "unit": "units conc_unit unit_of_measurement units_of_measure 单位",
}
_VARIABLES = {
    "pm25": "pm25_local_conditions 细颗粒物",
    "pm10": "可吸入颗粒物",
    "so2": "sulphur_dioxide sulfur_dioxide 二氧化硫",
    "no2": "nitrogen_dioxide 二氧化氮",
    "co": "carbon_monoxide 一氧化碳",
    "o3": "ozone 臭氧",
    "temperature": "temp air_temperature air_temp temperature_2m 2m_temperature t2m tem tavg tmean 气温 温度",
    "dew_point": "dewp dewpt dew_point_2m dew_point_temperature d2m td dpt dwpt 露点 露点温度",
    "relative_humidity": "rh humidity humi relative_humidity_2m rhum rhu 相对湿度 湿度",
    "cloud_cover": "total_cloud_cover tcc cloud 云量 总云量",
    "pressure": "surface_pressure station_pressure air_pressure pres press sp prs 气压 本站气压",
    "precipitation": "precip total_precipitation precipitation_sum prcp tp rain rainfall pre_1h "
    "降水量 降水 降雨量 雨量",
    "water_vapour": "water_vapor total_column_water_vapour tcwv",
    "wind_u": "u10 u_wind 10m_u_component_of_wind u",
    "wind_v": "v10 v_wind 10m_v_component_of_wind v",
    "wind_speed": "wind_speed_10m ws ws10 wspm wspd wdspd win_s_avg_2mi win_s_avg_10mi 风速",
    WIND_DIRECTION: "wind_direction_10m wind_dir wd wd10 wdir win_d_avg_2mi win_d_avg_10mi 风向",
    "boundary_layer_height": "blh pblh pbl_height 边界层高度",
    "radiation": "shortwave_radiation solar_radiation global_radiation ssrd ghi 太阳辐射 总辐射",
    "sunshine": "sunshine_duration sunshine_hours 日照时数 日照",
    "ndvi": "植被指数",
    "night_light": "night_lights nighttime_light ntl 夜间灯光",
}
ROLES = (*(key for key in _KEYS if key not in ("flag", "quantile", "zone")), *_VARIABLES)
MEASURED = (*VARIABLES, WIND_DIRECTION)
CLOCKS = ("time", "start_time", "date", "hour", "issue_time", "run_start", "valid_time")

_WORDS = {
    plain(word): (role, rank)
    for role, words in (_KEYS | _VARIABLES).items()
    for rank, word in enumerate([role if role != "flag" else "pm25_flag", *words.split()])
}
_WORDS |= {
    twice: (role, 50)
    for role in POLLUTANTS
    for word in map(plain, _VARIABLES[role].split())
    for twice in (word + role, role + word)
}
"""A name beside its formula, as in `Ozone (O3)`."""
_QUALIFIERS = re.compile(
    r"^(?:mean|avg|average|hourly|平均)"
    r"|(?:mean|avg|concentration|conc|value|浓度|principal|(?:particulatematter)?hourlymeasured)$"
)
_AFTER_A_CLOCK = re.compile(r"(?:utc|gmt)\d*|local(?:time)?|lt|lst|北京时间?|世界时|h|hours")
_DEGREES = {"n", "e", "deg", "degrees", "dd", "wgs84", "decimaldegrees"}


@dataclass(frozen=True)
class Heading:
    role: str
    rank: int = 0
    """Lower is surer."""
    unit: Unit | None = None
    zone: str | None = None


@lru_cache(maxsize=50_000)
def understand(text: str) -> Heading | None:
    """The meaning of a heading, if all of it is understood: `PM2.5_24h` is not PM2.5."""
    word = re.sub(r"^(utc|gmt|local)((?:date|time|hour).*)", r"\2\1", plain(re.sub("(?i)</?sub>", "", text)))
    if len(word) > 60 or text.rstrip().endswith((":", "：")):
        return None
    for cut in range(len(word), 0, -1):
        stem, rest = word[:cut], word[cut:]
        known = _WORDS.get(stem)
        if not known and (bare := _WORDS.get(_QUALIFIERS.sub("", stem))) and bare[0] in UNITS:
            known = (bare[0], bare[1] + 100)
        if not known or (rest and len(stem) == 1 and stem.isascii()):
            continue
        role, rank = known
        if not rest or (role in ("latitude", "longitude") and rest in _DEGREES):
            return Heading(role, rank)
        if role in UNITS and not rest.isdigit() and (unit := find_unit(role, rest)):
            return Heading(role, rank, unit)
        if role in (*CLOCKS, "lead") and _AFTER_A_CLOCK.fullmatch(rest):
            return Heading(role, rank, zone=zone_in(text))
    return None


def unit_in(variable: str, text: str) -> Unit | None:
    """The unit in brackets in a heading or a title."""
    units = (find_unit(variable, part) for part in re.findall(r"[(\[（]([^()\[\]（）]+)", text))
    return next(filter(None, units), None)


def interpret(names: Sequence[str], mapped: Mapping[str, str]) -> dict[int, Heading]:
    """The meaning of each column that has one. A role that the user mapped is taken from no other column."""
    chosen = {plain(name): role for role, name in mapped.items() if name}
    headings = {}
    for index, name in enumerate(names):
        found = understand(name)
        if chosen and (role := chosen.get(plain(name))):
            unit = found.unit if found and found.role == role else None
            unit = unit or (unit_in(role, name) if role in UNITS else None)
            headings[index] = Heading(role, -1, unit, zone_in(name))
        elif found and found.role not in mapped:
            headings[index] = found
    # Weather archives also write U for the humidity.
    has_v = any(heading.role == "wind_v" for heading in headings.values())
    return {i: h for i, h in headings.items() if has_v or h.rank < 0 or plain(names[i]) != "u"}


def columns_of(headings: Mapping[int, Heading], *roles: str) -> list[int]:
    """The columns with these roles, in the order of the roles and then the surest first."""
    found = [index for index, heading in headings.items() if heading.role in roles]
    return sorted(
        found, key=lambda i: (roles.index(headings[i].role), not headings[i].zone, headings[i].rank)
    )
