"""Which keys are set, without their values."""

from pm25cli.sources import cds
from pm25cli.store.workspace import Workspace


def credentials_present(workspace: Workspace) -> dict[str, bool]:
    """By service: `cds`, `openaq`, and `open-meteo`, whose key only paying users have."""
    settings = workspace.settings.fetch
    keys = {
        "cds": cds.configuration().get("key"),
        "openaq": settings.key("openaq"),
        "open-meteo": settings.key("open_meteo"),
    }
    return {service: bool(key) for service, key in keys.items()}
