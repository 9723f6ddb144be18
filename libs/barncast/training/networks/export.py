"""A trained module as files."""

import io
import warnings

import safetensors.torch
import torch
from torch import nn

from barncast.models.form import Tensors
from barncast.models.recipe import GRAPH, RECIPE, WEIGHTS, Recipe


def files_of(recipe: Recipe, module: nn.Module, example: Tensors) -> dict[str, bytes]:
    return {
        RECIPE: recipe.model_dump_json().encode(),
        WEIGHTS: safetensors.torch.save(
            {name: one.contiguous() for name, one in module.state_dict().items()}
        ),
        GRAPH: onnx_graph(module, example),
    }


def onnx_graph(module: nn.Module, example: Tensors) -> bytes:
    """Only the number of houses is left open.

    It uses the tracing exporter, which takes a fraction of a second. Its warnings are about its age, and
    about batch sizes, which the tests check.
    """
    names, graph = ["steps", "guides"][: len(example)], io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            tuple(torch.from_numpy(one[:2]) for one in example),
            graph,  # type: ignore[arg-type]
            dynamo=False,
            input_names=names,
            output_names=["forecasts"],
            dynamic_axes={name: {0: "houses"} for name in (*names, "forecasts")},
        )
    return graph.getvalue()
