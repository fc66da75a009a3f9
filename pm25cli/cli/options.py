"""Options that several commands share."""

from typing import Annotated

import typer

Horizon = Annotated[int | None, typer.Option(min=1, metavar="HOURS", help="How far ahead to forecast.")]
