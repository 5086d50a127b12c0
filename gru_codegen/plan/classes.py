"""Which of a variant's few plans serves a batch size."""

from bisect import bisect_left
from functools import lru_cache
from itertools import accumulate
from math import log

from ..errors import ConfigError, TilingError
from ..spec.variant import Variant
from .chooser import BATCH_CLASSES, class_above, plan_for_class
from .cost import TYPICAL_STEPS
from .plan import Plan

# How many batch sizes between two classes are tried as their boundary.
_TRIED_SIZES = 24


def make_plan(variant: Variant, batch: int) -> Plan:
    """The plan with the lowest estimate among those that obey the config's tiling."""
    return plan_for_class(variant, batch_class(variant, batch))


def batch_class(variant: Variant, batch: int) -> int:
    """The size that the plan for this batch is made for: the next one of BATCH_CLASSES below it, or above it."""
    if batch < 1:
        raise ConfigError(f"batch must be at least 1, got {batch}")
    above = class_above(batch)
    if batch >= above:
        return above
    below = BATCH_CLASSES[bisect_left(BATCH_CLASSES, above) - 1]
    return below if batch <= _largest_batch(variant, below) else above


def batch_range(variant: Variant, batch: int) -> tuple[int, int | None]:
    """The least and the largest batch that share this one's plan. The last class has no largest."""
    index = BATCH_CLASSES.index(batch_class(variant, batch))
    least = _largest_batch(variant, BATCH_CLASSES[index - 1]) + 1 if index else 1
    return least, _largest_batch(variant, BATCH_CLASSES[index]) if index + 1 < len(BATCH_CLASSES) else None


@lru_cache(maxsize=256)
def _largest_batch(variant: Variant, planned: int) -> int:
    """A plan serves on for as long as it beats that of the next class."""
    above = class_above(planned + 1)
    if variant.tiling.batch and class_above(variant.tiling.batch) in (planned, above):
        return planned  # a tuned tiling serves the sizes that it always has
    try:
        own, other = (plan_for_class(variant, each).sharing for each in (planned, above))
    except TilingError:
        return planned  # the class that does not fit says so when it is asked for

    def lead(batch: int) -> float:
        ours, theirs = (each.estimate_ns(each.fastest(TYPICAL_STEPS, batch), TYPICAL_STEPS) for each in (own, other))
        return log(theirs / ours) / batch

    sizes = range(planned, above, max((above - planned) // _TRIED_SIZES, 1))
    leads = list(accumulate(map(lead, sizes[1:]), initial=0.0))
    return sizes[leads.index(max(leads))]
