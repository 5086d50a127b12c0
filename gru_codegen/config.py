"""What the user asks for: a GRU, the chip that runs it and, optionally, its tiling."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from .chip.socs import DEFAULT_SOC, SOCS, find_soc
from .errors import ConfigError
from .spec.config import (
    DEFAULT_SLOPE,
    MAX_GROUPS,
    MAX_HIDDEN,
    MAX_INPUT,
    MAX_LAYERS,
    MAX_ROWS,
    ActivationName,
    AttentionRule,
    DirectionName,
    GateActivationName,
    PlainConfig,
    PlainRecurrence,
    PlainTiling,
    ScheduleName,
)
from .spec.variant import Features, Variant


def _spelled(aliases: Mapping[str, str]) -> BeforeValidator:
    """Accept any letter case, the given aliases and, for dtypes, torch's own objects."""

    def normalise(value: object) -> object:
        text = str(value).strip().lower().removeprefix("torch.")
        return None if value is None else aliases.get(text, text)

    return BeforeValidator(normalise)


def _refuse_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, got {value}")
    return value


def _positive_fp32(value: float) -> float:
    if not _FP32_LEAST <= value <= _FP32_MOST:
        raise ValueError(f"should be a positive number that fp32 can hold, got {value}")
    return value


_FP32_LEAST, _FP32_MOST = 2.0**-126, 3.4028235e38
_DTYPES = {"float32": "fp32", "float": "fp32", "float16": "fp16", "half": "fp16", "bfloat16": "bf16"}
_DIRECTIONS = {"unidirectional": "forward", "redirectional": "reverse", "bi": "bidirectional"}

Count = Annotated[int, Field(ge=1), BeforeValidator(_refuse_bool)]
Fractals = Annotated[int, Field(ge=16, le=8192, multiple_of=16)]
DType = Annotated[Literal["fp32", "fp16", "bf16"], _spelled(_DTYPES)]
Direction = Annotated[DirectionName, _spelled(_DIRECTIONS)]
Precision = Annotated[Literal["exact", "fast"], _spelled({})]
Positive = Annotated[float, BeforeValidator(_refuse_bool), AfterValidator(_positive_fp32)]


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """A pickle has only the fields of the release that wrote it."""
        defaults = {name: field.default for name, field in type(self).model_fields.items()}
        super().__setstate__({**state, "__dict__": defaults | state["__dict__"]})


class Recurrence(_Settings):
    """The function of one step. The defaults are nn.GRU's."""

    reset_after: bool = True
    """Whether r multiplies W_hn h + b_hn, or h before that product."""
    activation: Annotated[ActivationName, _spelled({})] = "tanh"
    """Of the candidate state n."""
    recurrent_activation: Annotated[GateActivationName, _spelled({"hard-sigmoid": "hard_sigmoid"})] = "sigmoid"
    """Of the gates r and z."""
    hard_sigmoid_slope: Positive = DEFAULT_SLOPE
    clip: Positive | None = None
    """The argument of each activation is first clamped to plus or minus this."""
    attention_scales: Annotated[AttentionRule, _spelled({})] = "new"
    """Whether a token's attention scales the share of the new state, or takes from the share of the old one."""

    def plain(self) -> PlainRecurrence:
        return PlainRecurrence(**dict(self))


class Tiling(_Settings):
    """Overrides for the planner, which chooses whatever is left out."""

    schedule: Annotated[ScheduleName | None, _spelled({})] = None
    cores: Count | None = None
    """The most cube cores to use."""
    units: Fractals | None = None
    """Hidden units per cube core."""
    rows: Annotated[Count, Field(le=MAX_ROWS)] | None = None
    """Batch rows that one vector core works on at a time."""
    halves: Annotated[Count, Field(le=2)] | None = None
    """2 overlaps the matmul of one half of the rows with the gates of the other."""
    wavefront: bool | None = None
    """Run the layers of a one-way GRU side by side, each a few steps behind the one below."""
    tile_n: Fractals | None = None
    """Columns of a tile of the recurrent matmul."""
    tile_k: Fractals | None = None
    """How much of that tile's depth is multiplied at a time."""
    chunk_rows: Fractals | None = None
    """Rows (steps x batch rows) of the input that are projected at a time."""
    batch: Count | None = None
    """What the tiling was tuned for. It then yields to the planner for other batch classes, or if it does not fit."""
    groups: Annotated[Count, Field(le=MAX_GROUPS)] | None = None
    """How many times `rows` rows a vector core has in each half."""

    def plain(self) -> PlainTiling:
        return PlainTiling(**dict(self))


TABLES: Mapping[str, type[BaseModel]] = {"tiling": Tiling, "recurrence": Recurrence}
"""The fields of a config that have fields of their own."""


class GRUConfig(_Settings):
    """Everything that is compiled into a kernel. The sequence length and batch size are not."""

    hidden: Annotated[Count, Field(le=MAX_HIDDEN)]
    input: Annotated[Count, Field(le=MAX_INPUT)] = 0
    """The hidden size, unless given."""
    dtype: DType = "fp16"
    direction: Direction = "forward"
    layers: Annotated[Count, Field(le=MAX_LAYERS)] = 1
    bias: bool = True
    batch_first: bool = False
    precision: Precision = "exact"
    soc: Annotated[str, BeforeValidator(lambda name: find_soc(str(name)).name)] = DEFAULT_SOC
    tiling: Tiling = Tiling()
    recurrence: Recurrence = Recurrence()

    @model_validator(mode="before")
    @classmethod
    def _input_defaults_to_hidden(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("input") is None and "hidden" in values:
            return {**values, "input": values["hidden"]}
        return values

    @model_validator(mode="after")
    def _cores_exist(self) -> "GRUConfig":
        if self.cores > SOCS[self.soc].cube_cores:
            raise ValueError(f"tiling.cores is {self.cores}, but {self.soc} has {SOCS[self.soc].cube_cores}")
        return self

    @property
    def directions(self) -> int:
        return self.plain().directions

    @property
    def cores(self) -> int:
        """Cube cores that the kernel may use."""
        return self.plain().cores

    def replace(self, **changes: Any) -> "GRUConfig":
        """A checked copy with some fields changed."""
        return parse_config({**self.model_dump(), **changes})

    def plain(self) -> PlainConfig:
        """The same as plain data, which is all that the rest of the package takes."""
        values: dict[str, Any] = dict(self, tiling=self.tiling.plain(), recurrence=self.recurrence.plain())
        return PlainConfig(**values)


def describe_problems(error: ValidationError) -> str:
    """Each field that pydantic refused, with the reason and the value."""
    problems = []
    refused = {problem["loc"]: problem["input"] for problem in error.errors()}
    for problem in error.errors():
        field = ".".join(map(str, problem["loc"]))
        if field == "input" and refused.get(("hidden",), ...) is problem["input"]:
            continue  # it only defaulted to the bad hidden size
        if problem["type"] == "extra_forbidden":
            hints = [f", which belongs under {name!r}" for name, table in TABLES.items() if field in table.model_fields]
            problems.append(f"unknown key {field!r}{''.join(hints)}")
        elif problem["type"] == "missing":
            problems.append(f"{field} is required")
        elif problem["type"] == "value_error":
            problems.append(f"{field}: {problem['ctx']['error']}".removeprefix(": "))
        else:
            reason = problem["msg"].removeprefix("Input ")
            problems.append(f"{field}: {reason}, got {problem['input']!r:.60}".removeprefix(": "))
    return "; ".join(problems)


def parse_config(values: Mapping[str, Any]) -> GRUConfig:
    try:
        return GRUConfig.model_validate(dict(values))
    except ValidationError as error:
        raise ConfigError(describe_problems(error)) from None


def config_of(plain: PlainConfig) -> GRUConfig:
    return parse_config(asdict(plain))


def variant_of(config: GRUConfig, features: Features | None = None) -> Variant:
    return Variant(config.plain(), features or Features())
