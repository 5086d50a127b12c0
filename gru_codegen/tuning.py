"""The tilings that are worth timing."""

from collections.abc import Iterator

from gru_codegen.config import Tiling
from gru_codegen.errors import ConfigError
from gru_codegen.manifest import tiling_of
from gru_codegen.plan import make_plan, rank_candidates
from gru_codegen.plan.layout import FRACTAL, round_up
from gru_codegen.variant import Variant

_BLOCK_SIZES = ("tile_n", "tile_k", "chunk_rows")


def candidates(variant: Variant, batch: int, most: int) -> list[Variant]:
    """Variants that differ only in the tiling that `variant` leaves open. The first is the planner's choice."""
    if variant.features.backward:
        raise ConfigError("a config's tiles are those of the forward kernel, so tune without --feature backward")
    if variant.tiling.batch:
        variant = variant.untuned()
    found: dict[Tiling, Variant] = {}
    for tiling in _tilings(variant, batch):
        try:
            plan = make_plan(variant.with_tiling(tiling), batch)
        except ConfigError:
            continue
        complete = tiling_of(plan.team, plan.cube)
        found.setdefault(complete, variant.with_tiling(complete))
        if len(found) == most:
            break
    return list(found.values())


def _tilings(variant: Variant, batch: int) -> Iterator[Tiling]:
    """The planner's choice, the best of each schedule at this very batch, their neighbours, then the other teams."""
    plan = make_plan(variant, batch)
    yield tiling_of(plan.team, plan.cube)
    ranked = [tiling_of(each.team, each.cube) for each in rank_candidates(variant, batch)]
    yield from reversed({tiling.schedule: tiling for tiling in reversed(ranked)}.values())
    yield from ranked[:4]
    for tiling in ranked[:2]:
        yield from _neighbours(tiling, fixed=variant.tiling)
    yield from ranked[4:]


def _neighbours(tiling: Tiling, fixed: Tiling) -> Iterator[Tiling]:
    """One block size halved or doubled, with the others left to the planner."""
    base = tiling.model_dump() | {name: getattr(fixed, name) for name in _BLOCK_SIZES}
    for name in _BLOCK_SIZES:
        if (size := getattr(tiling, name)) and not getattr(fixed, name):
            yield Tiling(**base | {name: round_up(size // 2, FRACTAL)})
            yield Tiling(**base | {name: 2 * size})
