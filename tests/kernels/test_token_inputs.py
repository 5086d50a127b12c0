"""Lengths, resets and attention on every schedule, against a plain loop in fp64. The padding is always NaN."""

import re
from dataclasses import replace

import pytest
import torch

from gru_codegen.device.runner import Runner
from gru_codegen.emit.render import render
from gru_codegen.errors import ConfigError
from gru_codegen.plan import SCHEDULES, make_plan
from gru_codegen.spec.token_inputs import TOKEN_INPUTS
from gru_codegen.verify import Bench
from gru_codegen.verify.inputs import DROPOUT, make_sample
from gru_codegen.verify.judge import kernel_inputs, run_sample, verify_sample
from gru_codegen.verify.reference import reference
from tests.kernels.variants import assert_passed, assert_right, prepared, variant

ALL = {each.name: True for each in TOKEN_INPUTS}
STEPS, BATCH = 6, 5


def kernel_with_all(schedule, *, backward):
    extras = {"backward": True} if backward else {"tape": True}
    return variant(hidden=40, input=9, layers=2, dropout=True, schedule=schedule, cores=4, **ALL, **extras)


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_all_three_at_their_edges(schedule, backward):
    sample = make_sample(kernel_with_all(schedule, backward=backward), STEPS, BATCH)
    first_step = torch.arange(STEPS).unsqueeze(1).expand(-1, BATCH) == 0
    resets = [first_step, torch.ones_like(first_step), torch.zeros_like(first_step), sample.token_inputs["reset"]]
    all_lengths = [[STEPS] * BATCH, [0, STEPS, 1, 0, 3], [0] * BATCH, [2, 1, 0, 2, 1]]
    for reset, lengths in zip(resets, all_lengths, strict=True):
        changed = replace(sample, lengths=torch.tensor(lengths), token_inputs=sample.token_inputs | {"reset": reset})
        assert_passed(verify_sample(changed, Bench()))


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_reset_clears_a_state_of_nan(schedule):
    sample = make_sample(kernel_with_all(schedule, backward=False), STEPS, BATCH)
    sample = replace(sample, lengths=torch.full((BATCH,), STEPS), h0=torch.full_like(sample.h0, torch.nan))
    sample.token_inputs["reset"][0] = True
    assert_passed(verify_sample(sample, Bench()))


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_any_byte_but_zero_resets(schedule, backward):
    sample = make_sample(kernel_with_all(schedule, backward=backward), 2 * 256 // BATCH + 1, BATCH)
    values = torch.zeros(sample.sizes.tokens, dtype=torch.uint8)
    values[:512:2] = torch.arange(256)
    sample = replace(sample, lengths=torch.full((BATCH,), len(sample.x)))
    sample.token_inputs["reset"] = values.bool().view(-1, BATCH)
    runner, inputs = Runner(sample.variant, sample.sizes, DROPOUT), kernel_inputs(sample, reference(sample))
    raw = [values.view(torch.bool) if each.dtype == torch.bool else each for each in inputs]
    assert all(map(torch.equal, runner(raw), runner(inputs)))


def test_a_load_is_handed_over_by_an_event():
    """One crash is reported for a load that only a barrier of all pipes orders before its use."""
    sources = render(make_plan(kernel_with_all("vector", backward=True), BATCH))
    text = sources.expanded(sources.files["gru_kernel.asc"])
    assert re.search(r"Copy(Gm|Planes)ToUb\([^;]*;\s*Handoff<HardEvent::MTE2_V>", text)
    assert not re.search(r"Copy(Gm|Planes)ToUb\([^;]*;\s*PipeBarrier<PIPE_ALL>", text)


def test_lengths_out_of_range_are_clamped():
    sample = make_sample(kernel_with_all("vector", backward=False), STEPS, BATCH)
    wild = torch.tensor([-1, STEPS + 1, 2**32 + 1, -(2**40), 3])
    exact = reference(clamped := replace(sample, lengths=wild.clamp(0, STEPS)))
    expected, found = (run_sample(each, exact, Bench()) for each in (clamped, replace(sample, lengths=wild)))
    assert all(torch.equal(found[name], expected[name]) for name in expected)


@pytest.mark.parametrize(
    "keys",
    [
        {"hidden": 200, "schedule": "paired", "direction": "bi", "batch_first": True, "int32_lengths": True},
        {"hidden": 9, "input": 4200, "direction": "reverse", "dtype": "bf16"},
    ],
)
def test_rows_and_runs_wider_than_one_instruction_or_copy(keys):
    kernel = variant(**keys, lengths=True, attention=True, backward=True)
    assert_right(kernel, steps=2, batch=260 if keys["hidden"] < 16 else 7)


def test_a_job_stops_at_its_own_longest_row():
    kernel = variant(hidden=20, schedule="vector", cores=1, lengths=True)
    sample = make_sample(kernel, 200, 2)

    def modelled_us(length):
        return prepared(replace(sample, lengths=torch.tensor([1, length])))(timing=True)[1].timing.modelled_us

    assert modelled_us(10) < modelled_us(200) / 3


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("used", [None, *ALL])
def test_a_variant_has_no_code_for_the_inputs_that_it_lacks(used, backward):
    kernel = variant(hidden=40, backward=backward, **({used: True} if used else {}))
    sources = render(make_plan(kernel, 1))
    lines = sources.expanded(sources.files["gru_kernel.asc"]).splitlines()
    code = "\n".join(line.split("//")[0] for line in lines)
    assert [name for name in ALL if f"gm.{name}" in code] == ([used] if used else [])
    assert ("TokenInputs" in code) is bool(used)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"lengths": True, "packed": True}, "lengths is for padded input"),
        ({"attention": True, "gates": True}, "no attention"),
        ({"reset": True, "direction": "bi"}, "reset is for the forward direction"),
        ({"int32_lengths": True}, "needs that feature too"),
    ],
)
def test_wrong_combinations_name_the_input(keys, cause):
    with pytest.raises(ConfigError, match=cause):
        variant(hidden=8, **keys)
