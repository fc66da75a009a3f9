"""Yearly NDVI or night light from a GeoTIFF, at the pixel under each station."""

import re
from pathlib import Path

import numpy as np

from pm25cli.domain.arrays import FloatArray
from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.variables import LAND
from pm25cli.sources.grid_files import extra

NAME_HINTS = {"ndvi": r"ndvi", "night_light": r"night.?light|vnl|vnp46"}


def subject_of(path: Path, variable: str | None, year: int | None) -> tuple[str, int]:
    """The variable and the year: as given, else from a name such as `ndvi_2021.tif`."""
    hinted = [name for name, hint in NAME_HINTS.items() if re.search(hint, path.name.lower())]
    years = {int(found) for found in re.findall(r"(?<![^\W_])(?:19|20)\d\d(?!\d)", path.name)}
    variable = variable or (hinted[0] if len(hinted) == 1 else None)
    year = year or (years.pop() if len(years) == 1 else None)
    if variable not in LAND or year is None:
        raise Pm25Error(
            f"{path.name} is a GeoTIFF, which does not say what it shows. "
            "Pass --variable ndvi or --variable night_light, and --year."
        )
    return variable, year


def sample(path: Path, positions: FloatArray) -> FloatArray:
    """The first band at each (latitude, longitude); a gap outside the image and where it has no data."""
    rasterio, warp = extra("rasterio", "geotiff"), extra("rasterio.warp", "geotiff")
    with rasterio.open(path, driver="GTiff") as image:
        if image.crs is None:
            raise Pm25Error(f"{path.name} has no coordinate system. Export it again as a GeoTIFF.")
        points = zip(*warp.transform("EPSG:4326", image.crs, positions[:, 1], positions[:, 0]), strict=True)
        pixels = np.ma.concatenate(list(image.sample(points, indexes=1, masked=True)))
        return np.ma.filled(pixels.astype(float), np.nan) * image.scales[0] + image.offsets[0]
