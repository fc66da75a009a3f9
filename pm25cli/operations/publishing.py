"""Making a forecast public: into the archive first, and then into the `latest` files."""

from pathlib import Path

from pm25cli.domain.files import locked
from pm25cli.forecasting.issuing import Issued
from pm25cli.models.shelf import ModelShelf
from pm25cli.output.forecasts import write_forecast
from pm25cli.store.workspace import Workspace

LATEST = ("latest.csv", "latest.nc", "latest.json")


def publish(workspace: Workspace, issued: Issued, output: Path | None = None) -> list[Path]:
    """Write to `output` or, without one, into the workspace. A live forecast is also archived.

    Only the current model's live forecast becomes `latest`: a replay or an experiment gets a dated file.
    """
    record = issued.record
    current = not record.replay and record.model_id == ModelShelf(workspace).current()
    if not record.replay:
        workspace.archive.add(record.plain() | {"current": current}, issued.hourly, issued.daily)
    if output:
        return write_forecast(issued, output)
    if not current:
        return write_forecast(
            issued, workspace.forecasts / f"{record.issue_time:%Y-%m-%dT%H%M}_{record.model_id}.csv"
        )
    with locked(workspace.locks / "latest.lock", "publishing a forecast", 60):
        return write_forecast(issued, *(workspace.forecasts / name for name in LATEST))
