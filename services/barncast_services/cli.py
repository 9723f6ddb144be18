"""The `barncast` command."""

import sys

import typer

from barncast.errors import InputError
from barncast_services.commands.aqi import aqi
from barncast_services.commands.backtest import backtest
from barncast_services.commands.calibrate import calibrate
from barncast_services.commands.demo import demo
from barncast_services.commands.importing import apply, import_history
from barncast_services.commands.models import models
from barncast_services.commands.replay import replay
from barncast_services.commands.run import run
from barncast_services.commands.simulate import simulate
from barncast_services.commands.token import token
from barncast_services.commands.train import train
from barncast_services.commands.transfer import transfer
from barncast_services.commands.tune import tune
from barncast_services.commands.unassigned import unassigned

app = typer.Typer(
    help="Climate forecasts and alarms for livestock houses.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo, replay, run, simulate, train, backtest, tune, aqi, unassigned):
    app.command()(command)
app.command("import")(import_history)
app.command()(apply)
app.command()(calibrate)
app.command()(transfer)
app.add_typer(token, name="token")
app.add_typer(models, name="models")


def main() -> None:
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], "barncast", standalone_mode=False))
    except typer.TyperException as error:
        sys.exit(_complain(error.format_message()))
    except InputError as error:
        sys.exit(_complain(str(error)))


def _complain(message: str) -> int:
    print("barncast:", " ".join(message.splitlines()), file=sys.stderr)
    return 2
