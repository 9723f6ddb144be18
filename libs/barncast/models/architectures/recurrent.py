"""The recurrent baselines."""

import torch
from torch import Tensor, nn

from barncast.models.designs import RecurrentDesign

_CELLS = {"rnn": nn.RNN, "lstm": nn.LSTM, "bilstm": nn.LSTM, "gru": nn.GRU}


class Recurrent(nn.Module):
    def __init__(self, design: RecurrentDesign, channels: int) -> None:
        super().__init__()
        both_ways = design.architecture == "bilstm"
        self.units, self.width = design.units, design.units * (1 + both_ways)
        self.cells = _CELLS[design.architecture](
            channels, design.units, design.layers, batch_first=True, bidirectional=both_ways
        )

    def forward(self, steps: Tensor) -> Tensor:
        states = self.cells(steps)[0]
        # The backward direction, if there is one, has read everything at the first step.
        return torch.cat((states[:, -1, : self.units], states[:, 0, self.units :]), dim=1)[:, None]
