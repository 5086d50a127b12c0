"""What the search decided for a plan, as plain data. All else follows from it quickly."""

from dataclasses import fields
from typing import Any

from ..spec.variant import Variant
from .chooser import complete_plan
from .layout import CubeTiling, Tile
from .plan import Plan
from .schedules import SCHEDULES
from .team import Team

_TEAM_NUMBERS = [field.name for field in fields(Team) if field.name not in ("variant", "needs")]


def decision_of(plan: Plan, asked: Variant) -> dict[str, Any]:
    """JSON can hold it. A plan that leaves the tiling of the `asked` variant aside has another variant."""
    return {
        "untuned": plan.variant != asked,
        "schedule": plan.team.schedule,
        "team": {name: getattr(plan.team, name) for name in _TEAM_NUMBERS},
        "cube": {
            name: each._asdict() if isinstance(each, Tile) else each for name, each in plan.cube._asdict().items()
        },
        "batch": plan.batch,
        "reason": plan.reason,
    }


def plan_from(decision: dict[str, Any], asked: Variant) -> Plan:
    variant = asked.untuned() if decision["untuned"] else asked
    team = Team(variant, SCHEDULES[decision["schedule"]].needs, **decision["team"])
    cube: dict[str, Any] = {
        name: Tile(**each) if isinstance(each, dict) else each for name, each in decision["cube"].items()
    }
    return complete_plan(team, CubeTiling(**cube), decision["batch"], decision["reason"])
