"""Computes the gradients with the backward baseline, on the simulator."""

from collections.abc import Sequence

import torch
from torch.nn.functional import linear

from benchmarks.baseline.backward.call import Call
from benchmarks.baseline.memory import Memory
from gru_codegen.chip.socs import SOCS
from gru_codegen.config import GRUConfig
from gru_codegen.simulator import Options, Session

_PARAMETERS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
Weights = Sequence[Sequence[torch.Tensor]]


def compute(
    config: GRUConfig, x: torch.Tensor, weights: Weights, h0: torch.Tensor, dy: torch.Tensor, dhn: torch.Tensor
) -> list[torch.Tensor]:
    """dx, dh0 and the gradients of `weights`, which is laid out like `nn.GRU.all_weights`. Every check is on."""
    time_major = x.transpose(0, 1) if config.batch_first else x
    inputs = {"x": x, "h0": h0, "dy": dy, "dhn": dhn}
    inputs |= {
        f"{name}[{run}]": tensor
        for run, group in enumerate(weights)
        for name, tensor in zip(_PARAMETERS, group, strict=False)
    }
    results = {f"d{name}": torch.empty(each.shape, dtype=x.dtype) for name, each in inputs.items() if name[0] != "d"}
    inputs |= {name: each.T for name, each in inputs.items() if name.startswith("weight")}
    inputs |= _saved(config, time_major, weights, h0)
    tensors = {name: tensor.to(x.dtype).contiguous() for name, tensor in inputs.items()} | results
    with Session(SOCS[config.soc], Options()) as session:
        memory = Memory(session, {name: tensor.data_ptr() for name, tensor in tensors.items()})
        Call(memory, config, *time_major.shape[:2]).launch()
        session.finish()
    return list(results.values())


def _saved(config: GRUConfig, x: torch.Tensor, weights: Weights, h0: torch.Tensor) -> dict[str, torch.Tensor]:
    """What the vendor's forward operator returns in training. The forward baseline does not, so torch computes it."""
    saved, states, x = {}, [], x.float()
    for run, group in enumerate(weights):
        weight_ih, weight_hh, bias_ih, bias_hh = (*(each.float() for each in group), None, None)[:4]
        reverse = config.direction == "reverse" or run % config.directions == 1
        h, kept = h0[run].float(), torch.empty(5, *x.shape[:2], config.hidden)
        for time in reversed(range(len(x))) if reverse else range(len(x)):
            r_x, z_x, n_x = linear(x[time], weight_ih, bias_ih).chunk(3, 1)
            r_h, z_h, n_h = linear(h, weight_hh, bias_hh).chunk(3, 1)
            r, z = (r_x + r_h).sigmoid(), (z_x + z_h).sigmoid()
            n = (n_x + r * n_h).tanh()
            h = n + z * (h - n)
            kept[:, time] = torch.stack([r, z, n, n_h, h])
        saved[f"gates[{run}]"] = kept[:-1]
        states.append(kept[-1])
        if len(states) % config.directions == 0:
            x = torch.cat(states[-config.directions :], 2)
    return saved | {"states": torch.stack(states)}
