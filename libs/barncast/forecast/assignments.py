"""Which trained model serves which house."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from barncast.errors import InputError
from barncast.farms.config import Assignment, FarmChange
from barncast.stream.names import Path
from barncast.stream.state import Saved

_WHOLE_FARM = ""
_MODELS_KEPT = 20
"""How far a roll-back can go. A nightly assignment must not make a farm's settings grow for ever."""


class Scope(NamedTuple):
    """Within a farm: one house, the houses of one species, or with neither, all."""

    house: str | None = None
    species: str | None = None

    @classmethod
    def checked(cls, farm: str | None, house: str | None, species: str | None) -> "Scope":
        if "" in (farm, house, species):
            raise InputError("--farm, --house and --species cannot be empty")
        if house and species:
            raise InputError("give --house or --species, not both")
        if not farm and not species:
            raise InputError("--house needs its --farm" if house else "give --farm, or --species")
        return cls(house, species and species.strip().lower())

    def of(self, farm: str) -> str:
        return f"{farm}/{self.house}" if self.house else f"{farm}, {self.species or 'all'} houses"

    def models_in(self, change: FarmChange) -> tuple[str, ...]:
        return next((one.models for one in change.assignments if (one.house, one.species) == self), ())


def with_model(change: FarmChange, scope: Scope, model: str) -> FarmChange:
    farm, models = change.farm, scope.models_in(change)
    if scope.house and scope.house not in (houses := [house.id for house in farm.house]):
        raise InputError(f"{farm.id} has no house {scope.house!r}; it has {', '.join(houses) or 'none'}")
    if scope.species and scope.species not in (house.species for house in farm.house):
        raise InputError(f"{farm.id} has no house of the species {scope.species!r}")
    return (
        change if models[-1:] == (model,) else _with_models(change, scope, (*models, model)[-_MODELS_KEPT:])
    )


def rolled_back(change: FarmChange, scope: Scope) -> FarmChange:
    if not (models := scope.models_in(change)):
        raise InputError(
            f"nothing is assigned to {scope.of(change.farm.id)}. To go back from the newest, assign another"
        )
    return _with_models(change, scope, models[:-1])


def _with_models(change: FarmChange, scope: Scope, models: tuple[str, ...]) -> FarmChange:
    others = [one for one in change.assignments if (one.house, one.species) != scope]
    own = [Assignment(house=scope.house, species=scope.species, models=models)] if models else []
    return change.model_copy(update={"assignments": (*others, *own)})


def assigned_models(change: FarmChange) -> dict[str, str]:
    """By house, and under an empty name for the farm's other houses. The narrowest assignment wins."""
    chosen: dict[str, str] = {}
    for one in sorted(change.assignments, key=lambda one: (bool(one.house), bool(one.species))):
        of_species = [house.id for house in change.farm.house if house.species == one.species]
        if one.models:
            houses = [one.house] if one.house else of_species if one.species else [_WHOLE_FARM]
            chosen |= dict.fromkeys(houses, one.models[-1])
    return chosen


class Assignments:
    """A piece of the stage's state, since a restarted stage does not see past changes again."""

    def __init__(self) -> None:
        self._by_farm: dict[str, tuple[int, dict[str, str]]] = {}
        self._changed: set[str] = set()
        self._models: set[str] | None = None

    @property
    def models(self) -> set[str]:
        if self._models is None:
            self._models = {model for _, chosen in self._by_farm.values() for model in chosen.values()}
        return self._models

    def of(self, house: Path) -> str | None:
        _, chosen = self._by_farm.get(house[0], (0, {}))
        return chosen.get(house[1]) or chosen.get(_WHOLE_FARM)

    def change(self, change: FarmChange) -> None:
        farm = change.farm.id
        if farm not in self._by_farm or change.version > self._by_farm[farm][0]:
            self._by_farm[farm], self._models = (change.version, assigned_models(change)), None
            self._changed.add(farm)

    def changes(self) -> Iterator[Saved]:
        changed, self._changed = sorted(self._changed), set()
        return (Saved((farm,), 0, [], json.dumps(self._by_farm[farm]).encode()) for farm in changed)

    def load(self, saved: Saved) -> None:
        version, chosen = json.loads(saved.data)
        self._by_farm[saved.owner[0]], self._models = (version, chosen), None
