"""The contenders that can be asked for by name."""

from collections.abc import Mapping, Sequence
from functools import partial

from barncast.errors import InputError
from barncast.farms.settings import Settings
from barncast.forecast.trajectory import HORIZONS_MIN, MODEL
from barncast.models.card import Model
from barncast.models.designs import AnyDesign, Design, RecurrentDesign, TransformerDesign
from barncast.models.predictor import Predictor
from barncast.models.runtimes import open_network, require
from barncast.training.backtest.baselines import Chronos, Persistence, Yesterday
from barncast.training.backtest.contender import Contender, InStage, Task
from barncast.training.dataset import Dataset
from barncast.training.kinds import DEFAULT_KIND, KINDS
from barncast.training.train import changed, parse_changes, train

_UNTRAINED: dict[str, Contender] = {
    "persistence": Persistence,
    "yesterday": Yesterday,
    MODEL: lambda past, task: InStage(),
    "chronos-2": Chronos,
}
_NETWORK_BASELINES: dict[str, AnyDesign] = {
    "rnn": RecurrentDesign(architecture="rnn", horizons_min=HORIZONS_MIN),
    "lstm": RecurrentDesign(architecture="lstm", horizons_min=HORIZONS_MIN),
    "bilstm": RecurrentDesign(architecture="bilstm", horizons_min=HORIZONS_MIN),
    "gru": RecurrentDesign(architecture="gru", horizons_min=HORIZONS_MIN),
    "informer": TransformerDesign(architecture="informer"),
    "autoformer": TransformerDesign(architecture="autoformer"),
}
UNTRAINED_FIELD = ("persistence", "yesterday", MODEL)
USUAL_FIELD = (*UNTRAINED_FIELD, DEFAULT_KIND)


def contenders(descriptions: Sequence[str], common: Mapping[str, object]) -> dict[str, Contender]:
    """With persistence first, whether it was asked for or not."""
    field = {" ".join(one.split()): contender(one, common) for one in ("persistence", *descriptions)}
    for key in common:
        if not any(key in type(_defaults(one.split()[0])).model_fields for one in field):
            raise InputError(f"{key!r} is not a setting of any of these models: {', '.join(field)}")
    return field


def contender(description: str, common: Mapping[str, object] | None = None) -> Contender:
    """A name, then any settings: `se-tcn-transformer kalman=false`. Of `common`, it takes what it has."""
    name, *pairs = description.split() or [""]
    if name in _UNTRAINED:
        if pairs:
            raise InputError(f"{name} has no settings")
        return _UNTRAINED[name]
    defaults = _defaults(name)
    own = {key: value for key, value in (common or {}).items() if key in type(defaults).model_fields}
    settings = changed(defaults, own | parse_changes(pairs))
    if name in _NETWORK_BASELINES:
        require("transformers" if isinstance(settings, TransformerDesign) else "torch", "baselines", name)
    return partial(_trained, name, settings)


def _defaults(name: str) -> Settings:
    if name in _UNTRAINED:
        return Settings()
    if name not in (*KINDS, *_NETWORK_BASELINES):
        known = ", ".join((*_UNTRAINED, *KINDS, *_NETWORK_BASELINES))
        raise InputError(f"{name!r} is not a model that can be backtested; those are {known}")
    return KINDS[name].settings if name in KINDS else _NETWORK_BASELINES[name]


def as_served(model: Model, device: str = "cpu") -> Predictor | InStage:
    """A paper's network is scored by itself. A tuned one is part of the forecaster, and runs in its stage."""
    return open_network(model, device) if model.card.family == "network" else InStage(model)


def _trained(name: str, settings: Settings, past: Dataset, task: Task) -> Predictor | InStage:
    if isinstance(settings, Design) and not settings.targets:
        settings = changed(settings, {"targets": task.targets})
    if name in _NETWORK_BASELINES:
        from barncast.training.networks.trainer import fit_network

        assert isinstance(settings, RecurrentDesign | TransformerDesign)
        return fit_network(past, settings, task.run).predictor
    return as_served(train(past, name, settings, task.run), task.run.device)
