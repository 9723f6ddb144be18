"""The module that a recipe describes."""

import safetensors.torch
from torch import nn

from barncast.models.architectures.broiler import SeTcnTransformer
from barncast.models.architectures.duck import MultiFactorLstm
from barncast.models.architectures.heads import Levels, Quantiles
from barncast.models.architectures.layer import AttentionCnnLstm
from barncast.models.architectures.recurrent import Recurrent
from barncast.models.designs import BroilerDesign, DuckDesign, LayerDesign, RecurrentDesign, TransformerDesign
from barncast.models.network import form_of
from barncast.models.recipe import Recipe


def build(recipe: Recipe) -> nn.Module:
    form, design, targets = form_of(recipe), recipe.design, len(recipe.targets)
    channels, horizons, vectors = len(form.channels), len(form.learnt_horizons_min), 1
    body: nn.Module
    match design:
        case LayerDesign():
            body, width = AttentionCnnLstm(design, channels), design.dense_units
        case DuckDesign():
            reads = [
                [place for place, name in enumerate(form.channels) if name in (*recipe.chosen[target], "")]
                for target in recipe.targets
            ]
            body, width, vectors = MultiFactorLstm(design, reads), design.units, targets
        case BroilerDesign():
            body, width = SeTcnTransformer(design, channels), design.dense_units
        case RecurrentDesign():
            body = recurrent = Recurrent(design, channels)
            width = recurrent.width
        case TransformerDesign():
            from barncast.models.architectures.formers import FORMERS

            return FORMERS[design.architecture](design, channels, targets)
    if design.improved:
        return Quantiles(body, width, vectors, targets, horizons)
    return Levels(body, width, vectors, (targets, horizons, 1))


def rebuild(recipe: Recipe, weights: bytes) -> nn.Module:
    module = build(recipe)
    module.load_state_dict(safetensors.torch.load(weights))
    return module.eval()
