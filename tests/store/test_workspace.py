import pandas as pd
import pytest

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.presets import PRESETS
from pm25cli.store.stations import Fault
from pm25cli.store.workspace import Workspace


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('timezone = "UTC"\n[training]\nhorizn = 24', 'unknown setting "horizn". Did you mean "horizon"'),
        ('timezone = "asia/shanghai "', 'Did you mean "Asia/Shanghai"'),
        ('timezone = "UTC"\n[training]\nhorizon = "long"', "training.horizon"),
        ("timezone = UTC", "line 1"),
    ],
)
def test_a_wrong_setting_is_named_with_its_remedy(beijing, text, message):
    (beijing.root / "pm25.toml").write_text(text)
    with pytest.raises(Pm25Error, match=message):
        Workspace(beijing.root)


def test_the_workspace_is_the_named_one_then_the_environments_then_the_nearest_then_the_default(
    beijing, tmp_path, monkeypatch
):
    other = Workspace.create(tmp_path / "other", PRESETS["bth"], "UTC")
    monkeypatch.chdir(tmp_path)
    assert Workspace.find().stations.network().ids[:2] == ["Beijing", "Tianjin"]
    monkeypatch.chdir(beijing.root / "store")
    assert Workspace.find().root == beijing.root
    monkeypatch.setenv("PM25_WORKSPACE", str(other.root))
    assert Workspace.find().root == other.root
    assert Workspace.find(beijing.root).root == beijing.root


def test_creating_a_workspace_twice_is_refused(beijing):
    with pytest.raises(Pm25Error, match="already a workspace"):
        Workspace.create(beijing.root, PRESETS["bth"], "UTC")


def test_unmasking_the_middle_of_a_fault_keeps_both_ends(beijing):
    t = pd.date_range("2022-01-01", periods=6, freq="h", tz="UTC")
    beijing.stations.mask(Fault("1001A", t[0], t[5]))
    assert beijing.stations.unmask("1001A", t[2], t[3])
    assert [(fault.first, fault.last) for fault in beijing.stations.faults()] == [(t[0], t[1]), (t[4], t[5])]
