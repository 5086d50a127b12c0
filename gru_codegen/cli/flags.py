"""The flags that several commands share."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from enum import Enum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from ..config import TABLES, GRUConfig, config_of, parse_config, variant_of
from ..emit.manifest import Sources
from ..errors import ConfigError
from ..files.config_file import read_values
from ..files.folder import read_sources
from ..spec.config import ActivationName, AttentionRule, GateActivationName
from ..spec.variant import Features, Variant

_FEATURES = [field.name for field in fields(Features)]
_MAX_RUN_SIZE = 2**31 - 1


class Target(str, Enum):
    sim = "sim"
    npu = "npu"


def _model(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


def _step(text: str, *names: str) -> Any:
    return _model(f"Recurrence: {text}", *names)


def _choices(names: object) -> str:
    default, *others = get_args(names)
    return ", ".join([f"{default} (default)", *others])


def _tile(text: str) -> Any:
    return _model(f"Tiling: {text}")


Seq = Annotated[int, typer.Option(min=1, max=_MAX_RUN_SIZE, help="Steps to run.")]
Batch = Annotated[
    int | None,
    typer.Option(min=1, max=_MAX_RUN_SIZE, help="The batch size. Default: a tuned config's, or a small one."),
]
SourcesDir = Annotated[Path | None, typer.Option(help="An emitted folder, perhaps edited, in place of a variant.")]


@dataclass(frozen=True)
class VariantFlags:
    """None stands for a flag that was not given."""

    hidden: Annotated[int | None, _model("Hidden size, 1 to 2048.")] = None
    input: Annotated[int | None, _model("Input size, 1 to 8192. Default: the hidden size.")] = None
    dtype: Annotated[str | None, _model("fp16 (default), bf16 or fp32.")] = None
    direction: Annotated[str | None, _model("forward (default), reverse or bidirectional.")] = None
    layers: Annotated[int | None, _model("1 (default) to 16.")] = None
    bias: Annotated[bool | None, _model("Default: with bias.", "--bias/--no-bias")] = None
    batch_first: Annotated[bool | None, _model("Default: time first.", "--batch-first/--time-first")] = None
    precision: Annotated[str | None, _model("exact (default) or fast.")] = None
    soc: Annotated[str | None, _model("The chip. Default: Ascend910B2.")] = None
    reset_after: Annotated[
        bool | None, _step("where r acts. Default: after the product with W_hn.", "--reset-after/--reset-before")
    ] = None
    activation: Annotated[str | None, _step(f"of the new state: {_choices(ActivationName)}.")] = None
    recurrent_activation: Annotated[str | None, _step(f"of r and z: {_choices(GateActivationName)}.")] = None
    hard_sigmoid_slope: Annotated[float | None, _step("the slope of hard_sigmoid. Default: 1/6.")] = None
    clip: Annotated[float | None, _step("clamp each activation's argument to plus or minus this.")] = None
    attention_scales: Annotated[str | None, _step(f"the state that attention scales: {_choices(AttentionRule)}.")] = (
        None
    )
    feature: Annotated[list[str] | None, _model(f"Repeatable: {', '.join(_FEATURES)}.", metavar="<name>")] = None
    config: Annotated[list[Path] | None, _model("A TOML or JSON config file. Flags override it.")] = None
    schedule: Annotated[str | None, _tile("vector, spread, paired or split.")] = None
    cores: Annotated[int | None, _tile("the most cube cores to use.")] = None
    units: Annotated[int | None, _tile("hidden units per cube core, a multiple of 16.")] = None
    rows: Annotated[int | None, _tile("batch rows per vector core and half.")] = None
    halves: Annotated[int | None, _tile("2 overlaps one half's matmul with the other's gates.")] = None
    groups: Annotated[int | None, _tile("how many times --rows rows a vector core has in each half.")] = None
    wavefront: Annotated[bool | None, _tile("run one-way layers side by side.")] = None
    tile_n: Annotated[int | None, _tile("columns of a block of the recurrent matmul.")] = None
    tile_k: Annotated[int | None, _tile("depth of that block.")] = None
    chunk_rows: Annotated[int | None, _tile("steps x rows that are projected at a time.")] = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None and value != []}

    def overrides(self) -> dict[str, Any]:
        """The flags that were given, as a config's keys."""
        given = self.given()
        own = {name: given[name] for name in GRUConfig.model_fields if name in given}
        tables = {
            name: {key: given[key] for key in table.model_fields if key in given} for name, table in TABLES.items()
        }
        return own | {name: table for name, table in tables.items() if table}

    def to_config(self, defaults: Mapping[str, Any] | None = None) -> GRUConfig:
        """`defaults` serve where neither the config file nor a flag says otherwise."""
        path = self.config[-1] if self.config else None
        stored, overrides = read_values(path) if path else {}, self.overrides()
        if "tiling" in overrides:
            overrides["tiling"]["batch"] = None  # a flag must not yield to the planner
        if not self.config and self.hidden is None and not defaults:
            raise ConfigError("give --hidden, or a config file with --config")
        try:
            return parse_config(_overlaid(_overlaid(defaults or {}, stored), overrides))
        except ConfigError as error:
            source = f"{path} with the flags" if overrides else path
            raise ConfigError(f"{source}: {error}" if self.config else str(error)) from None

    def to_variant(self, defaults: Mapping[str, Any] | None = None) -> Variant:
        names = [name.strip().lower().replace("-", "_") for name in self.feature or ()]
        for name in names:
            if name not in _FEATURES:
                raise ConfigError(f"--feature must be one of {', '.join(_FEATURES)}, got {name!r}")
        return variant_of(self.to_config(defaults), Features(**dict.fromkeys(names, True)))

    def to_variants(self) -> list[Variant]:
        """One for each --config."""
        return [replace(self, config=[path]).to_variant() for path in self.config or ()] or [self.to_variant()]

    def or_sources(
        self, folder: Path | None, defaults: Mapping[str, Any] | None = None
    ) -> tuple[Variant, Sources | None]:
        """The variant of an emitted folder if there is one, which no flag may then contradict."""
        if folder is None:
            return self.to_variant(defaults), None
        sources = read_sources(folder)
        manifest, asked = sources.manifest, self.overrides()
        if self.config or self.feature:
            raise ConfigError("--sources fixes the variant, so leave out --config and --feature")
        emitted = config_of(manifest.config).replace(tiling=manifest.tiling.given())
        wanted = parse_config(_overlaid(emitted.model_dump(), asked)).plain()
        for name, value in vars(emitted.plain()).items():
            if getattr(wanted, name) != value:
                raise ConfigError(f"{folder} was emitted with {name} {value}, which the flags contradict")
        return manifest.variant, sources


def _overlaid(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A table keeps the keys that `changes` leaves out. One that is no table stays, for the parser to refuse."""
    merged = {**values, **changes}
    for name in TABLES.keys() & values.keys() & changes.keys():
        if isinstance(changes[name], dict):
            merged[name] = values[name] | changes[name] if isinstance(values[name], dict) else values[name]
    return merged


def refuse_flags(reason: str, **values: object) -> None:
    """Refuse the first of these flags that was given."""
    for name, value in values.items():
        if value is not None:
            raise ConfigError(f"{reason}, so leave out --{name.replace('_', '-')}")


def usual_batch(variant: Variant, otherwise: int = 1) -> int:
    """For a command that was given no --batch."""
    return variant.config.tiling.batch or otherwise


def with_variant_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of VariantFlags as options, in place of the command's first parameter."""
    shared = inspect.signature(VariantFlags).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @wraps(command)
    def wrapper(**values: Any) -> None:
        command(VariantFlags(**{name: values.pop(name) for name in shared}), **values)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper
