"""Numbers as they are typed: decimal commas, thousands, other minus signs, and words for a gap."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pm25cli.domain.arrays import FloatArray
from pm25cli.sources.tables.options import ImportOptions
from pm25cli.sources.tables.sheet import Sheet, distinct, is_text, quoted

GAPS = re.compile(
    r"[-—_/.*?\\]*|n[./]?[ad]\.?|-?nan|<na>|null|none|nil|missing|no ?data|invalid|[+-]?inf(inity)?|#.*"
    r"|缺测|无|无数据|无效|未检出"
)
_USUAL_GAPS = pa.array(["", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "-", "—"])
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(?!\d)") for mark in ",."}
_OTHER = {",": ".", ".": ","}

_POINTS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"
_CHINESE = "北 北东北 东北 东东北 东 东东南 东南 南东南 南 南西南 西南 西西南 西 西西北 西北 北西北"
_ENGLISH = "north northeast east southeast south southwest west northwest"
COMPASS = {
    word.casefold() + ending: 360 * index / len(words.split())
    for words, ending in ((_POINTS, ""), (_CHINESE, ""), (_CHINESE, "风"), (_ENGLISH, ""))
    for index, word in enumerate(words.split())
} | dict.fromkeys(("c", "cv", "calm", "var", "vrb", "variable", "静风"), np.nan)


def normal(text: str) -> str:
    """Text in lower case, with plain digits and signs."""
    return unicodedata.normalize("NFKC", text).casefold().replace("−", "-").replace("–", "-").strip()


def read_numbers(
    sheet: Sheet, columns: Sequence[int], options: ImportOptions, words: Mapping[str, float] | None = None
) -> FloatArray:
    """These columns shaped (column, row), with NaN for a gap. They share one decimal mark."""
    values = np.empty((len(columns), len(sheet)))
    cells = [sheet.cells.column(column) for column in columns]
    typed = np.array([not is_text(cell) for cell in cells], bool)
    for position in np.flatnonzero(typed).tolist():
        try:
            values[position] = cells[position].cast(pa.float64(), safe=False).to_numpy()
        except pa.ArrowException:
            raise sheet.error(
                0, f"column {quoted(sheet.header[columns[position]])} is not numbers."
            ) from None
    if len(texts := np.flatnonzero(~typed).tolist()) and len(sheet):
        chunks = [c if c.type == pa.string() else c.cast(pa.string()) for i in texts for c in cells[i].chunks]
        joined = pa.chunked_array(chunks, pa.string())
        parsed = _parsed(joined, sheet, [columns[i] for i in texts], options, words or {})
        values[texts] = parsed.reshape(len(texts), -1)
    values[np.abs(values) > np.finfo(np.float32).max] = np.nan
    for word in options.missing:
        with suppress(ValueError):
            values[values == float(word)] = np.nan
    return values


def _parsed(
    cells: pa.ChunkedArray,
    sheet: Sheet,
    columns: list[int],
    options: ImportOptions,
    words: Mapping[str, float],
) -> FloatArray:
    # Most files need none of the care below, which costs far more where values rarely repeat.
    if options.decimal != ",":
        with suppress(pa.ArrowInvalid):
            return pc.if_else(pc.is_in(cells, _USUAL_GAPS), None, cells).cast(pa.float64()).to_numpy()
    originals, codes = distinct(cells)
    words = {**words, **dict.fromkeys(map(normal, options.missing), np.nan)}
    readings = [_readings(normal(text), words) for text in originals]
    shown = {mark for reading in readings if len(reading) == 1 for mark in reading}
    has_comma = any("," in text for text, reading in zip(originals, readings, strict=True) if reading)
    mark = options.decimal or (shown.pop() if len(shown) == 1 else None if has_comma else ".")
    values = np.empty(len(originals))
    for code, reading in enumerate(readings):
        if len({repr(value) for value in reading.values()}) == 1:
            values[code] = next(iter(reading.values()))
        elif reading and mark:
            values[code] = reading[mark]
        else:
            column, row = divmod(int(np.argmax(codes == code)), len(sheet))
            cell = f"{quoted(originals[code])} in column {quoted(sheet.header[columns[column]])}"
            raise sheet.error(
                row,
                f"{cell} could be {min(reading.values(), key=abs):g} or {max(reading.values(), key=abs):g}. "
                "Pass --decimal , or --decimal . to name the decimal mark."
                if reading
                else f"{cell} is not a number. {_remedy(originals[code], originals, readings)}",
            )
    return values[codes]


def _remedy(text: str, texts: list[str], readings: list[dict[str, float]]) -> str:
    if not _mark(text):
        return f"Correct it, or pass --missing {quoted(text)}."
    marks = dict.fromkeys(_mark(other) for other, reading in zip(texts, readings, strict=True) if not reading)
    flags = " ".join(f"--missing {quoted(mark)}" for mark in [*filter(None, marks)][:8])
    return f"Correct it or, if such a mark rejects its value, pass {flags}."


def _mark(text: str) -> str | None:
    """What follows a number, as a monitor's status does in `8(RM)` or `8#`."""
    found = re.fullmatch(r"[+-]?\d[\d.,]*+\s*+(\D+)", text)
    return found[1] if found else None


def _readings(text: str, words: Mapping[str, float]) -> dict[str, float]:
    """The value of a cell under each decimal mark with which it is a number."""
    if text in words or GAPS.fullmatch(text) or np.isnan(words.get(_mark(text) or text, 0)):
        return dict.fromkeys(_OTHER, words.get(text, np.nan))
    text = re.sub(r"(?<=\d)[ '’](?=\d{3}(?!\d))", "", text)
    if negative := re.fullmatch(r"\((.+)\)|(.+)-", text):
        text = f"-{negative[1] or negative[2]}"
    readings = {}
    for mark, thousands in _OTHER.items():
        grouped = _GROUPED[thousands].match(text)
        bare = grouped[0].replace(thousands, "") + text[grouped.end() :] if grouped else text
        if thousands not in bare and _PLAIN.fullmatch(bare := bare.replace(",", ".")):
            readings[mark] = float(bare)
    return readings


def _degrees(text: str) -> float | None:
    """A latitude or longitude: decimal, or degrees, minutes and seconds, with a sign or a hemisphere."""
    text = normal(text).replace(",", ".")
    if GAPS.fullmatch(text):
        return np.nan
    if readings := _readings(text, {}):
        return readings.get(".")
    part = r"(\d+(?:\.\d+)?)\s*"
    found = re.fullmatch(
        rf"([-nsew])?\s*{part}[°度o]?\s*(?:{part}['′’分]\s*)?(?:{part}[\"'′”秒]+\s*)?([nsew])?", text
    )
    if not found:
        return None
    size = sum(float(number or 0) / 60**power for power, number in enumerate(found.groups()[1:4]))
    return -size if {found[1], found[5]} & {"-", "s", "w"} else size


def read_position(sheet: Sheet, row: int, latitude: str, longitude: str) -> tuple[float, float]:
    """Degrees north and east. Longitudes from 180 to 360 are west of Greenwich."""
    found = []
    for role, text, limit in (("latitude", latitude, 90), ("longitude", longitude, 360)):
        degrees = _degrees(text)
        if degrees is None or np.isnan(degrees):
            raise sheet.error(row, f"{quoted(text)} is not a {role}. Write degrees, such as 39.93.")
        if not -min(limit, 180) <= degrees <= limit:
            raise sheet.error(row, f"{text} cannot be a {role}. Check whether the two columns are swapped.")
        found.append(degrees)
    return found[0], found[1] - 360 * (found[1] > 180)
