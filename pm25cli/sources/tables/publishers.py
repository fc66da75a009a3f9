"""What a publisher's tables leave unsaid. Each is known by headings that nobody else combines."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pm25cli.domain.presets import CHINA_ZONE
from pm25cli.sources.tables.headings import Heading
from pm25cli.sources.tables.sheet import Sheet
from pm25cli.sources.tables.units import UNITS, find_unit, plain


@dataclass(frozen=True)
class Publisher:
    headings: frozenset[str]
    zone: str | None = None
    hour_beginning: bool = False
    units: Mapping[str, str] = field(default_factory=dict)

    def with_units(self, headings: Mapping[int, Heading]) -> dict[int, Heading]:
        """The headings, with its units where they state none."""
        return {
            index: replace(h, unit=h.unit or find_unit(h.role, self.units[h.role]))
            if h.role in self.units
            else h
            for index, h in headings.items()
        }


OUR_UNITS = {variable: units[0].name for variable, units in UNITS.items()}
OWN_EXPORT = Publisher(frozenset({"pm25flag"}), units=OUR_UNITS)
UCI = Publisher(frozenset({"year", "wspm", "dewp", "pres", "wd"}), CHINA_ZONE, units=OUR_UNITS)
CMA = [Publisher(frozenset({key, "year", "mon", "day"}), "UTC") for key in ("stationidc", "stationidd")]
US_EPA = Publisher(frozenset({"samplemeasurement", "timegmt"}), hour_beginning=True)
OPENAIR = Publisher(frozenset({"site", "code", "date", "airtemp"}), "UTC", hour_beginning=True)
METEOSTAT = Publisher(frozenset({"wspd", "wpgt"}), units={"wind_speed": "km/h"})
ERA5 = Publisher(
    frozenset({"validtime", "latitude", "longitude", "t2m"}),
    "UTC",
    units={"temperature": "K", "dew_point": "K", "pressure": "Pa", "precipitation": "m"}
    | {"radiation": "J/m2", "cloud_cover": "fraction"},
)
KELVIN = re.compile(r"[23]\d\d(?!\d)")
ANYONE = Publisher(frozenset())


def publisher_of(sheet: Sheet) -> Publisher:
    headings = list(map(plain, sheet.header))
    known = (OWN_EXPORT, UCI, *CMA, US_EPA, OPENAIR, METEOSTAT, ERA5, ANYONE)
    found = next(publisher for publisher in known if publisher.headings.issubset(headings))
    # Whoever has converted ERA5's units may have converted its times too.
    if found is ERA5 and not (len(sheet) and KELVIN.match(sheet.row(0)[headings.index("t2m")])):
        return ANYONE
    return found
