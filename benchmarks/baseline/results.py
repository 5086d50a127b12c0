"""Computes y and hn with the baseline, on the simulator."""

from collections.abc import Sequence

import torch

from benchmarks.baseline.call import Call
from benchmarks.baseline.memory import Memory
from gru_codegen.chip.socs import SOCS
from gru_codegen.config import GRUConfig
from gru_codegen.device.dtypes import TORCH_DTYPES
from gru_codegen.simulator import Options, Session


def compute(
    config: GRUConfig, x: torch.Tensor, weights: Sequence[Sequence[torch.Tensor]], h0: torch.Tensor | None = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """`weights` is laid out like `nn.GRU.all_weights`. Every check of the simulator is on."""
    if x.dim() != 3:
        raise ValueError(f"x must have 3 axes, got {x.dim()}")
    steps, batch = (x.shape[1], x.shape[0]) if config.batch_first else x.shape[:2]
    dtype, hidden, runs = TORCH_DTYPES[config.dtype], config.hidden, config.layers * config.directions
    if len(weights) != runs or any(len(group) != (4 if config.bias else 2) for group in weights):
        raise ValueError(f"weights must be {runs} groups of {4 if config.bias else 2} tensors")
    tensors = {
        "y": torch.empty(*x.shape[:2], config.directions * hidden, dtype=dtype),
        "hn": torch.empty(runs, batch, hidden, dtype=dtype),
    }

    def add(name: str, tensor: torch.Tensor, *shape: int) -> None:
        if (tensor.shape, tensor.dtype, tensor.device.type) != (shape, dtype, "cpu"):
            found = f"{tensor.dtype} {tuple(tensor.shape)} on {tensor.device}"
            raise ValueError(f"{name} must be {dtype} {shape} on cpu, got {found}")
        tensors[name] = tensor.contiguous()

    add("x", x, *x.shape[:2], config.input)
    if h0 is not None:
        add("h0", h0, runs, batch, hidden)
    for run, (weight_ih, weight_hh, *biases) in enumerate(weights):
        width = config.input if run < config.directions else config.directions * hidden
        add(f"weight_ih[{run}]", weight_ih, 3 * hidden, width)
        add(f"weight_hh[{run}]", weight_hh, 3 * hidden, hidden)
        for name, bias in zip(("bias_ih", "bias_hh"), biases, strict=False):
            add(f"{name}[{run}]", bias, 3 * hidden)

    with Session(SOCS[config.soc], Options()) as session:
        memory = Memory(session, {name: tensor.data_ptr() for name, tensor in tensors.items()})
        Call(memory, config, steps, batch, h0 is not None).launch()
        session.finish()
    return tensors["y"], tensors["hn"]
