"""Trained weights as a C project stores them, and a run in PyTorch to check the project against."""

import zlib
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from ..device.dtypes import TORCH_DTYPES
from ..errors import ConfigError
from ..spec.config import PlainConfig
from ..spec.variant import Variant
from ..verify.step import next_state
from ..weights.trained import TrainedGru, rounded, suffix

# As AscendCL aligns what it allocates.
_ALIGNMENT = 512
_SIZES = ("input", "hidden", "layers", "directions", "bias")
_RECORDED_BATCH = 2


@dataclass(frozen=True)
class CWeights:
    format: ClassVar[str] = "gru_codegen weights 1: "
    header_bytes: ClassVar[int] = 128
    recorded_steps: ClassVar[int] = 8

    sizes: str
    """In words. Two files with the same have the same layout, and are for the same function."""
    offsets: dict[str, int]
    """In `values`, by argument label."""
    values: bytes
    recording: bytes
    recorded_batch: int
    state_rows: int
    """Of the stored state, or 0 if there is none. One row serves any batch size."""
    state_offset: int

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
    _check_fit(trained, variant)
    config = variant.config
    state = {name: rounded(name, tensor, TORCH_DTYPES[config.dtype]) for name, tensor in trained.state.items()}
    offsets, values = {}, bytearray()
    for argument in variant.arguments():
        if argument.sublayer is not None:
            offsets[argument.label] = len(values)
            values += _padded(state[argument.name + suffix(*divmod(argument.sublayer, config.directions))])

    # What a plain GRU lacks is left out, so that its file is the same in every release.
    words = [config.dtype, *(f"{field} {int(getattr(config, field))}" for field in _SIZES)]
    start, state_offset, rows = trained.stored_state, len(values), 0
    if start is not None:
        start = rounded("the stored state", start, TORCH_DTYPES[variant.state_dtype])
        values, rows = values + _padded(start), start.shape[1]
        words.append(f"state {rows} {variant.state_dtype}")
    if config.recurrence.given():
        words.append(f"function {zlib.crc32(str(config.recurrence).encode()):08x}")
    batch = rows if rows > 1 else _RECORDED_BATCH
    recording = _recording(state, start, config, batch)
    return CWeights(", ".join(words), offsets, bytes(values), recording, batch, rows, state_offset)


def _check_fit(trained: TrainedGru, variant: Variant) -> None:
    found, wanted = trained.config.plain(), variant.config
    for field in (*_SIZES, *trained.recorded & {"direction"}):
        if getattr(found, field) != getattr(wanted, field):
            raise ConfigError(
                f"the weights have {field} {getattr(found, field)}, but the kernel is to have {getattr(wanted, field)}"
            )
    if trained.stored_lengths is not None and not (variant.features.lengths or variant.features.packed):
        raise ConfigError(
            f"the file stores the lengths {trained.stored_lengths.tolist()!r:.80}, which a C project does not keep. "
            "Add --feature lengths, and pass them in each call"
        )


@torch.no_grad()
def _recording(state: dict[str, Tensor], start: Tensor | None, config: PlainConfig, batch: int) -> bytes:
    """x, h0, y and hn in fp64. The inputs are multiples of 1/128, which every dtype holds exactly.

    A stored state takes the place of h0 and is left out, so that the example has to get it from the library.
    """
    generator, steps = torch.Generator().manual_seed(0), CWeights.recorded_steps
    tokens = (batch, steps) if config.batch_first else (steps, batch)
    x, h0 = (
        torch.randint(-128, 129, shape, generator=generator).double() / 128
        for shape in ((*tokens, config.input), (config.layers * config.directions, batch, config.hidden))
    )
    time_axis = int(config.batch_first)
    y, hn = _run(state, list(x.unbind(time_axis)), h0 if start is None else start.double().expand_as(h0), config)
    return b"".join(map(_bytes_of, (x, *([h0] if start is None else []), torch.stack(y, time_axis), hn)))


def _run(state: dict[str, Tensor], steps: list[Tensor], h0: Tensor, config: PlainConfig) -> tuple[list[Tensor], Tensor]:
    names, hn = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")[: 4 if config.bias else 2], list[Tensor]()
    for layer in range(config.layers):
        outputs = []
        for direction in range(config.directions):
            weights = {name: state[name + suffix(layer, direction)].double() for name in names}
            order = -1 if direction or config.direction == "reverse" else 1
            h = h0[len(hn)]
            outputs.append([h := next_state(x, h, weights, config.recurrence) for x in steps[::order]][::order])
            hn.append(h)
        steps = [torch.cat(each, 1) for each in zip(*outputs, strict=True)]
    return steps, torch.stack(hn)


def _padded(tensor: Tensor) -> bytes:
    return _bytes_of(tensor) + bytes(-tensor.nbytes % _ALIGNMENT)


def _bytes_of(tensor: Tensor) -> bytes:
    return tensor.clone(memory_format=torch.contiguous_format).flatten().view(torch.uint8).numpy().tobytes()
