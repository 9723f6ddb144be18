"""`barncast train`."""

from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated

import typer

from barncast.times import iso
from barncast_services.commands import options
from barncast_services.commands.learning import Changes, Device, Houses, Seed, SomeFiles, Until, source_of

if TYPE_CHECKING:
    from barncast.models.card import Card

_SHOWN_HORIZONS_MIN = (5, 15, 30, 60, 360, 1440)


def _list_kinds(wanted: bool) -> None:
    if not wanted:
        return
    from textwrap import fill

    from barncast.training.kinds import DEFAULT_KIND, TRAINABLE

    for name, kind in TRAINABLE.items():
        print(f"{name}{' (the default)' * (name == DEFAULT_KIND)}: {kind.about}")
        pairs = (
            f"{key}={','.join(map(str, value)) if isinstance(value, tuple) else str(value).lower()}"
            for key, value in kind.settings
            if key != "architecture"
        )
        print(
            fill(
                " ".join(pairs), 110, initial_indent="    ", subsequent_indent="    ", break_long_words=False
            )
        )
    raise typer.Exit


def train(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model store, as --models takes it.")],
    files: SomeFiles = None,
    config: options.Config = None,
    until: Until = None,
    houses: Houses = None,
    model: Annotated[
        str | None, typer.Option(metavar="KIND", help="By default, the one that scores best.")
    ] = None,
    changes: Changes = None,
    from_tune: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Take the kind and settings that `tune` found best.")
    ] = None,
    list_kinds: Annotated[
        bool,
        typer.Option(
            "--list", is_eager=True, callback=_list_kinds, help="Show the kinds and their settings."
        ),
    ] = False,
    seed: Seed = 0,
    device: Device = "cpu",
    timezone: options.Timezone = None,
    date_order: options.DateOrder = None,
    mapping: options.Mapping = None,
    data: options.Data = options.DATA,
    kafka: options.Kafka = None,
    topic_prefix: options.TopicPrefix = options.TOPIC_PREFIX,
) -> None:
    """Train a forecasting model, and add it to a model store."""
    from barncast.models.runtimes import check_device
    from barncast.models.store import ModelStore
    from barncast.training import train as training
    from barncast.training.kind import Run
    from barncast.training.kinds import DEFAULT_KIND
    from barncast.training.tuning.best import Best
    from barncast_services.learning.source import time_ms
    from barncast_services.learning.terminal import progress_bar
    from barncast_services.out_folder import writing_to

    best = Best.read(from_tune, model) if from_tune else Best(kind=DEFAULT_KIND if model is None else model)
    kind, wanted = best.kind, best.settings | training.parse_changes(changes or ())
    settings = training.changed(training.kind_named(kind).settings, wanted)
    until_ms = time_ms("--until", until, timezone)
    check_device(device)
    source = source_of(files, config, houses, (timezone, date_order, mapping), (data, kafka, topic_prefix))
    with progress_bar() as bar:
        history = source.read(until_ms)
        with writing_to(out):
            out.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=out).close()  # so that minutes of training are not lost
            bar.announce(f"Training {kind}")
            trained = training.train(history.dataset, kind, settings, Run(seed, device, bar.advance_to))
            card = ModelStore(out).save(trained).card
    print(*history.notes, *_summary(card), f"Saved {out / card.name}. Serve it with --models {out}", sep="\n")


def _summary(card: "Card") -> list[str]:
    import pandas as pd

    from barncast_services.learning.terminal import ratio_table

    data, houses = card.data, len(card.data.houses)
    lines = [
        f"Learnt from {data.windows:,} windows of {houses:,} house{'s' * (houses != 1)}, "
        f"{iso(data.from_ms)} to {iso(data.to_ms)}: {card.parameters:,} parameters, "
        f"in {card.training_cpu_s:.0f} CPU seconds."
    ]
    lines += card.notes
    shown = [one for one in card.backtest if one.persistence_mae and one.horizon_min in _SHOWN_HORIZONS_MIN]
    if shown:
        ratios = pd.Series({(one.quantity, one.horizon_min): one.mae / one.persistence_mae for one in shown})
        lines += ["MAE over persistence's, on origins that were held back:", ratio_table(ratios.unstack())]
    return lines
