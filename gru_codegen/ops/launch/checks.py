"""Checks a call, and finds its variant and sizes. Nothing that fails here may reach a kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, get_args

import torch
from torch import Tensor

from ...device.dtypes import DTYPE_NAMES
from ...device.private import is_fake
from ...device.runner import Runner, TensorType, tensor_type
from ...errors import ArgumentError, ArgumentTypeError, ConfigError, NotATensorError
from ...spec.config import DirectionName, PlainConfig
from ...spec.gates import GATE_COUNT
from ...spec.variant import Features, Sizes, Variant
from .call import TOKEN_INPUTS, Inputs, Names, Settings, labelled_tensors
from .config_text import with_config_text

_DIRECTIONS = get_args(DirectionName)


def check_call(inputs: Inputs, settings: Settings, names: Names) -> tuple[Variant, Sizes]:
    """With a fake batch_sizes, whose values cannot be read, the batch is h0's, or 0 if there is none."""
    for label, tensor in labelled_tensors(inputs, names):
        check_dense(label, tensor)
    x, batch_sizes = inputs.x, inputs.batch_sizes
    variant = _variant_of(inputs, settings, names)
    if batch_sizes is None:
        sizes = _fixed_sizes(x, names, batch_first=settings.batch_first)
    elif is_fake(batch_sizes):
        batch = inputs.h0.shape[1] if inputs.h0 is not None and inputs.h0.dim() > 1 else 0
        sizes = Sizes(batch_sizes.numel(), batch, x.shape[0])
    else:
        sizes = packed_sizes(x, batch_sizes, names)
    for argument in variant.arguments():
        if argument.role == "input" and argument.name not in ("x", "batch_sizes"):
            label, given = getattr(names, argument.name, argument.name), getattr(inputs, argument.name)
            if argument.sublayer is not None:
                label, given = f"{label}[{argument.sublayer}]", given[argument.sublayer]
            if given is not None:
                _check_tensor(label, given, tensor_type(argument, variant, sizes), x, names)
    return variant, sizes


def check_gradients(given: Mapping[str, Tensor | None], x: Tensor, runner: Runner) -> None:
    """`given` holds, by name, what the backward kernel takes beyond the forward pass's inputs."""
    for argument in runner.inputs:
        if (tensor := given.get(argument.name)) is not None:
            check_dense(argument.name, tensor)
            _check_tensor(argument.name, tensor, tensor_type(argument, runner.variant, runner.sizes), x, Names())
            check_allocated(argument.name, tensor)


def check_lengths(lengths: Tensor, steps: int) -> None:
    """For lengths on the CPU. Reading those on a device would wait for it, so there the kernel clamps them."""
    values = lengths.tolist()
    if values and not 0 <= min(values) <= max(values) <= steps:
        row = next(row for row, value in enumerate(values) if not 0 <= value <= steps)
        raise ArgumentError(f"lengths must be from 0 to the {steps} steps, got {values[row]} in row {row}")


def check_agreement(config: PlainConfig, found: Mapping[str, object], owner: str) -> None:
    for name, value in found.items():
        if getattr(config, name) != value:
            raise ConfigError(f"config.{name} is {getattr(config, name)!r}, but the {owner} has {value!r}")


def check_dense(label: str, value: object) -> Tensor:
    if not isinstance(value, Tensor):
        raise NotATensorError(f"{label} must be a tensor, got {type(value).__name__}")
    if value.is_nested or value.layout != torch.strided:
        found = "a nested one: pack sequences of different lengths" if value.is_nested else value.layout
        raise ArgumentTypeError(f"{label} must be a dense tensor, got {found}")
    return value


def given_token_inputs(**keywords: Tensor | None) -> dict[str, Tensor]:
    return {name: check_dense(name, value) for name, value in keywords.items() if value is not None}


def check_allocated(label: str, tensor: Tensor) -> None:
    """Sharding frees a parameter's storage and keeps its shape, which leaves a wild address."""
    if tensor.numel() and not tensor.untyped_storage().nbytes():
        raise ArgumentError(f"{label} must have memory for its shape {tuple(tensor.shape)}, got a freed storage")


def check_probability(dropout: float) -> float:
    if type(dropout) is not float and (isinstance(dropout, bool) or not isinstance(dropout, Real)):
        raise TypeError(f"dropout must be a number, got {dropout!r}")
    if not 0 <= dropout <= 1:
        raise ValueError(f"dropout must be a probability from 0 to 1, got {dropout}")
    return float(dropout)


def packed_sizes(x: Tensor, batch_sizes: Tensor, names: Names) -> Sizes:
    _check_rank(x, ("tokens", "input"), names)
    if batch_sizes.dtype != torch.int64:
        raise ArgumentTypeError(f"batch_sizes must be torch.int64, got {batch_sizes.dtype}")
    if batch_sizes.dim() != 1 or len(batch_sizes) == 0:
        raise ArgumentError(f"batch_sizes must have one entry per step, got the shape {tuple(batch_sizes.shape)}")
    if batch_sizes.is_meta:
        raise ArgumentError("batch_sizes must be on the CPU or an NPU, where its values can be read, got meta")
    counts = batch_sizes.tolist()
    for step, (before, count) in enumerate(zip([counts[0], *counts], counts, strict=False)):
        if count < 1:
            raise ArgumentError(f"batch_sizes must be positive, got {count} at step {step}")
        if count > before:
            raise ArgumentError(f"batch_sizes must be non-increasing, got {before} then {count} at step {step}")
    if sum(counts) != x.shape[0] == len(counts) * counts[0] and x.device.type == "npu":
        raise ArgumentError(
            f"{names.x} keeps its padding, as torch_npu packs, which a compiled graph or a direct call of the operator "
            "cannot take. Pass padded input with lengths=, or keep this layer out of torch.compile"
        )
    if sum(counts) != x.shape[0]:
        raise ArgumentError(f"batch_sizes must sum to the {x.shape[0]} rows of {names.x}, got {sum(counts)}")
    return Sizes(len(counts), counts[0], x.shape[0])


def _fixed_sizes(x: Tensor, names: Names, *, batch_first: bool) -> Sizes:
    steps, batch = (x.shape[1], x.shape[0]) if batch_first else (x.shape[0], x.shape[1])
    if steps == 0:
        raise ArgumentError(f"{names.x} must have at least one step, got the shape {tuple(x.shape)}")
    return Sizes(steps, batch, steps * batch)


def _check_rank(x: Tensor, axes: Sequence[str], names: Names) -> None:
    if x.dim() != len(axes):
        raise ArgumentError(f"{names.x} must have the shape ({', '.join(axes)}), got {tuple(x.shape)}")


def _variant_of(inputs: Inputs, settings: Settings, names: Names) -> Variant:
    x, packed, masked = inputs.x, inputs.batch_sizes is not None, inputs.dropout_mask is not None
    tokens = ("tokens",) if packed else ("B", "T") if settings.batch_first else ("T", "B")
    _check_rank(x, (*tokens, "input"), names)
    if x.dtype not in DTYPE_NAMES:
        raise ArgumentTypeError(f"{names.x} must be float32, float16 or bfloat16, got {x.dtype}")
    if x.device.type not in ("cpu", "npu", "meta"):
        raise ArgumentError(f"{names.x} must be on an NPU, or on the CPU for the simulator, got {x.device}")
    config = _config_of(inputs, settings, names)
    if check_probability(settings.dropout) > 0 and config.layers > 1 and not masked:
        raise ArgumentError(f"dropout_mask must be a tensor of 0s and 1s for dropout={settings.dropout}, got None")
    fp32_state = settings.fp32_state and x.dtype != torch.float32
    features = Features(packed=packed, gates=settings.gates, tape=settings.tape, dropout=masked, fp32_state=fp32_state)
    return Variant(config, replace(features, **_token_features(inputs, settings)))


def _token_features(inputs: Inputs, settings: Settings) -> dict[str, bool]:
    found = {name: True for name in TOKEN_INPUTS if getattr(inputs, name) is not None}
    if found and (inputs.batch_sizes is not None or settings.gates):
        other = "gates" if settings.gates else "a PackedSequence: it serves padded input"
        raise ArgumentError(f"{next(iter(found))} cannot be combined with {other}")
    if inputs.reset is not None and settings.direction != "forward":
        raise ArgumentError(f"reset needs the forward direction, got a {settings.direction} GRU")
    if inputs.lengths is not None and inputs.lengths.dtype != torch.int64:
        if inputs.lengths.dtype != torch.int32:
            raise ArgumentTypeError(f"lengths must be torch.int32 or torch.int64, got {inputs.lengths.dtype}")
        found["int32_lengths"] = True
    return found


def _config_of(inputs: Inputs, settings: Settings, names: Names) -> PlainConfig:
    if settings.direction not in _DIRECTIONS:
        raise ArgumentError(f"direction must be one of {', '.join(_DIRECTIONS)}, got {settings.direction!r}")
    directions, sublayers = settings.directions, len(inputs.weight_ih)
    if sublayers == 0 or sublayers % directions:
        raise ArgumentError(f"{names.weight_ih} must have {directions} tensor(s) for each layer, got {sublayers}")
    bias = bool(inputs.bias_ih or inputs.bias_hh)
    for name in ("weight_hh", "bias_ih", "bias_hh")[: 3 if bias else 1]:
        if (count := len(getattr(inputs, name))) != sublayers:
            label = getattr(names, name)
            raise ArgumentError(f"{label} must have {sublayers} tensor(s), like {names.weight_ih}, got {count}")
    shape = tuple(inputs.weight_hh[0].shape)
    if len(shape) != 2 or shape[0] != GATE_COUNT * shape[1]:
        raise ArgumentError(f"{names.weight_hh}[0] must have the shape (3 * hidden, hidden), got {shape}")
    expected = inputs.weight_ih[0].shape
    if len(expected) == 2 and expected[0] == shape[0] and expected[1] != inputs.x.shape[-1]:
        raise ArgumentError(
            f"{names.x} has {inputs.x.shape[-1]} features, but {names.weight_ih}[0] has the shape {tuple(expected)} "
            f"and expects an input size of {expected[1]}: {names.x}.size(-1) must be equal to input_size"
        )
    found: dict[str, Any] = {
        "hidden": int(shape[1]),
        "input": int(inputs.x.shape[-1]),
        "dtype": DTYPE_NAMES[inputs.x.dtype],
        "direction": settings.direction,
        "layers": sublayers // directions,
        "bias": bias,
        "batch_first": settings.batch_first and inputs.batch_sizes is None,
    }
    try:
        derived = PlainConfig(**found)
    except ConfigError as error:
        raise ConfigError(f"{names.weight_ih} and {names.weight_hh} have unsupported sizes: {error}") from None
    config = with_config_text(derived, settings.config) if settings.config else derived
    check_agreement(config, found, "call")
    return config


def _check_tensor(label: str, tensor: Tensor, expected: TensorType, x: Tensor, names: Names) -> None:
    shape, dtype = expected
    if tensor.dtype != dtype:
        source = f", like {names.x}" if dtype == x.dtype else ""
        is_state = label == names.h0 and torch.float32 in (tensor.dtype, dtype)
        hint = "; state_dtype=torch.float32 is what makes the state fp32" if is_state and x.itemsize == 2 else ""
        raise ArgumentTypeError(f"{label} must be {dtype}{source}, got {tensor.dtype}{hint}")
    device, may_be_on_cpu = tensor.device, label == "lengths"
    if device != x.device and not (may_be_on_cpu and device.type == "cpu"):
        or_cpu = ", or on the CPU" if may_be_on_cpu and x.device.type == "npu" else ""
        raise ArgumentError(f"{label} must be on {x.device}, like {names.x}{or_cpu}, got {device}")
    if tuple(tensor.shape) != tuple(shape):
        # Some callers know this mistake by nn.GRU's words.
        stock = f". Expected hidden size {tuple(shape)}, got {list(tensor.shape)}" if label == "hx" else ""
        raise ArgumentError(f"{label} must have the shape {tuple(shape)}, got {tuple(tensor.shape)}{stock}")
