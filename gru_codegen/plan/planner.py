"""From a batch to its class and its plan."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from ..errors import ConfigError
from ..spec.variant import Variant
from .chooser import LARGE_CLASS, LAST_CLASS, plan_for_class
from .classes import batch_classes, boundary
from .plan import Plan


class Planner(NamedTuple):
    """Its fields are the three searches, which take all of its time."""

    batch_classes: Callable[[Variant], tuple[int, ...]]
    boundary: Callable[[Variant, int, int], int]
    plan_for_class: Callable[[Variant, int], Plan]

    def make_plan(self, variant: Variant, batch: int) -> Plan:
        """The plan with the lowest estimate among those that obey the config's tiling."""
        return self.plan_for_class(variant, self.batch_class(variant, batch))

    def batch_class(self, variant: Variant, batch: int) -> int:
        """The size that the plan for this batch is made for: the next of `batch_classes` below it, or above it."""
        if batch < 1:
            raise ConfigError(f"batch must be at least 1, got {batch}")
        if batch in (1, LARGE_CLASS) or batch >= LAST_CLASS:
            return min(batch, LAST_CLASS)
        classes = (LARGE_CLASS, LAST_CLASS) if batch > LARGE_CLASS else self.batch_classes(variant)
        index = bisect_left(classes, batch)
        below, above = classes[index - 1], classes[index]
        return below if batch < above and batch <= self.boundary(variant, below, above) else above

    def batch_range(self, variant: Variant, batch: int) -> tuple[int, int | None]:
        """The least and the largest batch that share this one's plan. The last class has no largest."""
        planned, pairs = self.batch_class(variant, batch), list(pairwise(self.batch_classes(variant)))
        least = next((self.boundary(variant, *pair) + 1 for pair in pairs if pair[1] == planned), 1)
        return least, next((self.boundary(variant, *pair) for pair in pairs if pair[0] == planned), None)


SEARCHING = Planner(batch_classes, boundary, plan_for_class)
make_plan, batch_class, batch_range = SEARCHING.make_plan, SEARCHING.batch_class, SEARCHING.batch_range
