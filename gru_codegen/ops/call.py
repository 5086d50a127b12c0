"""One forward call as the operator sees it, and the checks that turn it into a variant and its sizes."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from gru_codegen.config import GRUConfig, parse_config
from gru_codegen.errors import ConfigError
from gru_codegen.ops import npu
from gru_codegen.ops.dtypes import DTYPE_NAMES, TORCH_DTYPES
from gru_codegen.variant import Features, Sizes, Variant


class Inputs(NamedTuple):
    x: Tensor
    weight_ih: list[Tensor]
    weight_hh: list[Tensor]
    bias_ih: list[Tensor]
    bias_hh: list[Tensor]
    h0: Tensor | None
    batch_sizes: Tensor | None
    dropout_mask: Tensor | None


class Settings(NamedTuple):
    """Plain values only, so that they can pass through torch's dispatcher and compiler."""

    direction: str = "forward"
    batch_first: bool = False
    dropout: float = 0.0
    fp32_state: bool = False
    gates: bool = False
    tape: bool = False
    config: str = ""
    """JSON with those of GRUConfig's fields that the caller has fixed."""


class Names(NamedTuple):
    """What the public function calls the arguments, for its errors."""

    weight_ih: str = "weight_ih"
    weight_hh: str = "weight_hh"
    bias_ih: str = "bias_ih"
    bias_hh: str = "bias_hh"
    h0: str = "h0"


def config_text(config: GRUConfig | None, *, with_dtype: bool = True, with_layout: bool = True) -> str:
    """`config` as JSON, made without pydantic, which torch.compile cannot follow."""
    if config is None:
        return ""
    if not isinstance(config, GRUConfig):
        raise TypeError(f"config must be a GRUConfig, got {type(config).__name__}; load_config() reads a file")
    left_out = ["tiling"] + ([] if with_dtype else ["dtype"]) + ([] if with_layout else ["batch_first"])
    fields = [f'"{name}":"{value}"' for name, value in config.__dict__.items() if name not in left_out]
    tiling = [f'"{name}":"{value}"' for name, value in config.tiling.__dict__.items() if value is not None]
    return "{" + ",".join(fields) + ',"tiling":{' + ",".join(tiling) + "}}"


def variant_of(inputs: Inputs, settings: Settings, names: Names) -> Variant:
    """Check all but the values of batch_sizes and the shape of h0, which depend on each other."""
    x, packed = inputs.x, inputs.batch_sizes is not None
    axes = "(tokens, input)" if packed else "(B, T, input)" if settings.batch_first else "(T, B, input)"
    if x.dim() != axes.count(",") + 1:
        raise ValueError(f"x must have the shape {axes}, got {tuple(x.shape)}")
    if x.dtype not in DTYPE_NAMES:
        raise TypeError(f"x must be float32, float16 or bfloat16, got {x.dtype}")
    if x.device.type not in ("cpu", "npu", "meta"):
        raise ValueError(f"x must be on an NPU, or on the CPU for the simulator, got {x.device}")
    config = _config_of(inputs, settings, names)
    features = Features(
        packed=packed,
        gates=settings.gates,
        tape=settings.tape,
        dropout=inputs.dropout_mask is not None,
        fp32_state=settings.fp32_state and x.dtype != torch.float32,
    )
    variant = Variant(config, features)
    for argument in variant.arguments():
        if argument.cell is not None:
            label = f"{getattr(names, argument.name)}[{argument.cell}]"
            check_tensor(label, getattr(inputs, argument.name)[argument.cell], argument.shape, argument.dtype, x)
    return variant


def _config_of(inputs: Inputs, settings: Settings, names: Names) -> GRUConfig:
    directions, cells = 2 if settings.direction == "bidirectional" else 1, len(inputs.weight_ih)
    if cells == 0 or cells % directions:
        raise ValueError(f"{names.weight_ih} must have {directions} tensor(s) for each layer, got {cells}")
    bias = bool(inputs.bias_ih or inputs.bias_hh)
    for name in ("weight_hh", "bias_ih", "bias_hh")[: 3 if bias else 1]:
        if (count := len(getattr(inputs, name))) != cells:
            label = getattr(names, name)
            raise ValueError(f"{label} must have {cells} tensor(s), like {names.weight_ih}, got {count}")
    shape = tuple(inputs.weight_hh[0].shape)
    if len(shape) != 2 or shape[0] != 3 * shape[1]:
        raise ValueError(f"{names.weight_hh}[0] must have the shape (3 * hidden, hidden), got {shape}")
    expected = inputs.weight_ih[0].shape
    if len(expected) == 2 and expected[0] == shape[0] and expected[1] != inputs.x.shape[-1]:
        raise ValueError(
            f"x has {inputs.x.shape[-1]} features, but {names.weight_ih}[0] has the shape {tuple(expected)} "
            f"and expects an input size of {expected[1]}"
        )
    found = {
        "hidden": int(shape[1]),
        "input": int(inputs.x.shape[-1]),
        "dtype": DTYPE_NAMES[inputs.x.dtype],
        "direction": settings.direction,
        "layers": cells // directions,
        "bias": bias,
        "batch_first": settings.batch_first and inputs.batch_sizes is None,
    }
    config = parse_config({**found, **json.loads(settings.config or "{}")})
    for name, value in found.items():
        if getattr(config, name) != value:
            raise ConfigError(f"config.{name} is {getattr(config, name)!r}, but the call has {value!r}")
    return config


def check_tensor(label: str, tensor: Tensor, shape: Sequence[int | str], dtype: str, x: Tensor) -> None:
    if tensor.dtype != TORCH_DTYPES[dtype]:
        source = "like x" if TORCH_DTYPES[dtype] == x.dtype else "by state_dtype"
        raise TypeError(f"{label} must be {TORCH_DTYPES[dtype]}, {source}, got {tensor.dtype}")
    if npu.device_of(tensor) != npu.device_of(x):
        raise ValueError(f"{label} must be on {npu.device_of(x)}, like x, got {npu.device_of(tensor)}")
    if tuple(tensor.shape) != tuple(shape):
        raise ValueError(f"{label} must have the shape {tuple(shape)}, got {tuple(tensor.shape)}")


def check_sized_inputs(inputs: Inputs, variant: Variant, sizes: Sizes, names: Names) -> None:
    labels = {"h0": names.h0, "dropout_mask": "dropout_mask"}
    for argument in variant.arguments():
        if argument.name in labels and (tensor := getattr(inputs, argument.name)) is not None:
            check_tensor(labels[argument.name], tensor, argument.shape_at(sizes), argument.dtype, inputs.x)


def fixed_sizes(x: Tensor, *, batch_first: bool) -> Sizes:
    steps, batch = (x.shape[1], x.shape[0]) if batch_first else (x.shape[0], x.shape[1])
    if steps == 0:
        raise ValueError(f"x must have at least one step, got the shape {tuple(x.shape)}")
    return Sizes(steps, batch, steps * batch)


def packed_sizes(x: Tensor, batch_sizes: Tensor) -> Sizes:
    if batch_sizes.dtype != torch.int64:
        raise TypeError(f"batch_sizes must be torch.int64, got {batch_sizes.dtype}")
    if batch_sizes.dim() != 1 or len(batch_sizes) == 0:
        raise ValueError(f"batch_sizes must have one entry per step, got the shape {tuple(batch_sizes.shape)}")
    counts = batch_sizes.tolist()
    for step, (before, count) in enumerate(zip([counts[0], *counts], counts, strict=False)):
        if count < 1:
            raise ValueError(f"batch_sizes must be positive, got {count} at step {step}")
        if count > before:
            raise ValueError(f"batch_sizes must be non-increasing, got {before} then {count} at step {step}")
    if sum(counts) != x.shape[0]:
        raise ValueError(f"batch_sizes must sum to the {x.shape[0]} rows of x, got {sum(counts)}")
    return Sizes(len(counts), counts[0], x.shape[0])
