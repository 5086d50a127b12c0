"""A variant's few plans: the batch sizes that they are made for, and the range that each serves."""

from functools import lru_cache
from itertools import accumulate, combinations, pairwise, takewhile
from math import inf, log

from ..errors import TilingError
from ..spec.variant import Variant
from .chooser import LARGE_CLASS, LAST_CLASS, TUNED_CLASSES, plan_for_class, tuned_class
from .cost import TYPICAL_STEPS
from .layout import FRACTAL
from .schedules import SCHEDULES
from .search import rough_candidates
from .team import Team

# Every variant has a plan for 1 row, for LARGE_CLASS and for LAST_CLASS, and for three of these sizes.
_FREE_SIZES, _FREE_CLASSES = (2, 4, 8, 16, 32, 64, 128), 3
# What a plan loses for each doubling between its own size and the one that it serves, since its tiles suit the former.
# Batches well below a fractal's rows all have the same tiles.
_LOSS_PER_DOUBLING = 0.04
# At least so many batch sizes between two classes are tried as their boundary.
_TRIED_SIZES = 32


@lru_cache(maxsize=256)
def batch_classes(variant: Variant) -> tuple[int, ...]:
    """Six sizes, placed where the best way to form teams changes. Any plan runs any batch."""
    if variant.tiling.batch:
        return TUNED_CLASSES if _is_tuned(variant) else batch_classes(variant.untuned())
    try:
        ranked = {size: rough_candidates(variant, size) for size in (1, *_FREE_SIZES, LARGE_CLASS)}
    except TilingError:
        return TUNED_CLASSES  # the class that does not fit says so when it is asked for
    estimates = {size: {_shape(each.team): each.step_ns for each in reversed(ranked[size])} for size in ranked}

    def loss(planned: int, size: int) -> float:
        shape = _shape(ranked[planned][0].team)
        slower = estimates[size].get(shape, inf) / ranked[size][0].step_ns
        return log(slower) + _LOSS_PER_DOUBLING * abs(log((size + FRACTAL) / (planned + FRACTAL), 2))

    def total_loss(classes: tuple[int, ...]) -> float:
        between = ((pair, size) for pair in pairwise(classes) for size in _FREE_SIZES if pair[0] < size < pair[1])
        return sum(min(loss(planned, size) for planned in pair) for pair, size in between)

    choices = ((1, *sizes, LARGE_CLASS) for sizes in combinations(_FREE_SIZES, _FREE_CLASSES))
    return *min(choices, key=total_loss), LAST_CLASS


def _is_tuned(variant: Variant) -> bool:
    """Whether a tiling that `tune` made fits this variant."""
    try:
        rough_candidates(variant, variant.tiling.batch)
    except TilingError:
        return False
    return True


def _shape(team: Team) -> tuple[object, ...]:
    """What a call cannot change."""
    return team.schedule, team.units, team.halves, team.wavefront, team.first_product


def _weight(before: int, batch: int) -> float:
    """Of the sizes past `before` up to `batch`. People pick a power of two as often as all sizes up to the next."""
    return log(batch / before, 2) + (batch.bit_count() == 1)


@lru_cache(maxsize=256)
def boundary(variant: Variant, below: int, above: int) -> int:
    """The largest batch of the lower class. Its plan serves on for as long as it beats the next one."""
    if variant.tiling.batch and _is_tuned(variant) and tuned_class(variant.tiling.batch) in (below, above):
        return below
    try:
        lower, upper = (plan_for_class(variant, each) for each in (below, above))
    except TilingError:
        return below

    def lead(batch: int) -> float:
        return log(upper.sharing.fastest_ns(TYPICAL_STEPS, batch) / lower.sharing.fastest_ns(TYPICAL_STEPS, batch))

    def may_serve(batch: int) -> bool:
        """A first product on the cube is for short calls, so `lead` does not show its worth."""
        only_above = upper.team.first_product and not lower.team.first_product
        return not (only_above and SCHEDULES[lower.team.schedule].first_product(lower.team, batch))

    stride = max(min((above - below) // _TRIED_SIZES, below // 4), 1)
    stride = 1 << stride.bit_length() - 1  # so that the round sizes that people pick are among them
    one_round = lower.team.most_teams * lower.team.job_rows // variant.config.directions
    tried = sorted(batch for batch in {*range(below, above, stride), one_round} if below < batch < above)
    sizes = [below, *takewhile(may_serve, tried)]
    leads = list(accumulate((lead(batch) * _weight(before, batch) for before, batch in pairwise(sizes)), initial=0.0))
    return sizes[leads.index(max(leads))]
