"""`pm25 train` and `pm25 models`."""

import logging
from typing import TYPE_CHECKING, Annotated

import typer

from pm25cli.cli.context import current_workspace
from pm25cli.cli.options import Horizon
from pm25cli.domain.errors import Pm25Error, UsageError

if TYPE_CHECKING:
    from pm25cli.models.shelf import ModelCard

log = logging.getLogger(__name__)
app, models = typer.Typer(), typer.Typer()
app.add_typer(models, name="models")
Name = Annotated[str, typer.Argument(help="A model's id, or a kind for the newest of that kind.")]


@app.command()
def train(
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="boxnet unless set; see `pm25 models`.")
    ] = None,
    horizon: Horizon = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Use no reading after this.")] = None,
    since: Annotated[str | None, typer.Option("--from", metavar="TIME", help="Use none before this.")] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**31 - 1, help="The same seed repeats a result.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Ignored by models that have none.")] = None,
    option: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A model's option.")
    ] = None,
) -> None:
    """Train a model, to 192 hours unless told, and save it."""
    from pm25cli.models.shelf import ModelShelf
    from pm25cli.training import fitting

    if any("=" not in pair for pair in option or []):
        raise UsageError("Write --set as KEY=VALUE, such as --set members=2.")
    workspace, options = current_workspace(), dict(pair.split("=", 1) for pair in option or [])
    trained = fitting.train(workspace, model, horizon, until, seed, epochs, options, since)
    card, current = trained.card, ModelShelf(workspace).current()
    _show_validation(card)
    if not trained.hourly.calibrated:
        log.warning("There is too little history to calibrate on, so the intervals are a marked guess.")
    log.info("Saved %s: %d hours ahead, trained on %s to %s.", card.id, card.horizon, card.first, card.until)
    if current == card.id:
        log.info("It is the current model. Next: `pm25 forecast`.")
    else:
        stays = f"{current} stays current. " if current else ""
        log.info(
            "%sUse this one with `--model %s`, or always with `pm25 models use %s`.", stays, card.id, card.id
        )


@models.callback(invoke_without_command=True)
def group(context: typer.Context) -> None:
    """List, show, choose or remove saved models."""
    if context.invoked_subcommand is None:
        list_models()


@models.command("list")
def list_models() -> None:
    """List the saved models, and the kinds that can be trained."""
    from pm25cli.cli.console import show, show_table
    from pm25cli.models.registry import MODELS
    from pm25cli.models.shelf import ModelShelf

    shelf, rows = ModelShelf(current_workspace()), []
    for model_id in shelf.ids():
        state = ("current, pinned" if shelf.pinned() else "current") if model_id == shelf.current() else ""
        try:
            card = shelf.card(model_id)
        except Pm25Error as error:
            log.warning("%s", error)
            continue
        score = [f"{s['rmse']} / {s['persistence_rmse']} ({s['weather']})" for s in card.validation[:1]]
        rows.append((model_id, state, card.horizon, len(card.stations), card.until, "".join(score)))
    if rows:
        columns = [
            "Model",
            "",
            "Horizon",
            "Stations",
            "Trained until",
            "Validation RMSE / persistence (weather)",
        ]
        show_table("Saved models", columns, rows)
    else:
        show("There is no model yet. Run `pm25 train`.")
    show(f"\nKinds: {', '.join(MODELS)}")


@models.command("show")
def show_model(
    name: Annotated[str | None, typer.Argument(help="The current model unless given.")] = None,
) -> None:
    """Show a model's settings, inputs, training period and validation scores."""
    from pm25cli.cli.console import show_table
    from pm25cli.models.shelf import ModelShelf

    shelf = ModelShelf(current_workspace())
    card = shelf.card(shelf.resolve(name))
    rows = {
        "Folder": shelf.root / card.id,
        "Horizon": f"{card.horizon} hours",
        "Trained on": f"{card.first} to {card.until}" + " (simulated data)" * card.simulated,
        "Trained at": card.trained_at,
        "Stations": ", ".join(card.stations[:20])
        + f" ... ({len(card.stations)})" * (len(card.stations) > 20),
        "Inputs": ", ".join(card.pollutants + card.weather),
        "Options": ", ".join(f"{key}={value}" for key, value in ({"seed": card.seed} | card.options).items()),
    }
    show_table(card.id, ["", ""], rows.items())
    _show_validation(card)


@models.command()
def use(
    name: Name,
    pin: Annotated[bool, typer.Option(help="Keep `pm25 run` from replacing it when it retrains.")] = True,
) -> None:
    """Make a model the current one."""
    from pm25cli.models.shelf import ModelShelf

    shelf = ModelShelf(current_workspace())
    shelf.use(model_id := shelf.resolve(name), pin)
    log.info(
        "%s is the current model%s.", model_id, " and is pinned; --no-pin lets retraining replace it" * pin
    )


@models.command()
def remove(
    name: Name, force: Annotated[bool, typer.Option("--force", help="Even the current one.")] = False
) -> None:
    """Delete a saved model. The forecasts that it issued stay."""
    from pm25cli.models.shelf import ModelShelf

    shelf = ModelShelf(current_workspace())
    shelf.remove(model_id := shelf.resolve(name), force)
    log.info("Removed %s.", model_id)


def _show_validation(card: ModelCard) -> None:
    from pm25cli.cli.console import show_table

    if card.validation:
        period = f"{card.validation[0]['first']} to {card.validation[0]['last']}"
        names = ["weather", "rmse", "persistence_rmse", "mae", "bias", "count"]
        show_table(
            f"Validation{' on simulated data' * card.simulated}, issued {period}, before the final "
            "fit (µg/m³)",
            ["Weather", "RMSE", "Persistence", "MAE", "Bias", "Station-hours"],
            [[score[name] for name in names] for score in card.validation],
        )
