"""The planner with its decisions kept in the build cache, so that a later process need not search."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import jit
from ..chip.measured import measured_values
from ..plan import Plan
from ..plan.decision import decision_of, plan_from
from ..plan.planner import SEARCHING, Planner
from ..spec.variant import Variant

# The planner, and all folders that it imports from.
PLANNER_FOLDERS = ("plan", "recurrence", "spec", "chip")
# Read now, so that it is the code which this process runs, even if the package is upgraded meanwhile.
_SOURCES = [jit.code_key(Path(__file__).parents[1] / folder) for folder in PLANNER_FOLDERS]


def _noted(variant: Variant, question: tuple[object, ...], search: Callable[[], object]) -> Any:
    return jit.noted(variant.name, (_SOURCES, sorted(measured_values().items()), repr(variant), question), search)


def _batch_classes(variant: Variant) -> tuple[int, ...]:
    return tuple(_noted(variant, ("classes",), lambda: SEARCHING.batch_classes(variant)))


def _boundary(variant: Variant, below: int, above: int) -> int:
    return int(_noted(variant, ("boundary", below, above), lambda: SEARCHING.boundary(variant, below, above)))


def _plan_for_class(variant: Variant, planned: int) -> Plan:
    found = _noted(variant, ("plan", planned), lambda: decision_of(SEARCHING.plan_for_class(variant, planned), variant))
    return plan_from(found, variant)


PLANNER = Planner(_batch_classes, _boundary, _plan_for_class)


def plan_ahead(variant: Variant, batch: int) -> Plan:
    """Also leaves in the cache all else that a call with this plan will ask."""
    PLANNER.batch_range(variant, batch)
    return PLANNER.make_plan(variant, batch)
