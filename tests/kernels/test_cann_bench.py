"""cann-bench's 20 cases under the project's accuracy rule."""

import pytest

from gru_codegen.simulator import Options
from gru_codegen.verify import Bench, cann_bench, verify_case
from tests.kernels.variants import assert_passed

CASES = {case.number: case for case in cann_bench.cases()}


@pytest.mark.parametrize("number", range(1, 21))
def test_case(number):
    assert_passed(verify_case(CASES[number]))
    assert_passed(verify_case(CASES[number], seed=1, bench=Bench(options=Options(flush_subnormals=True))))


@pytest.mark.parametrize("schedule", ["paired", "split"])
@pytest.mark.parametrize("number", [4, 9, 19])
def test_small_cases_on_the_cube(number, schedule):
    case = CASES[number].with_config(tiling={"schedule": schedule})
    assert_passed(verify_case(case, bench=Bench(options=Options(flush_subnormals=True))))


@pytest.mark.parametrize("number", [3, 7, 14])
def test_fast_precision_meets_its_own_rule_and_not_the_exact_one(number):
    verdicts = verify_case(CASES[number].with_config(precision="fast", tiling={"schedule": "split"}))
    assert_passed(verdicts)
    assert verdicts[0].rule == "fast"
