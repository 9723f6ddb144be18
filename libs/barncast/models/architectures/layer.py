"""The layer paper's attention CNN-BiLSTM-LSTM."""

import torch
from torch import Tensor, nn

from barncast.models.designs import LayerDesign


def attend(steps: Tensor) -> Tensor:
    """Weighs each step by how fast it changed. Nothing here is learnt."""
    before = torch.cat((steps[:, :1], steps[:, :-1]), dim=1)
    return steps * torch.softmax((steps - before).abs(), dim=1)


class AttentionCnnLstm(nn.Module):
    def __init__(self, design: LayerDesign, channels: int) -> None:
        super().__init__()
        self.attention = design.attention
        self.convolution = nn.Conv1d(channels, design.filters, kernel_size=3, padding=1)
        self.bilstm = nn.LSTM(design.filters, design.bilstm_units, batch_first=True, bidirectional=True)
        self.lstm = nn.LSTM(2 * design.bilstm_units, design.lstm_units, batch_first=True)
        self.fusion = nn.Sequential(
            nn.Dropout(design.dropout),
            nn.Linear(design.lstm_units, design.dense_units),
            nn.BatchNorm1d(design.dense_units),
            nn.ReLU(),
            nn.Dropout(design.dropout),
        )

    def forward(self, steps: Tensor) -> Tensor:
        weighed = attend(steps) if self.attention else steps
        local = torch.relu(self.convolution(weighed.transpose(1, 2))).transpose(1, 2)
        return self.fusion(self.lstm(self.bilstm(local)[0])[0][:, -1])[:, None]
