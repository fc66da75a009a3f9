"""What gridded files call our variables, and their units."""

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.variables import VARIABLES
from pm25cli.sources.tables.units import UNITS, Unit, find_unit, plain, unit_names

# Short names of ECMWF, NCEP and NASA, then ERA5's long names and CF standard names.
_ALIASES = {
    "temperature": "t2m 2t t2 tas tmp2m 2m_temperature air_temperature",
    "dew_point": "d2m 2d t2mdew 2m_dewpoint_temperature dew_point_temperature",
    "relative_humidity": "r2 2r rh2m hurs",
    "cloud_cover": "tcc clt total_cloud_cover cloud_area_fraction",
    "pressure": "sp psfc ps surface_pressure surface_air_pressure",
    "precipitation": "tp apcp total_precipitation precipitation_amount lwe_thickness_of_precipitation_amount",
    "water_vapour": "tcwv pwat prw total_column_water_vapour atmosphere_mass_content_of_water_vapor",
    "wind_u": "u10 10u uas u10m 10m_u_component_of_wind eastward_wind",
    "wind_v": "v10 10v vas v10m 10m_v_component_of_wind northward_wind",
    "wind_speed": "si10 10si sfcwind",
    "boundary_layer_height": "blh hpbl pblh atmosphere_boundary_layer_thickness",
    "radiation": "ssrd dswrf sdswrf swdown rsds surface_solar_radiation_downwards "
    "surface_downwelling_shortwave_flux_in_air",
}
NAMES = {alias: name for name in VARIABLES for alias in (name, *_ALIASES.get(name, "").split())}

_CF_UNITS = {"degreecelsius": "C", "degreec": "C", "degreesc": "C", "millibars": "hPa", "hour": "h"}


def unit_of(variable: str, text: str) -> Unit:
    """The unit that a file or a reply declares. None declared means ours."""
    unit = find_unit(variable, _CF_UNITS.get(plain(text), text)) if text else UNITS[variable][0]
    if unit is None:
        raise Pm25Error(
            f'{variable} is in "{text[:30]}", which is not a known unit for it. '
            f"State it as --unit {variable}=UNIT, one of {unit_names(variable)}."
        )
    return unit
