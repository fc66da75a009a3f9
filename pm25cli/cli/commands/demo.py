"""`pm25 demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from pm25cli.cli import context

app = typer.Typer()


@app.command()
def demo(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Else ./pm25-demo.")] = None,
) -> None:
    """Import, train, backtest, forecast and report on a simulated city, offline."""
    from pm25cli.cli.console import show
    from pm25cli.cli.views import show_evaluation, show_outlook
    from pm25cli.operations.demo import run_demo

    done = run_demo(folder or context.named_workspace or "pm25-demo")
    show("")
    show_evaluation(done.evaluation, [])
    show_outlook(done.issued, [])
    here = f"pm25 --workspace {shlex.quote(str(done.workspace.root))}"
    show(
        f"""
All of this is simulated, and says nothing of skill on real air. Open:

  {done.report}
  {done.backtest_report}
  {done.workspace.forecasts / "latest.csv"}

Try more on the simulated city:

  {here} evaluate --weather none
  {here} train --model gbm

Or start on real readings from Beijing:

  pm25 init beijing --preset beijing
  cd beijing
  pm25 fetch uci
  pm25 train
  pm25 forecast
  pm25 report"""
    )
