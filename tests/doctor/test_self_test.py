"""`doctor --self-test` on the stand-in for CANN."""

import math
import re
from contextlib import nullcontext
from dataclasses import replace
from itertools import product

import pytest

from gru_codegen.chip.socs import SOCS
from gru_codegen.config import Recurrence
from gru_codegen.doctor import trial
from gru_codegen.doctor.child import Outcome
from gru_codegen.doctor.self_test import cases, run_case, verdict
from gru_codegen.plan import SCHEDULES, make_plan
from tests.standin.control import LAUNCH_US, SPOILING

GOOD = {"variant": "gru", "errors": {"y": 0.5}, "repeats": True, "measured_us": 9.0, "modelled_us": 8.0}


def test_the_cases_cover_each_schedule_and_dtype_and_fit_each_core_count():
    titles = [f"{schedule} {dtype}" for schedule, dtype in product(SCHEDULES, ("fp16", "bf16", "fp32"))]
    assert [case.title for case in cases() if not case.features] == titles
    backward = [case.config for case in cases() if case.variant.features.backward]
    assert {config.dtype for config in backward} == {"fp16", "bf16", "fp32"}
    assert {config.tiling.schedule for config in backward} == set(SCHEDULES)
    for case, soc in product(cases(), {soc.cube_cores: name for name, soc in SOCS.items()}.values()):
        plan = make_plan(replace(case, config=case.config.replace(soc=soc)).variant, case.batch)
        assert plan.team.schedule == case.config.tiling.schedule
        one_block = plan.team.schedule in ("vector", "paired") or "lengths" in case.features
        assert (plan.team.slices == 1) == one_block, case.title


def test_the_cases_cover_wavefronts_segments_and_groups():
    plans = [(make_plan(case.variant, case.batch), case) for case in cases() if not case.features]
    assert {plan.team.schedule for plan, _ in plans if plan.team.chunk_clock} == {"vector", "spread"}
    plan, case = next((plan, case) for plan, case in plans if case.config.tiling.wavefront is False)
    split = plan.sharing.fastest(case.steps, case.batch)
    assert 1 < split.groups < plan.team.groups
    assert plan.ring_rows < case.steps * plan.team.running(split).shares * split.rows


def test_the_cases_cover_bundles_that_lap_their_ring():
    lapping = []
    for case in (case for case in cases() if "backward" in case.features):
        plan = make_plan(case.variant, case.batch)
        split = plan.sharing.fastest(case.steps, case.batch)
        rows, steps = plan.team.running(split).shares * split.rows, case.steps * split.rounds
        laps = steps > plan.bundles.slots * plan.bundles.steps(rows, steps)
        if laps and not plan.sharing.is_joint(case.steps, case.batch):
            lapping.append(plan)
    assert {plan.has.cube_product for plan in lapping} == {False, True}
    assert any(plan.has.early_arrival and plan.has.copied_input_weights for plan in lapping)


def test_the_cases_cover_joint_bundles():
    plans = ((make_plan(case.variant, case.batch), case) for case in cases() if "backward" in case.features)
    joint = [plan for plan, case in plans if plan.sharing.is_joint(case.steps, case.batch)]
    rounding = [plan for plan in joint if any(each.is_final for each in plan.joint.short_layers[0].products)]
    assert {plan.variant.config.dtype for plan in rounding} >= {"fp16", "bf16"}
    assert any(plan.has.copied_weights for plan in joint)
    assert {plan.has.joint_buffers for plan in joint} == {False, True}


def test_the_cases_cover_the_ways_of_the_matmuls():
    vector, paired, split = (next(cases(schedule, "bf16")) for schedule in ("vector", "paired", "split"))
    assert make_plan(vector.variant, vector.batch).has.first_product
    assert make_plan(paired.variant, paired.batch).cube.product.band
    streamed = make_plan(split.variant, split.batch).cube
    assert streamed.arrives_ahead
    assert streamed.product.reused
    assert streamed.projection.staggered
    case = next(case for case in cases("split", "fp16") if case.features == ("reset",))
    tall = make_plan(case.variant, case.batch)
    assert all(tile.head and tile.copied for tile in tall.cube.tiles)
    assert tall.has.staged_inputs
    assert tall.has.state_in_portions
    assert tall.sharing.fastest(case.steps, case.batch).rounds == 2


@pytest.mark.parametrize("feature", ["tape", "backward"])
def test_the_cases_cover_each_field_of_the_recurrence(feature):
    others = [case.config for case in cases() if feature in case.features and case.config.recurrence != Recurrence()]
    assert {config.tiling.schedule for config in others} == set(SCHEDULES)
    assert {field for config in others for field in config.recurrence.plain().given()} == set(Recurrence.model_fields)


@pytest.mark.npu
@pytest.mark.usefixtures("runtime")
def test_a_tape_with_marks_is_judged():
    (case,), facts = (case for case in cases("paired", "fp16") if "tape" in case.features), {}
    trial.main(lambda **told: facts.update(told), case.config.model_dump(), case.features, case.steps, case.batch)
    finding = verdict(case, Outcome(facts, None, ""))
    assert (finding.status, "tape, device against fp64" in finding.details) == ("ok", True)


@pytest.mark.npu
@pytest.mark.usefixtures("runtime")
def test_a_good_device_passes_and_a_faulty_one_fails(site):
    site.plug_in("Ascend910B4")
    printed = site.doctor("--self-test", "--schedule", "vector", "--dtype", "half", "--report", "报告 1.txt", status=0)
    assert "npu:0 is an Ascend910B4, with 20 cube cores" in printed
    times = re.search(r"measured (\S+) us \(modelled (\S+) us\); stock nn.GRU (\S+) us", printed)
    measured, modelled, stock = map(float, times.groups())
    assert measured == LAUNCH_US
    assert modelled > 0
    assert stock not in (0, measured)
    report = (site.folder / "报告 1.txt").read_text(encoding="utf-8")
    assert printed.removesuffix("Wrote 报告 1.txt\n") in report
    assert "y, device against simulator: 0.000" in report

    site.plug_in("Ascend910B4", SPOILING)
    finding = run_case(next(cases("vector", "fp16")), 600)
    assert finding.status == "FAIL"
    assert [line.split(":")[0] for line in finding.text.splitlines()] == [
        "wrong y, device against simulator",
        "wrong y, device against fp64",
        "launches on the same input gave different results",
    ]


@pytest.mark.npu
@pytest.mark.parametrize("faulty", [False, True])
def test_a_backward_kernel_is_judged_by_its_gradients(runtime, faulty):
    (case,), facts = (case for case in cases("spread", "fp16") if "backward" in case.features), {}
    with runtime.spoiling() if faulty else nullcontext():
        trial.main(lambda **told: facts.update(told), case.config.model_dump(), case.features, 4, 2)
    finding = verdict(case, Outcome(facts, None, ""))
    assert finding.status == ("FAIL" if faulty else "ok")
    assert "grad_weight_hh[0], device against fp64" in finding.details
    assert "grad_attention, device against simulator" in finding.details
    assert "--feature backward --feature lengths --feature reset --feature attention" in finding.details
    assert "stock" not in finding.text


@pytest.mark.parametrize(
    ("facts", "failure", "status"),
    [
        ({"stage": "running on the device"}, "was stopped after 300 s while running on the device", "FAIL"),
        (GOOD | {"stage": "timing the kernel"}, "crashed (Aborted) while timing the kernel", "FAIL"),
        (GOOD | {"stage": "timing nn.GRU"}, "failed while timing nn.GRU: RuntimeError: no bf16", "ok"),
        (GOOD | {"stage": "exiting", "errors": {"y": math.nan}}, None, "FAIL"),
    ],
)
def test_only_the_stock_operator_may_fail(facts, failure, status):
    finding = verdict(next(cases()), Outcome(facts, failure, "its last words"))
    assert finding.status == status
    assert (failure or "wrong y") in finding.text
    assert "its last words" in finding.details


def test_a_first_step_that_needs_an_h0_fails():
    finding = verdict(next(cases()), Outcome(GOOD | {"starts_from_zeros": False}, None, ""))
    assert (finding.status, "no h0" in finding.text) == ("FAIL", True)
