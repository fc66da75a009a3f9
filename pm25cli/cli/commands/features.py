"""`pm25 features` and `pm25 export`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from pm25cli.cli.context import current_workspace

log = logging.getLogger(__name__)
app = typer.Typer()


@app.command()
def features() -> None:
    """Build the feature store. Other commands do so when it is stale."""
    from pm25cli.features.months import FeatureStore
    from pm25cli.models.shelf import no_readings

    store = FeatureStore(current_workspace())
    if not store.months:
        raise no_readings()
    rebuilt = store.refresh()
    which = f" ({', '.join(rebuilt)})" if 0 < len(rebuilt) <= 6 else ""
    log.info("Rebuilt %d of %d months%s.", len(rebuilt), len(store.months), which)


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="Ends in .csv, .parquet or .nc.")],
    first: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="The first day or hour.")
    ] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="TIME", help="The last day or hour.")] = None,
) -> None:
    """Write the feature store as one tidy file. Gaps stay empty."""
    from pm25cli.output.export import export_features

    log.info(
        "Wrote %s station-hours to %s", f"{export_features(current_workspace(), file, first, last):,}", file
    )
