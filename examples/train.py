"""Trains one small model twice from the same start, on nn.GRU and on gru_codegen's, and prints both loss curves.

    python examples/train.py [DEVICE]

DEVICE is for gru_codegen's copy: `npu`, or `cpu` (the default) for the simulator.
"""

import copy
import sys

import torch
from torch import nn

import gru_codegen


class Recall(nn.Module):
    """Learns to repeat its input two steps late."""

    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(1, 16, batch_first=True)
        self.head = nn.Linear(16, 1)

    def forward(self, x):
        return self.head(self.gru(x)[0])


def train(model, batches):
    optimiser, losses = torch.optim.Adam(model.parameters(), lr=0.03), []
    for x in batches:
        loss = nn.functional.mse_loss(model(x)[:, 2:], x[:, :-2])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


def main(device="cpu"):
    torch.manual_seed(0)
    stock, batches = Recall(), torch.rand(61, 16, 12, 1) * 2 - 1
    ours = gru_codegen.convert(copy.deepcopy(stock))  # the one line that changes
    curves = train(stock, batches), train(ours.to(device), batches.to(device))
    print("step     nn.GRU  gru_codegen")
    for step in range(0, len(batches), 10):
        print(f"{step:4}{curves[0][step]:11.6f}{curves[1][step]:13.6f}")
    return curves


if __name__ == "__main__":
    main(*sys.argv[1:])
