"""What a forward kernel saves of a step. templates/recurrence/model.j2 explains the planes."""

import torch
from torch import Tensor

from ..spec.gates import TAPE_FORMAT, TAPE_PLANES

_STRETCH = 1 - 2.0**-15
# Emitted folders of the first release have format 1.
_PLANES = {1: ("r", "z", "n", "n_h", "gap"), TAPE_FORMAT: TAPE_PLANES}


def tape_of(step: dict[str, Tensor], tape_format: int) -> Tensor:
    """(T, B, planes, H), from what `step_values` gives."""
    r, z, n, n_h, h = (step[name] for name in ("r", "z", "n", "n_h", "h"))
    v = (n.double() / (1 - _STRETCH * n.double().abs())).to(n.dtype)
    values = step | {"gap": h - n, "r_slope": n_h * (1 - r), "u": 1 - z, "v": v}
    return torch.stack([values[plane] for plane in _PLANES[tape_format]], dim=2)


def comparable(tape: Tensor, tape_format: int) -> Tensor:
    """A kernel's tape with n in place of v, which magnifies the last bits of a saturated n."""
    planes = list(tape.double().unbind(dim=2))
    for index, name in enumerate(_PLANES[tape_format]):
        if name == "v":
            planes[index] = planes[index] / (1 + _STRETCH * planes[index].abs())
    return torch.stack(planes, dim=2).float()
