"""The short form of benchmarks/replay.py, on simulated readings."""

import pandas as pd

from pm25cli.domain.presets import PRESETS
from pm25cli.domain.stations import Network
from tests.operations import replay as rig
from tests.services import simulated_tables


def test_a_day_and_a_half_of_trouble_loses_nothing_and_verifies_like_pandas(tmp_path, no_report):
    network, start = Network(PRESETS["beijing"].stations[:4]), pd.Timestamp("2022-09-30T10:00Z")
    script = rig.Script(
        hours=range(0, 36, 4),
        outages={"cnemc": [range(7, 13)], "open_meteo": [range(11, 17)]},
        late=[19, 20],
        withdrawn=[24],
        death=22,
    )
    tables = simulated_tables(network, start - 25 * rig.DAY, start + 14 * rig.DAY)
    result = rig.replay(tmp_path, network, *tables, start, script, '[training]\nmodel = "climatology"')

    rig.check_exit_codes(result, script)
    assert rig.check_nothing_is_lost(result, script) == (3 * 32 - 1 + 21, 9)
    rig.check_verification(result)
    assert "fresh readings at 1 of 4 stations" in result.published[-1]["missing"][0]
