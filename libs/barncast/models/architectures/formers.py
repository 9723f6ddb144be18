"""Informer and Autoformer, from the `transformers` library's encoders and decoders.

The library's own forecasters sample step by step. These decode all steps in one pass under squared loss, as
the two models were published.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoformerConfig, AutoformerModel, InformerConfig, InformerModel

from barncast.models.designs import TransformerDesign


class _Former(nn.Module):
    def __init__(self, design: TransformerDesign, targets: int) -> None:
        super().__init__()
        self.targets = targets
        self.label = design.input_steps // 2  # the known steps that the decoder starts from
        self.ahead = design.horizons_min[-1] // design.step_min
        self.points = [self.label + minutes // design.step_min - 1 for minutes in design.horizons_min]
        self.sizes: dict[str, Any] = {
            "context_length": design.input_steps,
            "d_model": design.width,
            "encoder_layers": design.layers,
            "decoder_layers": 1,
            "encoder_attention_heads": 4,
            "decoder_attention_heads": 4,
            "encoder_ffn_dim": 4 * design.width,
            "decoder_ffn_dim": 4 * design.width,
            "encoder_layerdrop": 0.0,
            "decoder_layerdrop": 0.0,
            "dropout": 0.05,
            "use_cache": False,
        }

    def started(self, known: Tensor, rest: Tensor) -> Tensor:
        return torch.cat((known[:, -self.label :], rest[:, None].expand(-1, self.ahead, -1)), dim=1)

    def at_horizons(self, decoded: Tensor) -> Tensor:
        return decoded[:, self.points, : self.targets].transpose(1, 2)[..., None]


class Informer(_Former):
    def __init__(self, design: TransformerDesign, channels: int, targets: int) -> None:
        super().__init__(design, targets)
        config = InformerConfig(prediction_length=self.label + self.ahead, **self.sizes)
        config.feature_size = channels
        self.model = InformerModel(config)
        self.readout = nn.Linear(design.width, targets)

    def forward(self, steps: Tensor) -> Tensor:
        decoded = self.model.decoder(
            inputs_embeds=self.started(steps, torch.zeros_like(steps[:, 0])),
            encoder_hidden_states=self.model.encoder(inputs_embeds=steps).last_hidden_state,
        )
        return self.at_horizons(self.readout(decoded.last_hidden_state))


class Autoformer(_Former):
    def __init__(self, design: TransformerDesign, channels: int, targets: int) -> None:
        super().__init__(design, targets)
        config = AutoformerConfig(prediction_length=self.ahead, label_length=self.label, **self.sizes)
        config.feature_size = channels
        self.model = AutoformerModel(config)

    def forward(self, steps: Tensor) -> Tensor:
        seasonal, trend = self.model.decomposition_layer(steps)
        decoded = self.model.decoder(
            inputs_embeds=self.started(seasonal, torch.zeros_like(steps[:, 0])),
            trend=self.started(trend, steps.mean(dim=1)),
            encoder_hidden_states=self.model.encoder(inputs_embeds=steps).last_hidden_state,
        )
        return self.at_horizons(decoded.last_hidden_state + decoded.trend)


FORMERS = {"informer": Informer, "autoformer": Autoformer}
