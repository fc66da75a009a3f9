"""Creating a workspace."""

from pathlib import Path

from pm25cli.domain.errors import UsageError, suggestion
from pm25cli.domain.presets import CHINA_ZONE, DEFAULT_PRESET, PRESETS
from pm25cli.store.workspace import Workspace


def create_workspace(
    root: Path, *, preset: str | None = None, stations: Path | None = None, timezone: str | None = None
) -> Workspace:
    if preset and stations:
        raise UsageError("Give only one of --preset and --stations.")
    if stations:
        from pm25cli.sources.station_list import read_station_list

        if not timezone:
            raise UsageError("--stations needs the stations' time zone, as in --timezone Asia/Shanghai.")
        return Workspace.create(root, read_station_list(stations), timezone)
    preset = (preset or DEFAULT_PRESET).casefold()
    if preset not in PRESETS:
        raise UsageError(f'There is no preset "{preset}". {suggestion(preset, PRESETS)}')
    return Workspace.create(root, PRESETS[preset], timezone or CHINA_ZONE)
