"""Networks that need no station list."""

from pm25cli.domain.stations import Network, Station

CHINA_ZONE = "Asia/Shanghai"

# Positions from the China National Environmental Monitoring Centre's list of February 2022. The aliases
# are the names in the UCI data set and in the Beijing municipal archive, before and after 2021.
_BEIJING = [
    ("1001A", 39.8784, 116.3621, "万寿西宫", "Wanshouxigong", "西城万寿西宫"),
    ("1002A", 40.2915, 116.2202, "定陵", "Dingling", "定陵(对照点)"),
    ("1003A", 39.9289, 116.4174, "东四", "Dongsi", "东城东四"),
    ("1004A", 39.8863, 116.4072, "天坛", "Tiantan", "东城天坛"),
    ("1005A", 39.9365, 116.4620, "农展馆", "Nongzhanguan", "朝阳农展馆"),
    ("1006A", 39.9295, 116.3392, "官园", "Guanyuan", "西城官园"),
    ("1007A", 39.9611, 116.2878, "万柳", "Wanliu", "海淀万柳"),
    ("1008A", 40.1350, 116.6636, "顺义", "Shunyi", "顺义新城"),
    ("1009A", 40.3275, 116.6275, "怀柔", "Huairou", "怀柔镇"),
    ("1010A", 40.2170, 116.2296, "昌平", "Changping", "昌平镇"),
    ("1011A", 39.9821, 116.3966, "奥体中心", "Aotizhongxin", "朝阳奥体中心"),
    ("1012A", 39.9136, 116.1840, "古城", "Gucheng", "石景山古城"),
]
_TEN_CITIES = [
    ("Beijing", 39.90, 116.41, "北京"),
    ("Tianjin", 39.12, 117.20, "天津"),
    ("Shijiazhuang", 38.04, 114.51, "石家庄"),
    ("Baoding", 38.87, 115.46, "保定"),
    ("Tangshan", 39.63, 118.18, "唐山"),
    ("Langfang", 39.54, 116.68, "廊坊"),
    ("Qinhuangdao", 39.94, 119.60, "秦皇岛"),
    ("Zhangjiakou", 40.77, 114.89, "张家口"),
    ("Chengde", 40.95, 117.96, "承德"),
    ("Cangzhou", 38.30, 116.84, "沧州"),
]

PRESETS = {
    "bth": Network(
        Station(city, latitude, longitude, name, city, city_mean=True, aliases=(f"{name}市",))
        for city, latitude, longitude, name in _TEN_CITIES
    ),
    "beijing": Network(
        Station(code, latitude, longitude, name, "Beijing", code == "1002A", aliases=tuple(aliases))
        for code, latitude, longitude, name, *aliases in _BEIJING
    ),
}
DEFAULT_PRESET = "bth"
