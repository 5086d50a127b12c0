"""A trained GRU in PyTorch's layout: the one record that the readers of all formats make."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
from torch import Tensor

from ..config import GRUConfig, Recurrence, parse_config
from ..errors import ConfigError

STORED_STATE, STORED_LENGTHS = "stored_state", "stored_lengths"
"""The keys of those two tensors in a module's state dict."""
GATES = 3
STEP_FIELDS = ("reset_after", "activation", "recurrent_activation", "hard_sigmoid_slope", "clip")
"""Those of a recurrence that matter with no attention, which no other runtime has."""
# No kernel takes fp64, so it is rounded.
_DTYPES = {torch.float64: "fp32", torch.float32: "fp32", torch.float16: "fp16", torch.bfloat16: "bf16"}
_HOW_TO_GIVE = "recurrence=Recurrence(...), or the flags --activation and --recurrent-activation"
_ABOUT_ACTIVATIONS = {
    "needed": f"the file has weights alone, and does not record the activations: give them with {_HOW_TO_GIVE}. "
    "Keras's defaults are tanh and sigmoid, but older versions of Keras 2 had tanh and hard_sigmoid. "
    "If the layer has go_backwards or another merge_mode than concat, save the whole model instead",
    "assumed": "the file does not record the activations, so Flax's defaults, tanh and sigmoid, are taken. "
    f"Confirm or change them with {_HOW_TO_GIVE}",
}


@dataclass(frozen=True)
class TrainedGru:
    config: GRUConfig
    state: dict[str, Tensor]
    """nn.GRU's state dict, in its order."""
    recorded: frozenset[str] = frozenset()
    """Which of the direction and the recurrence's fields the file records. The config has defaults for the others."""
    is_cell: bool = False
    stored_state: Tensor | None = None
    """Where a call with no hx starts, if not from zero: (L·D, B, H), with B = 1 if it serves any batch size."""
    stored_lengths: Tensor | None = None
    """The lengths of a call that gives none: (B,), likewise."""
    activations: Literal["known", "assumed", "needed"] = "known"
    """If the file does not record them: whether its library's defaults may be taken, or the user must give them."""
    notes: tuple[str, ...] = ()
    """How the module differs in use from the file's own layer."""

    @property
    def about_activations(self) -> str:
        return _ABOUT_ACTIVATIONS[self.activations]

    def with_recurrence(self, given: Recurrence | None) -> "TrainedGru":
        """`given` supplies what the file does not record."""
        if given is None:
            if self.activations == "needed":
                raise ConfigError(self.about_activations)
            if self.activations == "assumed":
                warnings.warn(self.about_activations, stacklevel=3)
            # Without the digits of a file's fp32, and without a slope that nothing uses.
            return replace(self, config=self.config.replace(recurrence=self.config.recurrence.plain().given()))
        found = self.config.recurrence
        is_hard = given.recurrent_activation == "hard_sigmoid"
        if is_hard and "hard_sigmoid_slope" not in self.recorded | given.model_fields_set:
            given = given.model_copy(update={"hard_sigmoid_slope": found.hard_sigmoid_slope})
        for field in filter(self.recorded.__contains__, Recurrence.model_fields):
            if (stored := getattr(found.plain(), field)) != (wanted := getattr(given.plain(), field)):
                raise ConfigError(
                    f"the file records {field}={stored!r}, but the recurrence that was given has {wanted!r}"
                )
        return replace(self, config=self.config.replace(recurrence=given), activations="known")


def trained_gru(state: Mapping[str, Tensor], fields: Mapping[str, Any], **more: Any) -> TrainedGru:
    """Checks that the tensors are exactly those of the GRU that a config's `fields` describe."""
    dtypes = {tensor.dtype for tensor in state.values()}
    if len(dtypes) > 1 or not dtypes <= _DTYPES.keys():
        found = " and ".join(sorted(map(str, dtypes)))
        raise ConfigError(f"the weights must all be fp32, fp16, bf16 or fp64, but they are {found}")
    dtype = dtypes.pop()
    config = parse_config({**fields, "dtype": _DTYPES[dtype]})
    dtype = torch.float32 if dtype == torch.float64 else dtype
    shapes = parameter_shapes(config)
    for name, shape in shapes.items():
        if name not in state:
            raise ConfigError(f"{name} is missing")
        if state[name].shape != shape:
            raise ConfigError(f"{name} has shape {tuple(state[name].shape)}, but the others need {shape}")
    trained = TrainedGru(config, {name: rounded(name, state[name], dtype) for name in shapes}, **more)
    start, lengths = _checked_state(trained.stored_state, config, dtype), _checked_lengths(trained.stored_lengths)
    if start is not None and lengths is not None and len({start.shape[1], len(lengths)} - {1}) > 1:
        raise ConfigError(f"the stored state has {start.shape[1]} rows, but there are {len(lengths)} stored lengths")
    return replace(trained, stored_state=start, stored_lengths=lengths)


def parameter_shapes(config: GRUConfig) -> dict[str, tuple[int, ...]]:
    rows, shapes = GATES * config.hidden, dict[str, tuple[int, ...]]()
    for layer in range(config.layers):
        width = config.directions * config.hidden if layer else config.input
        for direction in range(config.directions):
            end = suffix(layer, direction)
            shapes |= {f"weight_ih{end}": (rows, width), f"weight_hh{end}": (rows, config.hidden)}
            shapes |= {f"bias_ih{end}": (rows,), f"bias_hh{end}": (rows,)} if config.bias else {}
    return shapes


def suffix(layer: int, direction: int) -> str:
    """Of the names of nn.GRU's parameters."""
    return f"_l{layer}{'_reverse' if direction else ''}"


def rounded(name: str, tensor: Tensor, dtype: torch.dtype) -> Tensor:
    """A copy that owes nothing to the file, and is finite."""
    copy = tensor.detach().to(dtype, copy=True, memory_format=torch.contiguous_format)
    if not copy.isfinite().all():
        if not tensor.isfinite().all():
            raise ConfigError(f"{name} is not finite: it holds a NaN or an infinity")
        largest = tensor.abs().max().item()
        raise ConfigError(f"{name} is not finite in {_DTYPES[dtype]}: it holds {largest:.3g}, which is too large")
    return copy


def from_update_first(rows: Tensor) -> Tensor:
    """ONNX and Keras order the gates z, r, n."""
    z, r, n = rows.tensor_split(GATES)
    return torch.cat([r, z, n])


def one_row_if_equal(tensor: Tensor, batch_axis: int) -> Tensor:
    first = tensor.narrow(batch_axis, 0, 1)
    return first if (tensor == first).all() else tensor


def _checked_state(start: Tensor | None, config: GRUConfig, dtype: torch.dtype) -> Tensor | None:
    if start is None:
        return None
    cells = config.layers * config.directions
    if start.dim() != 3 or start.shape[::2] != (cells, config.hidden) or not start.numel():
        raise ConfigError(
            f"the stored state has shape {tuple(start.shape)}, but the weights need ({cells}, B, {config.hidden})"
        )
    return rounded("the stored state", one_row_if_equal(start, 1), dtype) if start.any() else None


def _checked_lengths(lengths: Tensor | None) -> Tensor | None:
    if lengths is None:
        return None
    if lengths.dim() != 1 or not len(lengths) or lengths.is_floating_point():
        raise ConfigError(
            f"the stored lengths must be one integer for each row, not {lengths.dtype} {(*lengths.shape,)}"
        )
    if lengths.min() < 1:
        raise ConfigError(f"the stored lengths hold {int(lengths.min())}, and runtimes differ on a row with no steps")
    return one_row_if_equal(lengths, 0).to(torch.int64, copy=True)
