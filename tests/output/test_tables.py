import numpy as np
import pandas as pd
import pytest

from pm25cli.output.tables import table_writer, write_table

TEXTS = ["东四", "a,b", 'the "old" site', "two\nlines", "back\rwards", " padded ", "", "1001A", None]


@pytest.mark.parametrize("seed", range(3))
def test_a_csv_written_in_pieces_is_what_pandas_would_write(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("pm25cli.output.tables.CSV_ROWS", 70)
    random, count = np.random.default_rng(seed), 300
    numbers = random.normal(size=count) * 10.0 ** random.integers(-9, 20, count)
    gaps = random.random(count) < 0.2
    table = pd.DataFrame(
        {
            "text, with a comma": random.choice(TEXTS, count),
            "category": pd.Categorical(random.choice(TEXTS, count)),
            "double": np.where(gaps, np.nan, numbers),
            "single": numbers.astype(np.float32),
            "whole": random.integers(0, 4, count).astype(float),
            "lead": random.integers(-5, 400, count, np.int16),
            "index": pd.Series(random.integers(0, 500, count), dtype="Int64").mask(gaps),
            "covered": gaps,
            "nothing": np.nan,
        }
    )
    with table_writer(tmp_path / "t.csv") as append:
        for piece in (table[:0], table[:200], table[200:]):
            append(piece)
    assert (tmp_path / "t.csv").read_bytes() == table.to_csv(index=False, lineterminator="\n").encode()


def test_times_keep_their_offset_and_formulas_become_text(tmp_path):
    times = pd.to_datetime(["2023-03-26 00:00", "2023-03-26 01:00", None], utc=True)
    table = pd.DataFrame(
        {
            "time": times.tz_convert("Europe/London"),
            "date": times.tz_localize(None).normalize(),
            "station": ["=SUM(1,2)", "-1", "a-1"],
            "bias": [-0.0, 0.0, -1.5],
        }
    )
    assert write_table(tmp_path / "t.csv", table).read_text().splitlines()[1:] == [
        '2023-03-26T00:00:00+00:00,2023-03-26,"\'=SUM(1,2)",0.0',
        "2023-03-26T02:00:00+01:00,2023-03-26,'-1,0.0",
        ",,a-1,-1.5",
    ]
