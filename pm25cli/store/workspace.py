"""The workspace: one movable folder with the settings, the data, the models and the forecasts."""

import json
import os
import tomllib
from pathlib import Path
from typing import Self

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.files import replace_text
from pm25cli.domain.presets import CHINA_ZONE, DEFAULT_PRESET, PRESETS
from pm25cli.domain.settings import Settings
from pm25cli.domain.stations import Network
from pm25cli.domain.time import Clock
from pm25cli.store.archive import Archive
from pm25cli.store.runs import RunStore
from pm25cli.store.series import SeriesStore
from pm25cli.store.stations import StationStore

SETTINGS_FILE = "pm25.toml"


class Workspace:
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).expanduser().absolute()
        self.settings = _read_settings(self.root / SETTINGS_FILE)
        self.clock = Clock(self.settings.timezone)
        self.features = self.root / "features"
        self.models = self.root / "models"
        self.forecasts = self.root / "forecasts"
        self.reports = self.root / "reports"
        self.downloads = self.root / "downloads"
        self.locks = self.root / "locks"
        store, lock = self.root / "store", self.locks / "store.lock"
        self.series = SeriesStore(store, lock)
        self.runs = RunStore(store / "runs", lock)
        self.stations = StationStore(store / "stations.json", lock)
        self.archive = Archive(store / "issued")

    @classmethod
    def create(cls, root: Path | str, network: Network, timezone: str, simulated: bool = False) -> Self:
        root = Path(root).expanduser()
        if (root / SETTINGS_FILE).exists():
            raise Pm25Error(
                f"{root.absolute()} is already a workspace, and was left as it is. "
                "Change its stations with `pm25 stations`, or name another folder."
            )
        settings = Settings.checked({"timezone": timezone}, "")
        stations = StationStore(root / "store" / "stations.json", root / "locks" / "store.lock")
        if stations.path.exists() and stations.network().ids != network.ids:
            raise Pm25Error(
                f"{root.absolute()} holds another network's store but no {SETTINGS_FILE}. "
                f'Restore that file (it needs only timezone = "{timezone}"), or name another folder.'
            )
        stations.create(network)
        # The settings come last, because they are what makes the folder a workspace.
        replace_text(
            root / SETTINGS_FILE,
            "# Settings of this pm25 workspace. docs/settings.md lists them all.\n"
            f"timezone = {json.dumps(settings.timezone)}\n" + ("simulated = true\n" if simulated else ""),
        )
        return cls(root)

    @classmethod
    def find(cls, root: Path | None = None) -> Self:
        """`root`, else `PM25_WORKSPACE`, else the nearest one upwards, else the user's default."""
        if named := root or os.environ.get("PM25_WORKSPACE"):
            return cls(named)
        from platformdirs import user_data_path

        default = user_data_path("pm25")
        for folder in (Path.cwd(), *Path.cwd().parents, default):
            if (folder / SETTINGS_FILE).is_file():
                return cls(folder)
        return cls.create(default, PRESETS[DEFAULT_PRESET], CHINA_ZONE)


def _read_settings(path: Path) -> Settings:
    try:
        return Settings.checked(tomllib.loads(path.read_text(encoding="utf-8-sig")), str(path))
    except FileNotFoundError, NotADirectoryError:
        raise Pm25Error(
            f"{path.parent} is not a workspace: it has no {SETTINGS_FILE}. "
            f"Create one with `pm25 init {path.parent} --preset bth`."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise Pm25Error(f"{path} is not TOML in UTF-8: {error}. Correct the file.") from None
