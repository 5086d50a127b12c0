"""The tilings that are worth timing."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..errors import ConfigError
from ..spec.config import PlainTiling
from ..spec.variant import Variant
from .layout import FRACTAL, round_up
from .planner import make_plan
from .search import rank_candidates
from .team import tiling_of

_TILE_SIZES = ("tile_n", "tile_k", "chunk_rows")


def candidates(variant: Variant, batch: int, most: int) -> list[Variant]:
    """Variants that differ only in the tiling that `variant` leaves open, each tuned for `batch`.

    The first is the planner's choice.
    """
    if variant.features.backward:
        raise ConfigError("a config's tiles are those of the forward kernel, so tune without --feature backward")
    if variant.tiling.batch:
        variant = variant.untuned()
    found: dict[PlainTiling, Variant] = {}
    for tiling in _tilings(variant, batch):
        try:
            best = rank_candidates(variant.with_tiling(tiling), batch)[0]
        except ConfigError:
            continue
        complete = replace(tiling_of(best.team, best.cube), batch=batch)
        found.setdefault(complete, variant.with_tiling(complete))
        if len(found) == most:
            break
    return list(found.values())


def _tilings(variant: Variant, batch: int) -> Iterator[PlainTiling]:
    """The planner's choice, the best of each other schedule at this batch, their neighbours, then other teams."""
    plan = make_plan(variant, batch)
    yield tiling_of(plan.team, plan.cube)
    ranked = [tiling_of(each.team, each.cube) for each in rank_candidates(variant, batch)]
    others = {tiling.schedule: tiling for tiling in reversed(ranked) if tiling.schedule != plan.team.schedule}
    yield from reversed(others.values())
    yield from ranked[:4]
    for tiling in ranked[:2]:
        yield from _neighbours(tiling, fixed=variant.tiling)
    yield from ranked[4:]


def _neighbours(tiling: PlainTiling, fixed: PlainTiling) -> Iterator[PlainTiling]:
    """One tile size halved or doubled, with the others left to the planner."""
    base = replace(tiling, **{name: getattr(fixed, name) for name in _TILE_SIZES})
    for name in _TILE_SIZES:
        if (size := getattr(tiling, name)) and not getattr(fixed, name):
            for other in (round_up(size // 2, FRACTAL), 2 * size):
                changed: dict[str, Any] = {name: other}
                yield replace(base, **changed)
