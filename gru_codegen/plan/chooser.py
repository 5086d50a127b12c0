"""Chooses a variant's plan for each of a few batch sizes."""

from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from math import log
from statistics import geometric_mean

from ..errors import TilingError
from ..spec.variant import Variant
from .bundles import bundles_of
from .cube import cube_buffers
from .layer_ring import ring_areas
from .layout import CubeTiling
from .memory import place
from .plan import Plan
from .schedules import SCHEDULES
from .search import Candidate, best_tiling, fits_ub, in_ub, rank_candidates, step_ns, with_most_rows
from .sharing import Sharing
from .team import Team
from .vector_buffers import with_longest_strips
from .workspace import workspace_of

# The last class is planned for this size, and also stands for all above it.
LAST_CLASS = 1024
# The one before it.
LARGE_CLASS = 256
# A tuned tiling serves the batches up to the first of these sizes that holds its own, from the one before.
TUNED_CLASSES = (1, 4, 16, 64, LARGE_CLASS, LAST_CLASS)
# What the last class is judged on: the round sizes that people pick. Its own counts twice, since the class before
# cannot serve it even where that would be faster.
_LARGE_BATCHES = (384, 512, 768, 1024, 1024, 1536, 2048, 4096)
# Candidates within this factor of the best get a second look with more rows, and so many of those a full search.
_CLOSE, _MOST_ROOMY = 1.2, 4
# A plan holds up to so many times the rows that its batch needs, if that slows its steps by no more than this factor.
_ROOM, _PRICE_OF_ROOM = (8, 4, 2, 1.5, 1.25, 1.1), 1.005
# A product of up to so many rows waits for its chain, and not for the cube.
_SHORT_PRODUCT_ROWS = 128
# Estimates of two schedules that are within this factor cannot tell which is the faster.
_TIE = 1.02
# Room is worth more where the next class is far away, or where a second round loads the weights again.
_PRICE_OF_LARGE_ROOM = 1.02


def tuned_class(batch: int) -> int:
    return next((size for size in TUNED_CLASSES if batch <= size), LAST_CLASS)


def plan_for_class(variant: Variant, planned: int) -> Plan:
    tiling = variant.tiling
    optional = variant.features.backward and tiling.schedule and SCHEDULES[tiling.schedule].backward_may_not_fit
    if tiling.batch is None and not optional:
        return _best_plan(variant, planned)
    if tiling.batch is None or tuned_class(tiling.batch) == planned:
        with suppress(TilingError):
            return _best_plan(variant, planned)
    plan = _best_plan(variant.untuned(), planned)
    origin = f"tuned for batch {tiling.batch}" if tiling.batch else "of the config"
    return replace(plan, reason=f"the tiling {origin} does not suit this kernel; {plan.reason}")


@lru_cache(maxsize=256)
def _best_plan(variant: Variant, batch: int) -> Plan:
    ranked = rank_candidates(variant, variant.tiling.batch or batch)
    if _is_wide(variant, batch):
        ranked = _ranked_for_large_batches(variant, ranked)
    else:
        if variant.features.backward:
            ranked = _quickest_start_first(ranked, batch)
        ranked[0] = _with_room(ranked[0], variant.tiling.batch or batch)
    return complete_plan(ranked[0].team, ranked[0].cube, batch, _reason(variant, batch, ranked))


def complete_plan(team: Team, cube: CubeTiling, batch: int, reason: str) -> Plan:
    """Adds what follows from a tiling, with no search."""
    variant = team.variant
    of_bundles = [bundles_of(team, cube).sum_buffer(is_alone=not cube.tiles)] if variant.features.backward else []
    buffers = place([*cube_buffers(team, cube), *of_bundles, *with_longest_strips(in_ub(team))])
    schedule = SCHEDULES[team.schedule]
    workspace = workspace_of(team, cube, [*schedule.areas(team, cube), *ring_areas(team, cube, batch)])
    return Plan(team, cube, buffers, workspace, schedule.summary, schedule.constants(team), batch, reason)


def _is_wide(variant: Variant, batch: int) -> bool:
    return batch == LAST_CLASS and not variant.tiling.batch


def _quickest_start_first(ranked: list[Candidate], batch: int) -> list[Candidate]:
    """A backward kernel's schedules differ most in their start. So one step decides between those that nearly tie."""
    best: dict[str, Candidate] = {}
    for each in ranked:
        if each.step_ns <= _TIE * ranked[0].step_ns:
            best.setdefault(each.team.schedule, each)
    if len(best) == 1:
        return ranked
    first = min(best.values(), key=lambda each: Sharing(each.team, each.cube, batch).fastest_ns(1, batch))
    return [first, *(each for each in ranked if each is not first)]


def _with_room(best: Candidate, batch: int) -> Candidate:
    """Rows to spare let the plan serve a larger batch in one round, and a short sequence with fewer teams."""
    held = best.team.groups * best.team.rows
    price = _PRICE_OF_LARGE_ROOM if batch == LARGE_CLASS or best.cube.pipelined else _PRICE_OF_ROOM
    for team in dict.fromkeys(_holding(best.team, round(factor * held)) for factor in _ROOM):
        if team.groups * team.rows > held:
            with suppress(TilingError):
                roomy = best_tiling(team, batch)
                if roomy.step_ns <= (price if _keeps_slabs(roomy, best) else 1) * best.step_ns:
                    return roomy
    return best


def _keeps_slabs(roomy: Candidate, best: Candidate) -> bool:
    """Twice the rows in a slab of the projection delay a short product by more than the estimate sees."""
    longer, shorter = roomy.cube.projection, best.cube.projection
    waits = roomy.team.step_barrier and roomy.cube.product and roomy.cube.product.m <= _SHORT_PRODUCT_ROWS
    return not (waits and longer and shorter and longer.rows >= 2 * shorter.rows)


def _roomiest(team: Team) -> list[Team]:
    """For each number of groups that the config, the schedule and UB allow."""
    tiling = team.variant.tiling
    allowed = [tiling.groups or 1] if tiling.groups or tiling.rows else SCHEDULES[team.schedule].groups
    least = (replace(team, groups=groups, rows=1, wave_steps=0) for groups in allowed)
    return [with_most_rows(each) for each in least if fits_ub(each)]


def _holding(team: Team, rows: int) -> Team:
    """With room for so many rows in a vector core's half, or as near as it gets."""
    roomy = max(_roomiest(team), key=lambda each: min(each.groups * each.rows, rows))
    return replace(roomy, rows=min(roomy.rows, rows))


def _ranked_for_large_batches(variant: Variant, ranked: list[Candidate]) -> list[Candidate]:
    """The last class is so wide that one size is a poor judge. It need not be good where the class before is."""
    before = _best_plan(variant, LARGE_CLASS)
    served = [step_ns(before.team, before.cube, before.team.split(size)) for size in _LARGE_BATCHES]

    def over_the_class(candidate: Candidate) -> list[float]:
        own = [step_ns(candidate.team, candidate.cube, candidate.team.split(size)) for size in _LARGE_BATCHES]
        boundaries = range(bisect_left(_LARGE_BATCHES, LAST_CLASS) + 1)
        return min((served[:each] + own[each:] for each in boundaries), key=geometric_mean)

    def ordered(candidates: Iterable[Candidate]) -> list[Candidate]:
        """By the squares of their losses at each size, since one cliff is worse than many small losses."""
        times = {candidate: over_the_class(candidate) for candidate in dict.fromkeys(candidates)}
        best = [min(at_size) for at_size in zip(*times.values(), strict=True)]
        losses = {
            each: sum(log(ns / least) ** 2 for ns, least in zip(times[each], best, strict=True)) for each in times
        }
        return [replace(each, step_ns=geometric_mean(times[each])) for each in sorted(times, key=losses.__getitem__)]

    def filling(team: Team) -> int:
        return min(team.most_teams * team.job_rows // variant.config.directions, _LARGE_BATCHES[-1]) or 1

    close = [each.team for each in ranked if each.step_ns < _CLOSE * ranked[0].step_ns and not variant.tiling.rows]
    rough = []
    for team in dict.fromkeys(roomy for each in close for roomy in _roomiest(each)):
        with suppress(TilingError):
            rough.append(best_tiling(team, filling(team), rough=True))
    promising = [replace(each.team, wave_steps=0) for each in ordered(rough)[:_MOST_ROOMY]]
    return ordered([*ranked, *(best_tiling(team, filling(team)) for team in promising)])


def _reason(variant: Variant, batch: int, ranked: list[Candidate]) -> str:
    best: dict[str, float] = {}
    for candidate in ranked:
        best.setdefault(candidate.team.schedule, candidate.step_ns)
    estimates = ", ".join(f"{name} {ns / 1000:.2f}" for name, ns in best.items())
    sizes = (
        f"{_LARGE_BATCHES[0]} to {_LARGE_BATCHES[-1]}" if _is_wide(variant, batch) else variant.tiling.batch or batch
    )
    estimates = f"estimated us per step at batch {sizes}: {estimates}"
    if variant.tiling.schedule:
        return f"the config asks for it; {estimates}"
    left_out = [name for name in SCHEDULES if name not in best]
    merit = "lowest" if ranked[0].step_ns <= min(best.values()) else "the best of those near the lowest"
    return f"{merit} {estimates}" + (f"; {' and '.join(left_out)} would not fit" if left_out else "")
