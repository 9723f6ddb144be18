"""The duck paper's multi-factor LSTM: an LSTM for each factor, over the inputs chosen for it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from barncast.models.designs import DuckDesign


class _Factor(nn.Module):
    channels: Tensor

    def __init__(self, design: DuckDesign, channels: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("channels", torch.tensor(channels), persistent=False)
        dropout = design.dropout if design.layers > 1 else 0  # it lies between layers
        self.lstm = nn.LSTM(len(channels), design.units, design.layers, batch_first=True, dropout=dropout)

    def forward(self, steps: Tensor) -> Tensor:
        return self.lstm(steps.index_select(2, self.channels))[0][:, -1]


class MultiFactorLstm(nn.Module):
    def __init__(self, design: DuckDesign, channels_by_factor: Sequence[Sequence[int]]) -> None:
        super().__init__()
        self.factors = nn.ModuleList(_Factor(design, channels) for channels in channels_by_factor)

    def forward(self, steps: Tensor) -> Tensor:
        return torch.stack([factor(steps) for factor in self.factors], dim=1)
