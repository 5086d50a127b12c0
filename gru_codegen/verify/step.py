"""One step of any recurrence in plain torch: what every kernel is judged against."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.nn.functional import linear

from ..spec.config import PlainRecurrence

_ACTIVATIONS: dict[str, Callable[[Tensor, PlainRecurrence], Tensor]] = {
    "tanh": lambda a, _: a.tanh(),
    "relu": lambda a, _: a.relu(),
    "linear": lambda a, _: a,
    "sigmoid": lambda a, _: a.sigmoid(),
    "hard_sigmoid": lambda a, recurrence: (recurrence.hard_sigmoid_slope * a + 0.5).clamp(0, 1),
}


def activated(name: str, argument: Tensor, recurrence: PlainRecurrence) -> Tensor:
    clip = recurrence.clip
    return _ACTIVATIONS[name](argument if clip is None else argument.clamp(-clip, clip), recurrence)


def step_values(x: Tensor, h: Tensor, weights: Mapping[str, Tensor], recurrence: PlainRecurrence) -> dict[str, Tensor]:
    """The gates, their arguments before any clip, and n_h = W_hn h + b_hn, with r * h for h if the reset is before."""

    def recurrent(state: Tensor) -> tuple[Tensor, ...]:
        return linear(state, weights["weight_hh"], weights.get("bias_hh")).chunk(3, dim=-1)

    x_r, x_z, x_n = linear(x, weights["weight_ih"], weights.get("bias_ih")).chunk(3, dim=-1)
    h_r, h_z, n_h = recurrent(h)
    a_r, a_z = x_r + h_r, x_z + h_z
    r, z = (activated(recurrence.recurrent_activation, each, recurrence) for each in (a_r, a_z))
    if recurrence.reset_after:
        a_n = x_n + r * n_h
    else:
        n_h = recurrent(r * h)[2]
        a_n = x_n + n_h
    n = activated(recurrence.activation, a_n, recurrence)
    return {"h": h, "r": r, "z": z, "n": n, "n_h": n_h, "a_r": a_r, "a_z": a_z, "a_n": a_n}


def next_state(
    x: Tensor, h: Tensor, weights: Mapping[str, Tensor], recurrence: PlainRecurrence, attention: Tensor | None = None
) -> Tensor:
    """`attention` is (B, 1). PyTorch's own cell serves wherever it computes the function."""
    if not recurrence.given():
        return attended(h, torch.gru_cell(x, h, *weights.values()), attention)
    values = step_values(x, h, weights, recurrence)
    z, n = values["z"], values["n"]
    if attention is not None and recurrence.attention_scales == "old":
        z, attention = (1 - attention) * z, None
    return attended(h, (1 - z) * n + z * h, attention)


def attended(h: Tensor, moved: Tensor, attention: Tensor | None) -> Tensor:
    return moved if attention is None else h + attention * (moved - h)
