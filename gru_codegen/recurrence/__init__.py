"""A variant's recurrence as a value: what the planner and the templates may ask of its arithmetic."""

from .arithmetic import Arithmetic, Phase
from .work import Work

__all__ = ["Arithmetic", "Phase", "Work"]
