"""Computes a parameter from the parts that pruning or weight normalisation saves in its place."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor

from ...errors import ConfigError


def assembled(tensors: Mapping[str, Tensor], names: Iterable[str]) -> dict[str, Tensor]:
    """The parameters of these names. Every one of `tensors` must go into one of them."""
    unused = dict(tensors)
    parameters = {name: _taken(name, unused) for name in names}
    for key in unused:
        raise ConfigError(
            f"{key} belongs to a parametrised weight, which only the model's code can compute: pruning and weight "
            "norm are the only kinds that are read. Make the weight permanent, and save again"
        )
    return {name: tensor for name, tensor in parameters.items() if tensor is not None}


def _taken(name: str, unused: dict[str, Tensor]) -> Tensor | None:
    if name in unused:
        return unused.pop(name)
    if {f"{name}_orig", f"{name}_mask"} <= unused.keys():
        whole, mask = unused.pop(f"{name}_orig"), unused.pop(f"{name}_mask")
        if mask.shape != whole.shape:
            raise ConfigError(f"{name}_mask has shape {tuple(mask.shape)}, but {name}_orig has {tuple(whole.shape)}")
        return whole * mask.to(whole.dtype)
    for length, direction in ((f"{name}_g", f"{name}_v"), (f"parametrizations.{name}.original{n}" for n in "01")):
        if {length, f"{length}_orig"} & unused.keys():
            g, v = _taken(length, unused), _taken(direction, unused)
            if g is None or v is None:
                raise ConfigError(f"{length if g is None else direction} is missing")
            return _normalised(length, g, v)
    return None


def _normalised(name: str, g: Tensor, v: Tensor) -> Tensor:
    """g v / |v|. The shape of g shows along which axes the norm is taken."""
    sizes = g.shape or (1,) * v.dim()
    kept = [axis for axis, size in enumerate(sizes) if size != 1]
    if len(sizes) != v.dim() or len(kept) > 1 or any(sizes[axis] != v.shape[axis] for axis in kept):
        raise ConfigError(f"{name} has shape {tuple(g.shape)}, so it is not a weight norm's part for {tuple(v.shape)}")
    wide = v.to(torch.promote_types(v.dtype, torch.float32))
    return (wide * (g / torch.norm_except_dim(wide, 2, kept[0] if kept else -1))).to(v.dtype)
