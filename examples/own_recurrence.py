"""Tries a function that the generator does not have, a GRU with a leaky relu: emit, edit, verify, profile, call.

    python examples/own_recurrence.py [FOLDER]

It writes the kernel to FOLDER, by default `leaky_gru`, and runs it on the simulator.
"""

import subprocess
import sys
from pathlib import Path

import torch
from torch.nn.functional import leaky_relu, linear

import gru_codegen


def step(x, h, weight_ih, weight_hh, bias_ih, bias_hh):
    """What the kernel is to compute, with the arguments of torch.gru_cell."""
    x_r, x_z, x_n = linear(x, weight_ih, bias_ih).chunk(3, dim=1)
    h_r, h_z, h_n = linear(h, weight_hh, bias_hh).chunk(3, dim=1)
    r, z = torch.sigmoid(x_r + h_r), torch.sigmoid(x_z + h_z)
    return (1 - z) * leaky_relu(x_n + r * h_n, 0.1) + z * h


def command(*words):
    subprocess.run([sys.executable, "-m", "gru_codegen", *words], check=True)


def main(folder="leaky_gru"):
    # Start from the nearest function that there is.
    command("emit", "--hidden", "32", "--input", "8", "--dtype", "fp32", "--activation", "relu", "--out", folder)
    kernel = Path(folder, "gru_kernel.asc")
    kernel.write_text(
        kernel.read_text().replace("Relu<float, false>(p.n, p.n,", "LeakyRelu<float, false>(p.n, p.n, 0.1f,")
    )
    command("verify", "--sources", folder, "--reference", f"{__file__}:step")
    command("profile", "--sources", folder)

    cell = gru_codegen.GRUCell(8, 32, recurrence=gru_codegen.Recurrence(activation="relu"), sources=folder)
    x, h = torch.randn(4, 8), torch.randn(4, 32)
    with torch.no_grad():
        error = (cell(x, h) - step(x, h, *cell.parameters())).abs().max().item()
    print(f"\nThe edited cell differs from step() by {error:.1e}")
    return error


if __name__ == "__main__":
    main(*sys.argv[1:])
