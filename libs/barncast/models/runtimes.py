"""Makes a stored network ready to forecast: with ONNX Runtime on a CPU, or with torch on a GPU."""

from importlib.util import find_spec

from pydantic import ValidationError

from barncast.arrays import Floats
from barncast.errors import InputError
from barncast.models.card import Model
from barncast.models.form import Tensors
from barncast.models.network import NetworkPredictor
from barncast.models.recipe import GRAPH, RECIPE, WEIGHTS, Recipe

_GPU_BATCH = 4096


def open_network(model: Model, device: str = "cpu") -> NetworkPredictor:
    """`device` is `cpu` or `cuda`. Raises InputError for a damaged model, or a device that is not there."""
    check_device(device)
    recipe = recipe_of(model)
    if device == "cpu":
        return NetworkPredictor(recipe, OnnxNetwork(model), model.card.parameters)

    from barncast.models.architectures.build import rebuild
    from barncast.models.torch_runtime import GraphedNetwork

    network = GraphedNetwork(rebuild(recipe, _file(model, WEIGHTS)), device)
    return NetworkPredictor(recipe, network, model.card.parameters, _GPU_BATCH)


def recipe_of(model: Model) -> Recipe:
    try:
        return Recipe.model_validate_json(_file(model, RECIPE))
    except ValidationError as error:
        raise _damaged(model, f"{RECIPE}: {error.errors()[0]['msg']}") from None


def require(package: str, extra: str, user: str) -> None:
    if find_spec(package) is None:
        raise InputError(
            f"{user} needs {package}, which is not installed. In the clone: pip install '.[{extra}]'"
        )


def check_device(device: str) -> None:
    if device not in ("cpu", "cuda"):
        raise InputError(f"{device!r} is not a device; use cpu or cuda")
    if device == "cuda":
        require("torch", "networks", "a GPU")
        import torch

        if not torch.cuda.is_available():
            raise InputError("a GPU was asked for, but torch finds none on this machine. Use the device cpu")


class OnnxNetwork:
    def __init__(self, model: Model) -> None:
        import onnxruntime

        graph, options = _file(model, GRAPH), onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a service grows by workers, and idle threads spin
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no base class of their own
            raise _damaged(model, f"{GRAPH}: {error}") from None
        self._names = [given.name for given in self._session.get_inputs()]

    def __call__(self, tensors: Tensors) -> Floats:
        return self._session.run(None, dict(zip(self._names, tensors, strict=True)))[0]


def _file(model: Model, name: str) -> bytes:
    if name not in model.files:
        raise _damaged(model, f"it has no {name}")
    return model.files[name]


def _damaged(model: Model, cause: str) -> InputError:
    return InputError(f"the model {model.card.name} is damaged ({cause}). Restore it, or train again")
