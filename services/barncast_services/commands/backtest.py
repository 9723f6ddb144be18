"""`barncast backtest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from barncast.errors import InputError
from barncast.times import iso
from barncast_services.commands import options
from barncast_services.commands.learning import Changes, Device, Houses, Seed, SomeFiles, Until, source_of

if TYPE_CHECKING:
    from barncast.models.card import Model

_MODEL_HELP = (
    "A kind from `train --list`, or persistence, yesterday, built-in, rnn, lstm, bilstm, gru, informer, "
    "autoformer or chronos-2; then any settings, as in 'se-tcn-transformer kalman=false'. May be repeated."
)


def backtest(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the table and the report.")],
    files: SomeFiles = None,
    config: options.Config = None,
    descriptions: Annotated[
        list[str] | None, typer.Option("--model", metavar="NAME", help=_MODEL_HELP)
    ] = None,
    models: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Score this store's newest model, after its history.")
    ] = None,
    changes: Changes = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="The first origin. By default, 70 % in.")
    ] = None,
    until: Until = None,
    folds: Annotated[int, typer.Option(min=1, max=100, help="How often models are trained afresh.")] = 1,
    origins: Annotated[int, typer.Option(min=1, max=200_000, help="The most origins to draw.")] = 3000,
    quantities: Annotated[
        list[str] | None,
        typer.Option(
            "--quantity", metavar="NAME", help="By default temperature and humidity. May be repeated."
        ),
    ] = None,
    horizons: Annotated[str, typer.Option(help="In minutes.")] = "5,15,30,60,360,1440",
    houses: Houses = None,
    seed: Seed = 0,
    device: Device = "cpu",
    timezone: options.Timezone = None,
    date_order: options.DateOrder = None,
    mapping: options.Mapping = None,
    data: options.Data = options.DATA,
    kafka: options.Kafka = None,
    topic_prefix: options.TopicPrefix = options.TOPIC_PREFIX,
) -> None:
    """Compare forecasters on history that they have not learnt from."""
    from barncast.models.runtimes import check_device
    from barncast.models.store import ModelStore
    from barncast.training.backtest import field, rolling
    from barncast.training.kind import Run
    from barncast.training.train import parse_changes
    from barncast_services.learning.report import REPORT, SCORES, BacktestReport
    from barncast_services.learning.source import time_ms
    from barncast_services.learning.terminal import progress_bar, ratio_table
    from barncast_services.out_folder import draft_of

    check_device(device)
    usual = field.UNTRAINED_FIELD if models else field.USUAL_FIELD
    contenders = field.contenders(descriptions or usual, parse_changes(changes or ()))
    from_ms, until_ms = time_ms("--from", start, timezone), time_ms("--until", until, timezone)
    stored = ModelStore(models).load(ModelStore(models).newest()) if models else None
    if stored:
        from_ms = _after_its_history(stored, from_ms)
        contenders[stored.card.name] = lambda past, task: field.as_served(stored, device)
        if not quantities and not set(stored.card.targets) & set(rolling.USUAL_TARGETS):
            quantities = list(stored.card.targets)
    ahead = _horizons_min(horizons)
    source = source_of(files, config, houses, (timezone, date_order, mapping), (data, kafka, topic_prefix))
    with progress_bar() as bar:
        history = source.read(until_ms)
        if stored and history.dataset.range.to_ms <= stored.card.data.to_ms:
            raise InputError(
                f"--models: {stored.card.name} has learnt from data up to {iso(stored.card.data.to_ms)}, "
                "and there are no later readings to test it on. Train it with --until"
            )
        run = Run(seed, device, bar.advance_to)
        plan = rolling.Plan(tuple(quantities or ()), ahead, from_ms, folds, origins, run)
        with draft_of(out, (SCORES, REPORT), files or ()) as draft:
            result = rolling.backtest(history.dataset, contenders, plan, bar.announce)
            if stored:
                result.costs.loc[stored.card.name, "training_cpu_s"] = stored.card.training_cpu_s
            report = BacktestReport(result, history, timezone)
            report.write(draft)
    print(*report.summary(), "MAE over persistence's:", ratio_table(report.ratios), sep="\n")
    print(f"Open {out / REPORT}")


def _after_its_history(model: "Model", from_ms: int | None) -> int:
    learnt_ms = model.card.data.to_ms
    if from_ms is not None and from_ms < learnt_ms:
        raise InputError(f"--from: {model.card.name} has learnt from the history up to {iso(learnt_ms)}")
    return learnt_ms if from_ms is None else from_ms


def _horizons_min(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.split(",")))
    except ValueError:
        raise InputError(f"--horizons: {text!r} is not a list of minutes, such as 5,60,1440") from None
