"""`barncast models`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from barncast.errors import InputError
from barncast_services.commands.options import DATA, TOPIC_PREFIX, Data, Kafka, TopicPrefix

if TYPE_CHECKING:
    from barncast.farms.config import FarmChange
    from barncast.forecast.assignments import Scope
    from barncast_services.installation import Installation

models = typer.Typer(help="List trained models, assign one, or roll it back.")

Models = Annotated[
    Path | None, typer.Option(metavar="DIR", help="From `train --out`. The newest serves unassigned houses.")
]
ServingDevice = Annotated[Literal["cpu", "cuda"], typer.Option(help="With --models: where networks run.")]

Store = Annotated[Path, typer.Option("--models", metavar="DIR", help="The model store.")]
Farm = Annotated[str | None, typer.Option(metavar="ID", help="Without it, --species applies to every farm.")]
House = Annotated[str | None, typer.Option(metavar="ID", help="One house of that farm.")]
Species = Annotated[str | None, typer.Option(metavar="NAME", help="The houses that hold this species.")]


@models.command("list")
def list_models(
    store: Store, data: Data = DATA, kafka: Kafka = None, topic_prefix: TopicPrefix = TOPIC_PREFIX
) -> None:
    """Show the store's models, and an installation's assignments."""
    import asyncio

    from barncast.forecast.assignments import Scope
    from barncast.models.store import ModelStore, newest_of
    from barncast_services.installation import Installation

    ModelStore(store).newest()  # says why, if there is none
    for name in (names := ModelStore(store).names()):
        role = " (the newest, for houses with no assignment)" * (name == newest_of(names))
        role += " (the newest for the next day's air quality)" * (name == newest_of(names, next_day=True))
        print(f"{name}{role}: {_about(store, name)}")
    installation = Installation(data, kafka, topic_prefix)
    if installation.exists or data != DATA:
        for change in asyncio.run(_farms(installation)):
            for one in change.assignments:
                *earlier, model = one.models
                before = f" (before it: {', '.join(reversed(earlier))})" * bool(earlier)
                print(f"{Scope(one.house, one.species).of(change.farm.id)}: {model}{before}")


@models.command()
def assign(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A name from `models list`, or built-in.")],
    store: Annotated[Path | None, typer.Option("--models", metavar="DIR", help="The model store.")] = None,
    farm: Farm = None,
    house: House = None,
    species: Species = None,
    data: Data = DATA,
    kafka: Kafka = None,
    topic_prefix: TopicPrefix = TOPIC_PREFIX,
) -> None:
    """Let a model serve a farm, a house or a species, from the next window on."""
    from barncast.forecast.assignments import Scope, with_model
    from barncast.forecast.shelf import make_ready
    from barncast.forecast.trajectory import MODEL
    from barncast.models.store import ModelStore
    from barncast_services.installation import Installation

    scope = Scope.checked(farm, house, species)
    if model != MODEL:
        if store is None:
            raise InputError(f"add --models DIR, the store that holds {model}")
        make_ready(ModelStore(store).load(model))
    _edit(
        Installation(data, kafka, topic_prefix), farm, scope, lambda change: with_model(change, scope, model)
    )


@models.command("roll-back")
def roll_back(
    farm: Farm = None,
    house: House = None,
    species: Species = None,
    data: Data = DATA,
    kafka: Kafka = None,
    topic_prefix: TopicPrefix = TOPIC_PREFIX,
) -> None:
    """Undo the last assignment to a farm, a house or a species."""
    from barncast.forecast.assignments import Scope, rolled_back
    from barncast_services.installation import Installation

    scope = Scope.checked(farm, house, species)
    _edit(Installation(data, kafka, topic_prefix), farm, scope, lambda change: rolled_back(change, scope))


def _about(store: Path, name: str) -> str:
    from statistics import geometric_mean

    from barncast.models.store import ModelStore
    from barncast.times import iso

    try:
        card = ModelStore(store).load(name).card
    except InputError as error:
        return str(error)
    houses = len(card.data.houses)
    about = (
        f"{', '.join(card.targets)}, from {houses:,} house{'s' * (houses != 1)} up to {iso(card.data.to_ms)}"
    )
    ratios = [
        score.mae / score.persistence_mae for score in card.backtest if score.mae and score.persistence_mae
    ]
    return f"{about}; MAE {geometric_mean(ratios):.2f} of persistence's" if ratios else about


def _check_exists(installation: "Installation") -> None:
    if not installation.exists:
        raise InputError(
            f"nothing is stored in {installation}. Give the --data or --kafka of `barncast run`, "
            "after it has run once with --config"
        )


async def _farms(installation: "Installation") -> list["FarmChange"]:
    _check_exists(installation)
    async with installation.log() as log:
        return sorted(await log.farms(), key=lambda change: change.farm.id)


def _edit(
    installation: "Installation",
    farm: str | None,
    scope: "Scope",
    edit: Callable[["FarmChange"], "FarmChange"],
) -> None:
    """Of one farm, or of every farm that the edit applies to."""
    import asyncio

    from barncast_services.installation import change_farm

    async def apply() -> None:
        async with installation.log() as log:
            farms = [farm] if farm else _farms_that_take(edit, await log.farms())
            for one in farms:
                await change_farm(log, one, edit)
            for change in await log.farms():
                if change.farm.id in farms:
                    now = scope.models_in(change)[-1:] or ["no model of its own"]
                    print(f"{scope.of(change.farm.id)}: {now[0]}")

    _check_exists(installation)
    asyncio.run(apply())


def _farms_that_take(edit: Callable[["FarmChange"], "FarmChange"], changes: list["FarmChange"]) -> list[str]:
    farms, refusal = [], InputError("there is no farm. List them in farms.toml")
    for change in changes:
        try:
            edit(change)
            farms.append(change.farm.id)
        except InputError as error:
            refusal = error
    if not farms:
        raise refusal
    return farms
