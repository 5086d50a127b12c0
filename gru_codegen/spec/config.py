"""A checked config as plain data. The fields are those of the models in config.py, which explain them."""

import struct
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from ..chip.socs import DEFAULT_SOC, SOCS
from ..errors import ConfigError

MAX_HIDDEN = 2048
MAX_INPUT = 8192
MAX_LAYERS = 16
MAX_ROWS = 128
MAX_GROUPS = 24

DirectionName = Literal["forward", "reverse", "bidirectional"]
ScheduleName = Literal["vector", "spread", "paired", "split"]
ActivationName = Literal["tanh", "relu", "linear"]
GateActivationName = Literal["sigmoid", "hard_sigmoid"]
AttentionRule = Literal["new", "old"]

DEFAULT_SLOPE = 1 / 6


@dataclass(frozen=True)
class PlainRecurrence:
    """Two are equal if a kernel computes the same with them."""

    reset_after: bool = True
    activation: ActivationName = "tanh"
    recurrent_activation: GateActivationName = "sigmoid"
    hard_sigmoid_slope: float = DEFAULT_SLOPE
    clip: float | None = None
    attention_scales: AttentionRule = "new"

    def __post_init__(self) -> None:
        slope = _as_fp32(self.hard_sigmoid_slope)
        if self.recurrent_activation != "hard_sigmoid" or slope == _as_fp32(DEFAULT_SLOPE):
            slope = DEFAULT_SLOPE
        object.__setattr__(self, "hard_sigmoid_slope", slope)
        object.__setattr__(self, "clip", self.clip and _as_fp32(self.clip))

    def given(self) -> dict[str, Any]:
        """The fields that make it another function than nn.GRU's."""
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default}

    @property
    def name(self) -> str:
        """A part of a C identifier, which is empty for nn.GRU's function."""
        return "_".join(_word(field, value) for field, value in self.given().items())

    def __str__(self) -> str:
        return f"Recurrence({', '.join(f'{name}={value!r}' for name, value in self.given().items())})"


def _word(field: str, value: object) -> str:
    if isinstance(value, float):
        return field.split("_")[-1] + repr(value).removesuffix(".0").translate(str.maketrans(".-", "pm", "+"))
    return {"reset_after": "reset_before", "attention_scales": f"scales_{value}"}.get(field, str(value))


def _as_fp32(number: float) -> float:
    """The shortest decimal that is the same fp32, so that a file's 0.2 and a user's are one number."""
    bits = struct.pack("f", number)
    decimals = (float(f"{struct.unpack('f', bits)[0]:.{digits}g}") for digits in range(1, 10))
    return next(each for each in decimals if struct.pack("f", each) == bits)


@dataclass(frozen=True)
class PlainTiling:
    schedule: ScheduleName | None = None
    cores: int | None = None
    units: int | None = None
    rows: int | None = None
    halves: int | None = None
    wavefront: bool | None = None
    tile_n: int | None = None
    tile_k: int | None = None
    chunk_rows: int | None = None
    batch: int | None = None
    groups: int | None = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class PlainConfig:
    hidden: int
    input: int
    dtype: str = "fp16"
    direction: str = "forward"
    layers: int = 1
    bias: bool = True
    batch_first: bool = False
    precision: str = "exact"
    soc: str = DEFAULT_SOC
    tiling: PlainTiling = PlainTiling()
    recurrence: PlainRecurrence = PlainRecurrence()

    def __post_init__(self) -> None:
        """Sizes also come straight from tensors, which no parser has seen."""
        for name, most in (("hidden", MAX_HIDDEN), ("input", MAX_INPUT), ("layers", MAX_LAYERS)):
            if not 1 <= (size := getattr(self, name)) <= most:
                bound = "greater than or equal to 1" if size < 1 else f"less than or equal to {most}"
                raise ConfigError(f"{name}: should be {bound}, got {size}")

    @property
    def directions(self) -> int:
        return 2 if self.direction == "bidirectional" else 1

    @property
    def cores(self) -> int:
        """Cube cores that the kernel may use."""
        return self.tiling.cores or SOCS[self.soc].cube_cores
