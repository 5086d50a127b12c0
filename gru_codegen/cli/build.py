"""`build`: compile into the cache ahead of time."""

from dataclasses import replace
from typing import Annotated

import typer

from ..emit.render import render
from ..errors import ConfigError
from ..runtime.planning import PLANNER, plan_ahead
from ..spec.variant import Variant
from .flags import Batch, SourcesDir, Target, VariantFlags, refuse_flags, usual_batch, with_variant_flags
from .progress import progress


@with_variant_flags
def build(
    flags: VariantFlags,
    batch: Batch = None,
    target: Annotated[
        Target | None,
        typer.Option(case_sensitive=False, help="Default: npu if a CANN toolkit is found, otherwise sim."),
    ] = None,
    all_batches: Annotated[bool, typer.Option("--all-batches", help="Build for every batch size.")] = False,
    training: Annotated[bool, typer.Option("--training", help="Also build what a backward pass needs.")] = False,
    sources: SourcesDir = None,
) -> None:
    """Compile a variant into the cache, so that gru() finds it ready."""
    from ..device.native import build as native
    from ..runtime.kernel import default_target, precompile

    chosen = target.value if target else default_target()
    variant, edited = flags.or_sources(sources)
    if edited:
        switches = {"all_batches": all_batches or None, "training": training or None}
        refuse_flags("--sources is one kernel, already planned", batch=batch, **switches)
    rendered = (
        render(plan_ahead(each, planned))
        for each in (_for_training(variant) if training else [variant])
        for planned in (PLANNER.batch_classes(each) if all_batches else [batch or usual_batch(each)])
    )
    for kernel in [edited] if edited else rendered:
        manifest = kernel.manifest
        with progress(f"Building {manifest.name}"):
            library = precompile(kernel, chosen)
        print(f"Built {manifest.name} for {chosen}, schedule {manifest.tiling.schedule}: {library}")
    with progress("Building the PyTorch operator"):
        operator = native.precompile()
    print(f"Built the PyTorch operator: {operator}" if operator else "There is no torch to build its operator for")


def _for_training(variant: Variant) -> list[Variant]:
    if variant.features.backward:
        raise ConfigError("--training adds the backward kernel itself, so leave out --feature backward")
    taped = Variant(variant.config, replace(variant.features, tape=True))
    evaluated = Variant(variant.config, replace(variant.features, dropout=False))
    return list(dict.fromkeys([variant, evaluated, taped, taped.backward()]))
