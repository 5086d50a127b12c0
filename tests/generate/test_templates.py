"""The plan is the templates' whole contract."""

import re
from pathlib import Path

from gru_codegen.plan import SCHEDULES, make_plan
from tests.kernels.variants import variant

TEMPLATES = Path(__file__).parents[2] / "templates"
ROOMS = ("recurrence", "common", "forward", "backward", "schedules")
KERNEL = [*TEMPLATES.glob("*.j2"), *(path for room in ROOMS for path in (TEMPLATES / room).rglob("*.j2"))]
CONDITIONS = {each for path in KERNEL for each in re.findall(r"\{% (?:el)?if (.*?) %\}", path.read_text())}


def test_each_condition_is_one_that_the_plan_names():
    switches = vars(make_plan(variant(hidden=8), 1).has)
    assert {each.removeprefix("not ") for each in CONDITIONS} <= {f"has.{name}" for name in switches}


def test_each_switch_is_used():
    users = [*TEMPLATES.rglob("*.j2"), *(TEMPLATES.parent / "gru_codegen" / "plan").glob("*.py")]
    text = "".join(path.read_text() for path in users)
    switches = vars(make_plan(variant(hidden=8), 1).has)
    assert [name for name in switches if not re.search(rf"has\.{name}\b|self\.{name}\b(?! =)", text)] == []


def test_shared_templates_name_no_schedule():
    names = re.compile(rf"[`\"/]({'|'.join(SCHEDULES)})\b")
    assert [path.name for path in KERNEL if "schedules" not in path.parts and names.search(path.read_text())] == []
