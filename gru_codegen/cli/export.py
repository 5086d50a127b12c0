"""`export`: write a project that runs kernels without this package."""

import sys
import warnings
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..config import config_of
from ..emit.render import render
from ..errors import ConfigError
from ..files.config_file import read_values
from ..plan import make_plan
from ..spec.variant import Variant
from .emit import report_kept
from .flags import Batch, SourcesDir, VariantFlags, refuse_flags, usual_batch, with_variant_flags

if TYPE_CHECKING:
    from ..weights import TrainedGru


class Format(str, Enum):
    c = "c"
    cann_bench = "cann-bench"
    cann_op = "cann-op"


@with_variant_flags
def export(
    flags: VariantFlags,
    kind: Annotated[Format, typer.Option("--format", case_sensitive=False, help="What to write.")],
    out: Annotated[Path, typer.Option(help="The folder to write. Files of your own there are never replaced.")],
    batch: Batch = None,
    sources: SourcesDir = None,
    name: Annotated[str | None, typer.Option(help="For c: names the targets and the C symbols. Default: gru.")] = None,
    weights: Annotated[Path | None, typer.Option(help="For c: a file of trained weights.")] = None,
    module: Annotated[str | None, typer.Option(help="Which GRU of --weights: a name from `inspect`.")] = None,
) -> None:
    """Write a CMake project (c), a CANN operator (cann-op; repeat --config), or a submission (cann-bench)."""
    if kind is not Format.c:
        refuse_flags(f"the format is {kind.value}, not c", name=name, weights=weights, module=module)
    if kind is not Format.cann_op and len(flags.config or ()) > 1:
        raise ConfigError("only --format cann-op takes more than one --config")
    if sources:
        refuse_flags("--sources is already planned", batch=batch)
    if kind is Format.c:
        _export_c(flags, out, batch, sources, name, weights, module)
    elif kind is Format.cann_op:
        _export_operator(flags, out, batch, sources)
    else:
        _export_submission(flags, out, batch, sources)


def _export_c(
    flags: VariantFlags,
    out: Path,
    batch: int | None,
    folder: Path | None,
    name: str | None,
    weights: Path | None,
    module: str | None,
) -> None:
    from ..export import c_project, write_export
    from ..export.c_names import DEFAULT_NAME, checked_name

    name, trained = checked_name(DEFAULT_NAME if name is None else name), None
    if weights:
        from ..weights import read_gru

        trained = read_gru(weights, module)
    else:
        refuse_flags("there is no --weights file", module=module)
    variant, edited = flags.or_sources(folder, trained.config.model_dump() if trained else None)
    if weights and trained:
        trained = _with_recurrence(trained, weights, variant, is_given=bool(folder) or _names_recurrence(flags))
    sources = edited or render(make_plan(variant, batch or usual_batch(variant)))
    report_kept(write_export(c_project(sources, name, trained), out))
    print(f"Wrote the CMake project of {variant.name} to {out}")
    print(f"In it, run: cmake -S . -B build -DGRU_TARGET=sim && cmake --build build && build/{name}_example")


def _names_recurrence(flags: VariantFlags) -> bool:
    return any("recurrence" in values for values in (flags.overrides(), *map(read_values, flags.config or ())))


def _with_recurrence(trained: "TrainedGru", path: Path, variant: Variant, *, is_given: bool) -> "TrainedGru":
    from ..weights import about

    with about(path), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        trained = trained.with_recurrence(config_of(variant.config).recurrence if is_given else None)
    for note in (*trained.notes, *(each.message for each in caught)):
        print(f"note: {note}", file=sys.stderr)
    return trained


def _export_operator(flags: VariantFlags, out: Path, batch: int | None, folder: Path | None) -> None:
    from ..export import cann_operator, edited_cann_operator, write_export

    edited = flags.or_sources(folder)[1] if folder else None
    variants = [edited.manifest.variant] if edited else flags.to_variants()
    report_kept(write_export(edited_cann_operator(edited) if edited else cann_operator(variants, batch), out))
    print(f"Wrote the operator FusedGru with {', '.join(variant.name for variant in variants)} to {out}")
    print("In it, run: bash build.sh")


def _export_submission(flags: VariantFlags, out: Path, batch: int | None, folder: Path | None) -> None:
    from ..export import submission, write_export

    extra = {name: value for name, value in flags.given().items() if name != "precision"}
    refuse_flags("a cann-bench submission serves every shape and chip", **extra, batch=batch, sources=folder)
    write_export(submission(flags.precision), out)
    print(f"Wrote the cann-bench submission to {out}")
    print("In it, run: bash build.sh")
