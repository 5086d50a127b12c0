"""The plan is the templates' whole contract."""

import re
from pathlib import Path

from gru_codegen.plan import SCHEDULES, make_plan
from gru_codegen.spec.token_inputs import TOKEN_INPUTS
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


def test_each_block_has_a_hook_and_each_hook_a_block():
    """A block with a misspelt name would be left out without a word."""
    text = "".join(path.read_text() for path in TEMPLATES.rglob("*.j2"))
    parts = "".join(path.read_text() for path in (TEMPLATES / "recurrence").rglob("*.j2"))
    assert set(re.findall(r"\{% block (\w+)", parts)) == set(re.findall(r"\{% hook (\w+)", text))


def test_only_its_own_templates_know_a_per_token_input():
    names = re.compile(rf"has\.({'|'.join(each.name for each in TOKEN_INPUTS)})\b")
    assert [path.name for path in KERNEL if "tokens" not in path.parts and names.search(path.read_text())] == []


def test_schedules_and_time_loops_name_no_gate():
    gate = re.compile(r"\bkGate[RZN]\b|\bkPartD|\b(p|planes)\.(?!carry|Recurrent)\w+|has\.reset_after|\bdn_h\b")
    loops = [path for path in KERNEL if "schedules" in path.parts or "loop" in path.name]
    assert len(loops) > 15
    assert [path.name for path in loops if gate.search(path.read_text())] == []


def test_shared_templates_name_no_schedule():
    names = re.compile(rf"[`\"/]({'|'.join(SCHEDULES)})\b")
    assert [path.name for path in KERNEL if "schedules" not in path.parts and names.search(path.read_text())] == []
