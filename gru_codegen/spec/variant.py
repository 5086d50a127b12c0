"""A variant is one kernel: a config, plus what a particular kind of call needs of it."""

from dataclasses import dataclass, fields, replace
from typing import Literal

from ..errors import ConfigError
from .config import PlainConfig, PlainTiling
from .gates import GATE_COUNT, GATE_OUTPUTS, TAPE_PLANES
from .token_inputs import TOKEN_INPUTS, TokenInput

DTYPE_BYTES = {"fp32": 4, "fp16": 2, "bf16": 2, "int64": 8, "int32": 4, "bool": 1}

Role = Literal["input", "output"]


@dataclass(frozen=True)
class Features:
    """Optional parts of a kernel. Plain inference has none."""

    packed: bool = False
    """The input is a packed sequence."""
    gates: bool = False
    """Also write r, z, n and n_h."""
    tape: bool = False
    """Also write what the backward kernel needs."""
    dropout: bool = False
    """Apply a mask between layers."""
    fp32_state: bool = False
    """h0 and hn are fp32 beside 16-bit data."""
    backward: bool = False
    """The kernel computes the gradients instead of the GRU."""
    lengths: bool = False
    """Each batch row of a padded input ends at a step of its own."""
    int32_lengths: bool = False
    """`lengths` are int32 instead of int64."""
    reset: bool = False
    """A token may start from a state of zeros."""
    attention: bool = False
    """Each token scales how far its step moves the state."""


@dataclass(frozen=True)
class Sizes:
    """What a kernel learns only at run time."""

    steps: int
    batch: int
    tokens: int
    """steps x batch, or fewer when the input is packed."""


@dataclass(frozen=True)
class Argument:
    """One tensor of the C entry point. `shape` may name the run-time sizes steps, batch and tokens."""

    name: str
    role: Role
    dtype: str
    shape: tuple[int | str, ...]
    optional: bool = False
    sublayer: int | None = None
    """For weights and their gradients: layer x directions + direction."""

    @property
    def label(self) -> str:
        return self.name if self.sublayer is None else f"{self.name}[{self.sublayer}]"

    def shape_at(self, sizes: Sizes) -> tuple[int, ...]:
        return tuple(getattr(sizes, size) if isinstance(size, str) else size for size in self.shape)


@dataclass(frozen=True)
class Variant:
    config: PlainConfig
    features: Features = Features()

    def __post_init__(self) -> None:
        config, features = self.config, self.features
        if features.packed and config.batch_first:
            raise ConfigError("packed input has no batch axis, so batch_first must be off")
        if features.dropout and config.layers == 1:
            raise ConfigError("dropout acts between layers, so it needs at least 2")
        if features.fp32_state and config.dtype == "fp32":
            raise ConfigError("fp32_state is for fp16 and bf16: an fp32 GRU has an fp32 state already")
        if features.backward and (features.gates or features.tape):
            raise ConfigError("gates and tape are outputs of a forward kernel, not of a backward one")
        if features.int32_lengths and not features.lengths:
            raise ConfigError("int32_lengths gives the dtype of lengths, so it needs that feature too")
        for token_input in self.token_inputs:
            if features.packed:
                raise ConfigError(f"{token_input.name} is for padded input, not for a packed sequence")
            if features.gates:
                raise ConfigError(f"gates are the outputs of the vendor's operator, which has no {token_input.name}")
        if features.gates and config.recurrence.given():
            raise ConfigError(f"gates are the outputs of the vendor's operator, which has no {config.recurrence}")
        if features.reset and config.direction != "forward":
            raise ConfigError(f"reset is for the forward direction, got {config.direction}")

    @property
    def name(self) -> str:
        config = self.config
        marks = {
            f"l{config.layers}": config.layers > 1,
            config.direction: config.direction != "forward",
            "nobias": not config.bias,
            "batch_first": config.batch_first,
            "fast": config.precision == "fast",
            config.recurrence.name: bool(config.recurrence.given()),
            **{field.name: getattr(self.features, field.name) for field in fields(Features)},
        }
        return "_".join(["gru", config.dtype, f"h{config.hidden}_i{config.input}", *filter(marks.get, marks)])

    @property
    def tiling(self) -> PlainTiling:
        """The config's tiling. Its tile sizes describe the forward matmuls, so a backward kernel picks its own."""
        tiling = self.config.tiling
        if self.features.backward:
            return replace(tiling, cores=None, tile_n=None, tile_k=None, chunk_rows=None)
        return tiling

    @property
    def token_inputs(self) -> list[TokenInput]:
        return [each for each in TOKEN_INPUTS if getattr(self.features, each.name)]

    @property
    def lengths_dtype(self) -> str:
        return "int32" if self.features.int32_lengths else "int64"

    @property
    def exact_near_zero(self) -> bool:
        """Whether tanh must keep a relative error near zero. fp16 has no values small enough to need that."""
        return self.config.dtype != "fp16"

    @property
    def can_form_wavefront(self) -> bool:
        """A bidirectional layer needs all of the one below."""
        return self.config.layers > 1 and self.config.directions == 1

    @property
    def element_bytes(self) -> int:
        return DTYPE_BYTES[self.config.dtype]

    @property
    def state_dtype(self) -> str:
        return "fp32" if self.features.fp32_state else self.config.dtype

    @property
    def terms(self) -> int:
        """How many values of the dtype stand for one fp32 value in a matmul."""
        exact = self.config.precision == "exact" and self.config.dtype != "fp32"
        return 2 if exact and not self.features.backward else 1

    @property
    def input_terms(self) -> int:
        """The most terms of any layer's input: x itself has one."""
        return self.terms if self.config.layers > 1 else 1

    @property
    def padded_hidden(self) -> int:
        """The hidden size in whole fractals."""
        return -(-self.config.hidden // 16) * 16

    @property
    def padded_gates(self) -> int:
        return GATE_COUNT * self.padded_hidden

    @property
    def biases(self) -> int:
        """For each gate."""
        return 2 * self.config.bias

    @property
    def output_width(self) -> int:
        return self.config.directions * self.config.hidden

    @property
    def input_widths(self) -> list[int]:
        return [self.config.input] + [self.output_width] * (self.config.layers - 1)

    def with_tiling(self, tiling: PlainTiling) -> "Variant":
        return Variant(replace(self.config, tiling=tiling), self.features)

    def untuned(self) -> "Variant":
        """With all of the tiling but the core limit left to the planner."""
        return self.with_tiling(PlainTiling(cores=self.config.tiling.cores))

    def backward(self) -> "Variant":
        """The kernel that computes this one's gradients. It has one term, so both precisions share it."""
        features = replace(self.features, gates=False, tape=False, backward=True)
        return Variant(replace(self.config, precision="exact"), features)

    def arguments(self) -> tuple[Argument, ...]:
        """The tensors of the C entry point, in order: the inputs, then the outputs."""
        config, features, dtype = self.config, self.features, self.config.dtype
        sublayers = config.layers * config.directions
        x_shape, y_shape = ("tokens", config.input), ("tokens", self.output_width)
        state_shape = (sublayers, "batch", config.hidden)
        between_layers = (config.layers - 1, *y_shape)

        def saved(role: Role) -> list[Argument]:
            tape = Argument("tape", role, dtype, (sublayers, "tokens", len(TAPE_PLANES), config.hidden))
            return [tape, Argument("layer_inputs", role, dtype, between_layers)][: min(config.layers, 2)]

        found = [Argument("x", "input", dtype, x_shape)]
        found += self._parameters("", "input", bias=config.bias and not features.backward)
        if features.packed:
            found.append(Argument("batch_sizes", "input", "int64", ("steps",)))
        if features.dropout:
            found.append(Argument("dropout_mask", "input", dtype, between_layers))
        found += [self._per_token(each, "input") for each in self.token_inputs]
        if features.backward:
            return (
                *found,
                *saved("input"),
                Argument("grad_y", "input", dtype, y_shape),
                Argument("grad_hn", "input", self.state_dtype, state_shape, optional=True),
                Argument("grad_x", "output", dtype, x_shape, optional=True),
                Argument("grad_h0", "output", self.state_dtype, state_shape, optional=True),
                *(self._per_token(each, "output") for each in self.token_inputs if each.differentiable),
                *self._parameters("grad_", "output", bias=config.bias),
            )
        found.append(Argument("h0", "input", self.state_dtype, state_shape, optional=True))
        found.append(Argument("y", "output", dtype, y_shape))
        found.append(Argument("hn", "output", self.state_dtype, state_shape))
        if features.gates:
            gate_shape = (sublayers, "tokens", config.hidden)
            found += [Argument(f"gate_{name}", "output", dtype, gate_shape) for name in GATE_OUTPUTS]
        return (*found, *(saved("output") if features.tape else ()))

    def _per_token(self, tensor: TokenInput, role: Role) -> Argument:
        """The tensor as an input, or its gradient as an output."""
        dtype = self.lengths_dtype if tensor.name == "lengths" else tensor.dtype or self.config.dtype
        name = tensor.name if role == "input" else f"grad_{tensor.name}"
        return Argument(name, role, dtype, (tensor.axis,), optional=role == "output")

    def _parameters(self, prefix: str, role: Role, *, bias: bool) -> list[Argument]:
        config, rows = self.config, GATE_COUNT * self.config.hidden
        widths = [width for width in self.input_widths for _ in range(config.directions)]
        shapes: dict[str, list[tuple[int, ...]]] = {
            "weight_ih": [(rows, width) for width in widths],
            "weight_hh": [(rows, config.hidden)] * len(widths),
        }
        if bias:
            shapes["bias_ih"] = shapes["bias_hh"] = [(rows,)] * len(widths)
        return [
            Argument(prefix + name, role, config.dtype, shape, sublayer=sublayer)
            for name, per_sublayer in shapes.items()
            for sublayer, shape in enumerate(per_sublayer)
        ]
