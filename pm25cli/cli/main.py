"""The entry point: options that every command takes, and errors turned into exit codes."""

import atexit
import gc
import logging
import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from pm25cli.cli import commands, context
from pm25cli.domain.errors import Pm25Error

log = logging.getLogger("pm25cli")
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)

WITH_VALUE = ("--workspace", "--device")
SWITCHES = ("--quiet", "-q")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"pm25 {version('pm25cli')}")
        raise typer.Exit


@app.callback()
def options(
    workspace: Annotated[
        Path | None, typer.Option(help="Else PM25_WORKSPACE, the nearest pm25.toml, or your default.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only problems.")] = False,
    device: Annotated[
        context.Device, typer.Option(envvar="PM25_DEVICE", help="Where networks train.")
    ] = "auto",
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Forecast hourly PM2.5 at monitoring stations, up to a week ahead.

    New here? Run `pm25 demo`. These options go before or after any command.
    """
    context.start(workspace, quiet, device)


def shared_options_first(arguments: list[str]) -> list[str]:
    """Move the options above to the front, so that they may be typed anywhere."""
    shared, rest, words = [], [], iter(arguments)
    for word in words:
        if word == "--":
            rest += [word, *words]
        elif word in WITH_VALUE:
            if (value := next(words, None)) is None:
                return [word]
            shared += [word, value]
        elif word in SWITCHES or word.partition("=")[0] in WITH_VALUE:
            shared.append(word)
        else:
            rest.append(word)
    return shared + rest


def main(arguments: list[str] | None = None) -> None:
    # NumPy's matrices here are small, so it need not even start its threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing pandas makes a great many objects, which the collector would search again and again.
    gc.set_threshold(100_000)
    # Its last search, as Python ends, would take a tenth of a forecast's time.
    atexit.register(gc.freeze)
    try:
        app(shared_options_first(sys.argv[1:] if arguments is None else arguments), prog_name="pm25")
    except Pm25Error as error:
        log.error("%s", error)
        sys.exit(error.exit_code)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        log.error(
            "%s%s. Check the path, its permissions and the free disk space.", error.strerror or error, place
        )
        sys.exit(1)
    except MemoryError:
        log.error("Out of memory. Use a shorter period, or lower training.max_station_hours in pm25.toml.")
        sys.exit(1)
