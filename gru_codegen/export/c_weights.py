"""Trained weights as a C project stores them, and a run of PyTorch's GRU to check the project against."""

import zlib
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from ..config import config_of
from ..device.dtypes import TORCH_DTYPES
from ..errors import ConfigError
from ..spec.variant import Variant
from ..weights.trained import TrainedGru, constructor_arguments

# As AscendCL aligns what it allocates.
_ALIGNMENT = 512
_SIZES = ("input", "hidden", "layers", "directions", "bias")


@dataclass(frozen=True)
class CWeights:
    format: ClassVar[str] = "gru_codegen weights 1: "
    header_bytes: ClassVar[int] = 128
    recorded_steps: ClassVar[int] = 8
    recorded_batch: ClassVar[int] = 2

    sizes: str
    """In words. Two files with the same have the same layout."""
    offsets: dict[str, int]
    """In `values`, by argument label."""
    values: bytes
    recording: bytes

    @property
    def header(self) -> str:
        return self.format + self.sizes

    @property
    def size(self) -> int:
        return len(self.values)

    def file(self) -> bytes:
        checksum = zlib.crc32(self.values).to_bytes(4, "little")
        return b"".join([self.header.encode().ljust(self.header_bytes, b"\0"), self.values, checksum])


def c_weights(trained: TrainedGru, variant: Variant) -> CWeights:
    """The weights are rounded to the variant's dtype."""
    config = variant.config
    for field in (*_SIZES, "direction") if trained.names_direction else _SIZES:
        if (found := getattr(trained.config, field)) != (wanted := getattr(config, field)):
            raise ConfigError(f"the weights have {field} {found}, but the kernel is to have {wanted}")
    state = {name: tensor.to(TORCH_DTYPES[config.dtype]) for name, tensor in trained.state.items()}
    for name, tensor in state.items():
        if not tensor.isfinite().all():
            raise ConfigError(f"{name} holds a NaN, an infinity or a value that is too large for {config.dtype}")

    offsets, values = {}, bytearray()
    for argument in variant.arguments():
        if argument.cell is not None:
            layer, reverse = divmod(argument.cell, config.directions)
            tensor = state[f"{argument.name}_l{layer}{'_reverse' if reverse else ''}"]
            offsets[argument.label] = len(values)
            values += _bytes_of(tensor) + bytes(-tensor.nbytes % _ALIGNMENT)
    sizes = ", ".join([config.dtype, *(f"{field} {int(getattr(config, field))}" for field in _SIZES)])
    return CWeights(sizes, offsets, bytes(values), _recording(state, variant))


@torch.no_grad()
def _recording(state: dict[str, Tensor], variant: Variant) -> bytes:
    """x, h0, y and hn of nn.GRU in fp64. The inputs are multiples of 1/128, which every dtype holds exactly."""
    config, generator = variant.config, torch.Generator().manual_seed(0)
    stock = nn.GRU(**constructor_arguments(config_of(config)), device="meta")
    stock.load_state_dict({name: tensor.double() for name, tensor in state.items()}, assign=True)
    steps, batch = CWeights.recorded_steps, CWeights.recorded_batch
    tokens = (batch, steps) if config.batch_first else (steps, batch)
    x, h0 = (
        torch.randint(-128, 129, shape, generator=generator).double() / 128
        for shape in ((*tokens, config.input), (config.layers * config.directions, batch, config.hidden))
    )
    turned = [int(config.batch_first)] if config.direction == "reverse" else []
    y, hn = stock(x.flip(turned), h0)
    return b"".join(map(_bytes_of, (x, h0, y.flip(turned), hn)))


def _bytes_of(tensor: Tensor) -> bytes:
    return tensor.clone(memory_format=torch.contiguous_format).flatten().view(torch.uint8).numpy().tobytes()
