"""`emit`: write a variant's sources."""

from pathlib import Path
from typing import Annotated

import typer

from ..emit.render import render
from ..files.folder import write_sources
from ..plan import make_plan
from .flags import Batch, VariantFlags, usual_batch, with_variant_flags


@with_variant_flags
def emit(
    flags: VariantFlags,
    batch: Batch = None,
    out: Annotated[Path | None, typer.Option(help="The folder to write. Default: generated/<variant>.")] = None,
) -> None:
    """Write a variant's kernel, tiling, launcher and manifest."""
    variant = flags.to_variant()
    sources = render(make_plan(variant, batch or usual_batch(variant)))
    manifest = sources.manifest
    folder = out or Path("generated", manifest.name)
    kept = write_sources(sources, folder)
    tiles = {name: value for name, value in manifest.tiling.given().items() if name != "schedule"}
    print(f"Wrote {manifest.name} for {manifest.config.soc} to {folder}")
    print(f"Schedule: {manifest.tiling.schedule} ({manifest.reason})")
    print(f"Tiling: {', '.join(f'{name} {value}' for name, value in tiles.items())}")
    report_kept(kept)


def report_kept(paths: list[Path]) -> None:
    for path in paths:
        print(f"Kept your {'link' if path.is_symlink() else 'edited'} {path.stem} as {path}")
