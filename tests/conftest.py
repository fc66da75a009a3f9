import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from pm25cli.domain.presets import CHINA_ZONE, PRESETS
from pm25cli.operations.importing import import_paths
from pm25cli.store.workspace import Workspace
from pm25cli.training.threads import one_blas_thread

COMMAND = Path(sysconfig.get_path("scripts")) / "pm25"
SERVICES = ["CNEMC", "QUOTSOFT", "OPEN_METEO", "OPENAQ", "MODIS", "UCI"]
NOBODY_LISTENS = "http://127.0.0.1:9"
LONG_FILES = {"boxnet", "contract", "demo", "examples", "fitting", "guess", "main_job", "models", "real_data"}


def pytest_collection_modifyitems(items):
    """Long files go first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in LONG_FILES)


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test may reach a real service, or the developer's own workspace and keys."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("PM25_", "CDSAPI_"))]:
            if name != "PM25_TEST_DATA":
                patch.delenv(name)
        home = tmp_path_factory.mktemp("home")
        patch.setenv("XDG_DATA_HOME", str(home))
        patch.setenv("CDSAPI_RC", str(home / "no-cdsapirc"))
        patch.setenv("NO_PROXY", "127.0.0.1,localhost")
        for name in ["CDSAPI_URL", *(f"PM25_{service}_URL" for service in SERVICES)]:
            patch.setenv(name, NOBODY_LISTENS)
        yield


@pytest.fixture(scope="session", autouse=True)
def sharing_the_cores():
    """Tests run side by side, and many fit a model without going through `train`."""
    with one_blas_thread():
        yield


@pytest.fixture(scope="session")
def pm25():
    """Run the installed command, check its exit code, and return the process with `.output` added."""

    def run(*arguments, workspace=None, code=0, env=None, cwd=None):
        root = workspace.root if isinstance(workspace, Workspace) else workspace
        where = ["--workspace", root] if root else []
        result = subprocess.run(
            [COMMAND, *map(str, [*arguments, *where])],
            capture_output=True,
            encoding="utf-8",
            env=os.environ | (env or {}),
            cwd=cwd,
        )
        result.output = result.stdout + result.stderr
        assert "Traceback" not in result.output, result.output
        assert result.returncode == code, result.output
        return result

    return run


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds `uci-beijing`, `beijing-archive` and the other public data sets."""
    if not os.environ.get("PM25_TEST_DATA"):
        pytest.skip("PM25_TEST_DATA does not name the folder of public data sets")
    return Path(os.environ["PM25_TEST_DATA"])


@pytest.fixture
def beijing(tmp_path):
    """An empty workspace with Beijing's twelve stations."""
    return Workspace.create(tmp_path / "beijing", PRESETS["beijing"], CHINA_ZONE)


@pytest.fixture(scope="session")
def uci_once(real_data, tmp_path_factory):
    workspace = Workspace.create(tmp_path_factory.mktemp("uci"), PRESETS["beijing"], CHINA_ZONE)
    import_paths(workspace, [real_data / "uci-beijing"])
    return workspace


@pytest.fixture
def uci(uci_once, tmp_path):
    """Beijing's twelve stations with their readings of 2013 to 2017."""
    return Workspace(shutil.copytree(uci_once.root, tmp_path / "uci"))


@pytest.fixture
def brief_epochs(monkeypatch):
    """For a test that needs `boxnet` fitted, but not to have learnt anything."""
    monkeypatch.setattr("pm25cli.models.boxnet.training.STEPS_AN_EPOCH", 5)
    monkeypatch.setattr("pm25cli.models.boxnet.training.WARM_UP_STEPS", 1)
