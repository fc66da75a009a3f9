"""What gridded files call our variables, and their units."""

import re
import unicodedata

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.variables import LAND, VARIABLES

# Short names of ECMWF and NCEP, then CF standard names.
_ALIASES = {
    "temperature": "t2m 2t t2 tas tmp2m air_temperature",
    "dew_point": "d2m 2d dew_point_temperature",
    "relative_humidity": "r2 2r rh2m hurs",
    "cloud_cover": "tcc clt cloud_area_fraction",
    "pressure": "sp psfc surface_air_pressure",
    "precipitation": "tp apcp precipitation_amount lwe_thickness_of_precipitation_amount",
    "water_vapour": "tcwv pwat prw atmosphere_mass_content_of_water_vapor",
    "wind_u": "u10 10u uas eastward_wind",
    "wind_v": "v10 10v vas northward_wind",
    "wind_speed": "si10 10si sfcwind",
    "boundary_layer_height": "blh hpbl pblh atmosphere_boundary_layer_thickness",
    "radiation": "ssrd dswrf sdswrf swdown rsds surface_downwelling_shortwave_flux_in_air",
}
NAMES = {alias: name for name in VARIABLES for alias in (name, *_ALIASES.get(name, "").split())}

_CELSIUS = {"k": (1, -273.15), "kelvin": (1, -273.15)} | dict.fromkeys(
    ["°c", "c", "degc", "degreec", "degreesc", "celsius", "degreecelsius", "degreescelsius"], (1, 0)
)
_SHARE = {"%": (1, 0), "percent": (1, 0), "1": (100, 0), "(0-1)": (100, 0), "fraction": (100, 0)}
_WATER = {"mm": (1, 0), "kg/m2": (1, 0), "cm": (10, 0), "m": (1000, 0)}
_SPEED = {"m/s": (1, 0), "km/h": (1 / 3.6, 0), "knots": (0.514444, 0)}
_MASS = {"ug/m3": (1, 0), "mg/m3": (1000, 0), "kg/m3": (1e9, 0)}
# By our unit: each other unit's scale and offset. Joules are those of one hour.
_CONVERSIONS: dict[str, dict[str, tuple[float, float]]] = {
    "°C": dict(_CELSIUS),
    "%": dict(_SHARE),
    "mm": dict(_WATER),
    "m/s": dict(_SPEED),
    "µg/m³": dict(_MASS),
    "hPa": {"hpa": (1, 0), "mbar": (1, 0), "millibars": (1, 0), "pa": (0.01, 0), "kpa": (10, 0)},
    "m": {"m": (1, 0), "km": (1000, 0)},
    "W/m²": {"w/m2": (1, 0), "j/m2": (1 / 3600, 0)},
    "h": {"h": (1, 0), "hour": (1, 0), "hours": (1, 0), "s": (1 / 3600, 0)},
}


def unit_spelling(unit: str) -> str:
    """`kg m**-2`, `kg m-2` and `kg/m²` as one."""
    unit = unicodedata.normalize("NFKC", unit).casefold().replace("μ", "u")
    unit = re.sub(r"[ .]?([a-z])-(\d)", r"/\1\2", re.sub(r"\*\*|\^|_", "", unit))
    return re.sub(r"(?<=/[a-z])1", "", unit).replace(" ", "")


def conversion(variable: str, unit: str) -> tuple[float, float]:
    """The scale and offset that bring values to our unit. No unit means ours."""
    if not unit or variable in LAND:
        return 1, 0
    known = _CONVERSIONS[VARIABLES[variable].unit]
    if unit_spelling(unit) not in known:
        raise Pm25Error(
            f'{variable} is in "{unit}", which is not a known unit for it. '
            f"State it as --unit {variable}=UNIT, one of {', '.join(known)}."
        )
    return known[unit_spelling(unit)]
