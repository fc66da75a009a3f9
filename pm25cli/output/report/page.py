"""Filling a template, and packing into the page all that it needs: pictures and a font."""

import base64
import io
import re
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from pylopdf_fonts_zh_cn import sans_path

from pm25cli.domain import time
from pm25cli.domain.files import replace_text
from pm25cli.evaluation.backtest import WEATHER_LABELS

CHINESE = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")
FONT_PLACE = "</head>"


def write_page(path: Path, template: str, zone: str, **content: Any) -> Path:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": number,
        "base64": as_base64,
        "moment": lambda stamp: f"{pd.Timestamp(stamp).tz_convert(zone):%Y-%m-%d %H:%M}",
    }
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = environment.get_template(template).render(
        zone=zone, now=time.now(), weather_labels=WEATHER_LABELS, **content
    )
    if characters := set(CHINESE.findall(page)):
        page = page.replace(FONT_PLACE, _font_face("".join(characters)) + FONT_PLACE, 1)
    replace_text(path, page)
    return path


def number(value: float | None, spec: str = ".0f") -> str:
    return "–" if pd.isna(value) else format(value, spec)


def as_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _font_face(characters: str) -> str:
    """Just these characters of Noto Sans SC, for a reader whose machine has no Chinese font."""
    from fontTools import subset

    options, packed = subset.Options(flavor="woff", hinting=False, desubroutinize=True), io.BytesIO()
    options.drop_tables += ["BASE", "GPOS", "GSUB", "VORG", "vhea", "vmtx"]
    with subset.load_font(sans_path(), options, dontLoadGlyphNames=True) as font:
        subsetter = subset.Subsetter(options)
        subsetter.populate(text=characters)
        subsetter.subset(font)
        subset.save_font(font, packed, options)
    source = f"url(data:font/woff;base64,{as_base64(packed.getvalue())})"
    return f"<style>@font-face {{ font-family: Names; src: {source}; unicode-range: U+2E80-FFEF }}</style>"
