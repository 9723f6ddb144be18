"""The trained models that a stage may use. A stage does no I/O, so its driver fills the shelf."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from zlib import crc32

from barncast.air.next_day.forecaster import NextDayForecaster
from barncast.errors import InputError
from barncast.forecast.perceptron import WEIGHTS, Perceptron
from barncast.forecast.trajectory import HORIZONS_MIN
from barncast.models.card import Card, Model
from barncast.models.predictor import Predictor


@dataclass(frozen=True)
class Ready:
    card: Card
    engine: Perceptron | Predictor

    @cached_property
    def checksum(self) -> int:
        """Tells apart models of one name, as from two stores."""
        return crc32(self.card.model_dump_json().encode())


@dataclass(frozen=True)
class Unusable:
    cause: str


@dataclass(frozen=True)
class Shelf:
    models: Mapping[str, Ready | Unusable] = field(default_factory=dict)
    newest: str | None = None
    """Serves every house without an assignment."""
    next_day: NextDayForecaster | None = None

    @classmethod
    def of(cls, model: Model, device: str = "cpu") -> "Shelf":
        """One model for all houses."""
        name = model.card.name or model.card.kind
        return cls({name: make_ready(model, device)}, name)

    def __getitem__(self, name: str) -> Ready | Unusable:
        return self.models.get(name) or Unusable("this forecaster was not given it; see --models")


def make_ready(model: Model, device: str = "cpu") -> Ready:
    """Raises InputError for a damaged model. The tuned one is so small that it always runs on the CPU."""
    if model.card.family == "air":
        raise InputError(
            f"{model.card.name} forecasts only the next day's air quality index. The newest such model "
            "serves the places that it learnt from, and `barncast train` backtests it"
        )
    try:
        if model.card.family == "tuned":
            return Ready(model.card, Perceptron.from_bytes(model.files.get(WEIGHTS, b"")))

        from barncast.models.runtimes import open_network

        network = open_network(model, device)
        if not set(network.horizons_min) <= set(HORIZONS_MIN):
            raise ValueError("it has a horizon that no trajectory has")
        return Ready(model.card, network)
    except InputError:
        raise
    except Exception as error:  # each runtime has errors of its own, and none may stop the forecasts
        raise InputError(f"the model {model.card.name} cannot be used ({error}). Train again") from None
