"""What a forward kernel saves of a step. The comments at the head of a kernel with a tape explain the planes."""

import torch
from torch import Tensor

from ..device.dtypes import TORCH_DTYPES
from ..recurrence import Arithmetic
from ..spec.gates import TAPE_FORMAT
from ..spec.variant import Variant
from .step import activated

_STRETCH = 1 - 2.0**-15
# An argument this close to its limit may lie on either side of it in a right kernel.
_BORDER = 2.0**-10
# By format. Emitted folders may have an older one.
_PLANES = {
    1: ("r", "z", "n", "n_h", "gap"),
    2: ("r", "n_h_rest", "u", "stretched_n", "h"),
    3: ("saved_r", "r_slope", "saved_z", "saved_n", "h"),
}


def tape_of(step: dict[str, Tensor], variant: Variant, tape_format: int) -> Tensor:
    """(T, B, planes, H), from what `step_values` gives."""
    recurrence, arithmetic = variant.config.recurrence, Arithmetic(variant)
    r, z, n, n_h, h, a_r, a_z, a_n = (step[name].detach() for name in ("r", "z", "n", "n_h", "h", "a_r", "a_z", "a_n"))
    stretched = (n.double() / (1 - _STRETCH * n.double().abs())).to(n.dtype)
    with torch.enable_grad():
        argument = a_r.clone().requires_grad_()
        (slope,) = torch.autograd.grad(activated(recurrence.recurrent_activation, argument, recurrence).sum(), argument)
    saved_z = 1 - z
    if recurrence.recurrent_activation == "sigmoid":
        log_odds = -a_z if recurrence.clip is None else -a_z.clamp(-recurrence.clip, recurrence.clip)
        saved_z = ((log_odds / 2).clamp(max=11) if arithmetic.rooted_odds else log_odds.clamp(max=80)).exp()
    values = step | {"gap": h - n, "n_h_rest": n_h * (1 - r), "u": 1 - z, "stretched_n": stretched}
    values |= {
        "saved_r": _marked(r + arithmetic.lift, a_n, arithmetic.clip),
        "r_slope": (n_h if recurrence.reset_after else h) * slope,
        "saved_z": _marked(saved_z, a_z, arithmetic.gate_limit),
        "saved_n": stretched if recurrence.activation == "tanh" else n,
    }
    return torch.stack([values[plane] for plane in _PLANES[tape_format]], dim=2)


def undecided(step: dict[str, Tensor], variant: Variant) -> Tensor:
    """(T, B, planes, H): where the tape jumps, because an argument is right at its limit."""
    arithmetic = Arithmetic(variant)
    limits = (("a_n", arithmetic.clip), ("a_r", arithmetic.gate_limit), ("a_z", arithmetic.gate_limit))
    near = [(step[name].abs() - (limit or -1)).abs() < _BORDER * max(limit or 0, 1) for name, limit in limits]
    return torch.stack([*near, *[torch.zeros_like(near[0])] * 2], dim=2)


def with_readable_tape(
    tensors: dict[str, Tensor], exact: dict[str, Tensor], variant: Variant, tape_format: int = TAPE_FORMAT
) -> dict[str, Tensor]:
    """With n and 1 - z in place of their saved forms, which magnify the last bits of a saturated gate."""
    if "tape" not in tensors:
        return tensors
    dtype, recurrence = TORCH_DTYPES["fp32" if tape_format == 1 else variant.config.dtype], variant.config.recurrence
    planes = list(torch.where(exact["undecided"], exact["tape"], tensors["tape"]).to(dtype).double().unbind(dim=2))
    for index, (name, plane) in enumerate(zip(_PLANES[tape_format], planes, strict=True)):
        if name == "stretched_n" or (name == "saved_n" and recurrence.activation == "tanh"):
            planes[index] = plane / (1 + _STRETCH * plane.abs())
        elif name == "saved_z" and recurrence.recurrent_activation == "sigmoid":
            odds = plane * plane.abs() if dtype == torch.float16 else plane
            planes[index] = odds / (1 + odds.abs())
    return tensors | {"tape": torch.stack(planes, dim=2).float()}


def _marked(values: Tensor, argument: Tensor, limit: float | None) -> Tensor:
    return values if limit is None else torch.where(argument.abs() <= limit, -values.abs(), values.abs())
