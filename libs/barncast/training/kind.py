"""What it takes to be a kind of model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from barncast.farms.settings import Settings
from barncast.models.card import Model
from barncast.training.dataset import Dataset


def _unseen(share_done: float) -> None:
    pass


@dataclass(frozen=True)
class Run:
    """How to train, as against what."""

    seed: int = 0
    device: str = "cpu"
    progress: Callable[[float], None] = _unseen
    """Takes the share of the work that is done."""


Trainer: TypeAlias = Callable[[Dataset, Any, Run], Model]
"""Takes the kind's settings. Raises InputError where the history is too short or lacks something.

It fills in the card, with `backtest` from origins that it held back. `train` sets the kind, the
settings and the training time.
"""


@dataclass(frozen=True)
class Kind:
    about: str
    """One line, for `barncast train --list`."""
    settings: Settings
    """The defaults. They are plain values, which `--set NAME=VALUE` and a search can change."""
    train: Trainer
    """Imports heavy libraries only when it is called."""
