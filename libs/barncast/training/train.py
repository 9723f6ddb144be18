"""Trains a model of any kind."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import ValidationError

from barncast.errors import InputError
from barncast.farms.settings import Settings
from barncast.models.card import Model
from barncast.models.runtimes import check_device
from barncast.training.dataset import Dataset
from barncast.training.kind import Kind, Run
from barncast.training.kinds import TRAINABLE

_Settings = TypeVar("_Settings", bound=Settings)


def train(dataset: Dataset, kind: str, settings: Settings | None = None, run: Run | None = None) -> Model:
    settings, run, started = settings or kind_named(kind).settings, run or Run(), time.process_time()
    check_device(run.device)
    model = kind_named(kind).train(dataset, settings, run)
    facts = {
        "kind": kind,
        "settings": {**settings.model_dump(mode="json"), "seed": run.seed},
        "training_cpu_s": round(time.process_time() - started, 2),
    }
    return replace(model, card=model.card.model_copy(update=facts))


def kind_named(name: str) -> Kind:
    if name not in TRAINABLE:
        raise InputError(f"{name!r} is not a kind of model; the kinds are {', '.join(TRAINABLE)}")
    return TRAINABLE[name]


def changed(settings: _Settings, changes: Mapping[str, Any]) -> _Settings:
    """Checked. A value may be text, with commas between the items of a list."""
    values = settings.model_dump()
    for name, value in changes.items():
        if name not in values:
            raise InputError(f"{name!r} is not a setting of this model; it has {', '.join(values)}")
        is_list = isinstance(values[name], tuple) and isinstance(value, str)
        values[name] = [item.strip() for item in value.split(",") if item.strip()] if is_list else value
    try:
        return type(settings).model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        where = f"{fault['loc'][0]}: " if fault["loc"] else ""
        raise InputError(where + fault["msg"].removeprefix("Value error, ")) from None


def parse_changes(pairs: Iterable[str]) -> dict[str, str]:
    changes = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"{pair!r} is not a setting written as NAME=VALUE")
        changes[name.strip()] = value.strip()
    return changes
