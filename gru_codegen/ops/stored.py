"""A module that keeps the initial state and the lengths which its file stored, for the calls that give none."""

from typing import Any

import torch
from torch import Tensor, nn

from ..errors import ArgumentError
from ..weights.trained import STORED_LENGTHS, STORED_STATE

# Each one's axis of the batch, and the argument that takes its place.
_STORED = {STORED_STATE: (1, "hx"), STORED_LENGTHS: (0, "lengths")}


class StoringModule(nn.Module):
    """They are buffers, and exist only if there is something to keep: other state dicts stay nn.GRU's."""

    def _stored_names(self) -> list[str]:
        return [name for name in _STORED if self._buffers.get(name) is not None]

    def _stored(self, name: str, batch: int) -> Tensor | None:
        """With a row for each of the batch."""
        if (tensor := self._buffers.get(name)) is None:
            return None
        axis, argument = _STORED[name]
        # The TorchScript tracer warns of each size that is compared, and the operator checks them too.
        if not torch.jit.is_tracing() and tensor.shape[axis] != 1 and tensor.shape[axis] != batch:  # type: ignore[attr-defined, no-untyped-call]
            raise ArgumentError(
                f"{name} has {tensor.shape[axis]} rows that differ, so it serves only that batch size, "
                f"not {batch}. Pass {argument} for another"
            )
        return tensor.expand(*(batch if each == axis else -1 for each in range(tensor.dim())))

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        """Takes them up from a state dict that has them. One that has none leaves the module its own."""
        for name, (axis, _) in _STORED.items():
            given, own = state_dict.get(prefix + name), self._buffers.get(name)
            if given is None and own is not None:
                state_dict[prefix + name] = own
            elif isinstance(given, Tensor):
                rows, like = given.shape[axis : axis + 1] or (1,), next(self.parameters())
                shape, dtype = (self._state_shape(*rows), like.dtype) if axis else (rows, torch.int64)
                if given.shape != shape:
                    rest[-1].append(f"size mismatch for {prefix}{name}: it is {tuple(given.shape)}, not {tuple(shape)}")
                elif own is None or own.shape != shape:
                    self.register_buffer(name, like.new_zeros(shape, dtype=dtype))
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def _state_shape(self, batch: int) -> tuple[int, int, int]:
        raise NotImplementedError

    def extra_repr(self) -> str:
        shapes = (f"{name}={tuple(getattr(self, name).shape)}" for name in self._stored_names())
        return ", ".join([super().extra_repr(), *shapes])
