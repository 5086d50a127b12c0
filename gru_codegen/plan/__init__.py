"""From a variant and a batch size to a plan: which schedule, which tiles, and where each buffer lies."""

from .classes import batch_classes
from .plan import Plan
from .planner import batch_class, batch_range, make_plan
from .schedules import SCHEDULES
from .search import rank_candidates

__all__ = ["SCHEDULES", "Plan", "batch_class", "batch_classes", "batch_range", "make_plan", "rank_candidates"]
