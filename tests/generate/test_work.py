"""The planner's counts of vector work are those of the templates, as the simulator times them."""

import pytest

from gru_codegen.chip.socs import SOCS
from gru_codegen.plan import make_plan
from gru_codegen.recurrence.work import work_of
from gru_codegen.verify.inputs import make_sample
from tests.kernels.variants import prepared, variant

HIDDEN, STEPS = 32, 4
ROWS_PER_REPEAT = 2
FEW, MANY = 6, 13
# At one repeat, an instruction that waits for the one before adds more than this, and any other less.
STAGE_CYCLES = 18


def cycles_of_a_step(kernel, repeats):
    """What each instruction of a step adds to a vector core's busy time, without those of the product."""
    sample = make_sample(kernel, STEPS, 2 * repeats * ROWS_PER_REPEAT)
    events = prepared(sample)(trace=True)[1].timing.trace_events
    core = next(each["pid"] for each in events if each["args"].get("name") == "AIV 0")
    pipe = next(each["tid"] for each in events if each["pid"] == core and each["args"].get("name") == "V")
    calls = [each for each in events if (each["ph"], each["pid"], each.get("tid")) == ("X", core, pipe)]
    lines = [each["args"]["source"] for each in calls]
    mark = next(line for line in lines if line.startswith("gru_kernel.asc") and lines.count(line) == STEPS)
    start, end = [index for index, line in enumerate(lines) if line == mark][1:3]
    own = [each for each in calls[start:end] if not each["args"]["source"].startswith("gru_schedule.h")]
    return [each["dur"] * SOCS[kernel.config.soc].clock_mhz for each in own]


HARD = {"recurrent_activation": "hard_sigmoid"}
FORWARD = [
    {},
    {"dtype": "bf16", "reset_after": False},
    {"tape": True, "clip": 1.0},
    {"lengths": True, "attention": True, **HARD},
    {"reset": True, "activation": "relu"},
]
BACKWARD = [{}, {"reset_after": False, "clip": 1.0, "activation": "relu"}]


@pytest.mark.parametrize("keys", FORWARD + [{"backward": True} | each for each in BACKWARD], ids=str)
def test_stages_and_cycles(keys):
    kernel = variant(hidden=HIDDEN, schedule="vector", cores=1, rows=MANY * ROWS_PER_REPEAT, **keys)
    assert make_plan(kernel, 2 * MANY * ROWS_PER_REPEAT).team.rows == MANY * ROWS_PER_REPEAT
    one, few, many = (cycles_of_a_step(kernel, repeats) for repeats in (1, FEW, MANY))
    chain, beside = work_of(kernel)
    assert sum(each > STAGE_CYCLES for each in one) == pytest.approx(chain.stages + beside.stages, abs=1)
    assert (sum(many) - sum(few)) / (MANY - FEW) == pytest.approx(chain.cycles + beside.cycles, rel=0.08)
