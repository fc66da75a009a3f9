"""The look that all plots share, and saving them.

with drawing(2, 1, simulated=workspace.settings.simulated) as (figure, axes):
    axes[0, 0].plot(...)
    save_png(figure, path)
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from pylopdf_fonts_zh_cn import sans_path

from pm25cli.domain.files import replacing

INK, MUTED, GRID = "#1c2530", "#66717e", "#e3e7ec"
COLOURS = ("#0b62a4", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#66717e")
"""After Okabe and Ito, so that colour-blind readers can tell the lines apart."""
SIMULATED = "Simulated data"
STYLE: dict[str, Any] = {
    "font.size": 9.5,
    # A station may be called $x$.
    "text.parse_math": False,
    "text.color": INK,
    "axes.prop_cycle": cycler("color", COLOURS),
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "grid.color": GRID,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "lines.linewidth": 1.6,
    "legend.frameon": False,
    "date.converter": "concise",
    "savefig.dpi": 150,
}


@cache
def _fonts() -> list[str]:
    """Matplotlib's own font, then Noto Sans SC for the characters that it lacks."""
    font_manager.fontManager.addfont(sans_path())
    return ["DejaVu Sans", "Noto Sans SC"]


@contextmanager
def drawing(
    rows: int = 1,
    columns: int = 1,
    size: tuple[float, float] = (7, 4),
    simulated: bool = False,
    **sharing: Any,
) -> Iterator[tuple[Figure, np.ndarray]]:
    """A figure of `size` inches and its (row, column) axes. Save inside the block, where the style holds.

    Mathtext is off, so a logarithmic axis needs plain labels: `axis.set_major_formatter("{x:g}")`.
    """
    with matplotlib.style.context(["default", STYLE | {"font.family": _fonts()}]):
        figure = Figure(size, layout="constrained")
        if simulated:
            figure.supxlabel(SIMULATED, x=0.99, ha="right", color=COLOURS[1], size=9)
        yield figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def save_png(figure: Figure, path: Path) -> Path:
    with replacing(path) as draft:
        figure.savefig(draft, format="png")
    return path
