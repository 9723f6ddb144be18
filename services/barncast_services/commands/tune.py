"""`barncast tune`."""

from pathlib import Path
from typing import Annotated

import typer

from barncast.errors import InputError
from barncast_services.commands import options
from barncast_services.commands.learning import Changes, Device, Houses, Seed, SomeFiles, Until, source_of


def tune(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the results. A search there is resumed.")],
    files: SomeFiles = None,
    config: options.Config = None,
    until: Until = None,
    houses: Houses = None,
    model: Annotated[str | None, typer.Option(metavar="KIND", help="One of `barncast train --list`.")] = None,
    changes: Changes = None,
    ranges: Annotated[
        list[str] | None,
        typer.Option("--range", metavar="NAME=LOW:HIGH", help="A setting to search. May be repeated."),
    ] = None,
    methods: Annotated[str, typer.Option(help="The searches to run.")] = "poa,pso,random",
    trials: Annotated[int, typer.Option(min=1, max=10_000, help="Trainings for each search.")] = 22,
    repeats: Annotated[int, typer.Option(min=1, max=100, help="Runs of each search, from other seeds.")] = 1,
    population: Annotated[int, typer.Option(min=2, max=1000, help="Pelicans, or particles.")] = 4,
    radius: Annotated[float, typer.Option(min=0, max=10, help="The pelicans' R.")] = 0.2,
    seed: Seed = 0,
    device: Device = "cpu",
    timezone: options.Timezone = None,
    date_order: options.DateOrder = None,
    mapping: options.Mapping = None,
    data: options.Data = options.DATA,
    kafka: options.Kafka = None,
    topic_prefix: options.TopicPrefix = options.TOPIC_PREFIX,
) -> None:
    """Search for a model's best settings: pelicans, a particle swarm and chance, on the same budget."""
    from barncast.models.runtimes import check_device
    from barncast.training import train as training
    from barncast.training.kind import Run
    from barncast.training.kinds import DEFAULT_KIND
    from barncast.training.tuning.searchers import SEARCHERS, Plan
    from barncast.training.tuning.space import space_of
    from barncast_services.learning.source import time_ms
    from barncast_services.learning.terminal import progress_bar
    from barncast_services.learning.tuning import Tuning

    kind = DEFAULT_KIND if model is None else model
    settings = training.changed(training.kind_named(kind).settings, training.parse_changes(changes or ()))
    wanted = list(dict.fromkeys(name.strip().lower() for name in methods.split(",")))
    if not set(wanted) <= set(SEARCHERS):
        raise InputError(f"--methods: {methods!r} is not a list out of {','.join(SEARCHERS)}")
    if not radius >= 0:
        raise InputError("--radius: give a number, such as 0.2")
    plan, space = Plan(trials, population, radius), space_of(settings, ranges or ())
    tuning = Tuning(kind, settings, space, plan, wanted, repeats, Run(seed, device), out)
    until_ms = time_ms("--until", until, timezone)
    check_device(device)
    source = source_of(files, config, houses, (timezone, date_order, mapping), (data, kafka, topic_prefix))
    with progress_bar() as bar:
        history = source.read(until_ms)
        bar.announce(f"Tuning {kind}")
        summary = tuning.run_on(history.dataset, bar.advance_to)
    print(*history.notes, *summary, sep="\n")
