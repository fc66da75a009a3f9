"""Creating a workspace, and what to run next in it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pm25cli.domain.errors import Pm25Error, UsageError, suggestion
from pm25cli.domain.presets import CHINA_ZONE, DEFAULT_PRESET, PRESETS
from pm25cli.domain.settings.fetch import FetchSettings
from pm25cli.domain.stations import Network
from pm25cli.operations.fetch import uci
from pm25cli.operations.fetch.job import service_days
from pm25cli.operations.fetch.land import land_years
from pm25cli.operations.fetch.stations import OPENAQ_DAYS, in_china_archive
from pm25cli.sources import cds, cnemc, modis, open_meteo, openaq, quotsoft
from pm25cli.sources.http import Deadline
from pm25cli.sources.station_list import read_station_list
from pm25cli.store.workspace import Workspace

ALL_BTH_STATIONS = "bth-stations"


def create_workspace(
    root: Path,
    *,
    preset: str | None = None,
    stations: Path | None = None,
    cities: Sequence[str] = (),
    box: str | None = None,
    timezone: str | None = None,
    all_sensors: bool = False,
) -> Workspace:
    """A workspace for a preset (`bth` if nothing is given), a station list, Chinese cities or a box.

    Cities' stations come from CNEMC. Those in a box, written `west,south,east,north`, come from OpenAQ:
    its reference monitors, or with `all_sensors` low-cost ones too.
    """
    if sum(map(bool, (preset, stations, cities, box))) > 1:
        raise UsageError("Give only one of --preset, --stations, --city and --box.")
    preset = (preset or DEFAULT_PRESET).strip().casefold()
    zone = CHINA_ZONE
    if stations:
        if not timezone:
            raise UsageError("--stations needs the stations' time zone, as in --timezone Asia/Shanghai.")
        network = read_station_list(stations)
    elif box:
        network, zone = _stations_in(_parsed_box(box), all_sensors)
    elif cities or preset == ALL_BTH_STATIONS:
        service = cnemc.connect(FetchSettings(), Deadline())
        names = [name for text in cities for name in text.replace("，", ",").split(",") if name.strip()]
        network = cnemc.find_stations(service, names or cnemc.JING_JIN_JI, skip_absent=not cities)
    elif preset in PRESETS:
        network = PRESETS[preset]
    else:
        raise UsageError(f'There is no preset "{preset}". {suggestion(preset, [*PRESETS, ALL_BTH_STATIONS])}')
    return Workspace.create(root, network, timezone or zone)


def _parsed_box(text: str) -> openaq.Box:
    try:
        west, south, east, north = map(float, text.replace(",", " ").split())
        if -180 <= west < east <= 180 and -90 <= south < north <= 90:
            return west, south, east, north
    except ValueError:
        pass
    raise UsageError(f'"{text}" is not a box. Write west,south,east,north, as in --box=-0.5,51.3,0.3,51.7.')


def _stations_in(box: openaq.Box, all_sensors: bool) -> tuple[Network, str]:
    """The stations, and the time zone of most of them."""
    found = openaq.locations_in(openaq.connect(FetchSettings(), Deadline()), box)
    chosen = [location for location in found if location.is_monitor or all_sensors]
    if not chosen:
        remedy = f"--all-sensors takes its {len(found)} low-cost ones." if found else "Longitudes come first."
        raise Pm25Error(f"OpenAQ has no PM2.5 monitor in this box. {remedy}")
    zones = Counter(location.timezone or "UTC" for location in chosen)
    return Network(dict.fromkeys(location.station for location in chosen)), zones.most_common(1)[0][0]


@dataclass(frozen=True)
class Step:
    command: str
    note: str


def next_steps(workspace: Workspace) -> list[Step]:
    """The way from an empty workspace to a forecast, with rough sizes of what each step downloads."""
    network, days = workspace.stations.network(), service_days(workspace, None)
    archived = list(filter(in_china_archive, network))
    kinds = {kind for station in archived for kind in quotsoft.kinds_for(station, days[0])}
    readings = (
        [f"about {_size(len(days) * sum(map(quotsoft.MEGABYTES.__getitem__, kinds)))}"] if kinds else []
    )
    if others := len(network) - len(archived):
        requests = others * -(-len(days) // OPENAQ_DAYS)
        readings.append(f"{requests:,} requests a pollutant to OpenAQ (free key), or use `pm25 import`")
    calls = open_meteo.cost(len(network), len(days))
    weather = _size(len(network) * len(days) * open_meteo.MEGABYTES_A_DAY)
    era5 = _size(cds.megabytes(cds.area_around(network.positions), len(days)))
    months = len({(day.year, day.month) for day in days})
    land = len(network) * len(land_years(workspace)) * modis.REQUESTS_PER_YEAR
    steps = [
        Step("fetch stations", f"readings since {days[-1]}: {'; '.join(readings)}"),
        Step(
            "fetch weather",
            f"the forecast and past weather: about {weather}, {calls:,.0f} calls (10,000 a day are free)",
        ),
        Step("fetch era5", f"optional, needs a CDS account: about {era5} in {months} queued jobs"),
        Step("fetch land", f"optional: {land:,} small but slow requests"),
        Step("train", ""),
        Step("forecast", ""),
    ]
    if uci.has_uci_stations(network):
        steps.insert(
            0,
            Step(
                "fetch uci", f"a first try without the other fetches: 2013 to 2017, about {uci.MEGABYTES} MB"
            ),
        )
    return steps


def _size(megabytes: float) -> str:
    return f"{megabytes / 1000:.1f} GB" if megabytes >= 1000 else f"{max(megabytes, 1):.0f} MB"
