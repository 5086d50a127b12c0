"""`__gm__` and `__aicore__` mean nothing to the simulator, but bisheng would refuse a kernel that lacks one."""

import pytest

from tests.samples import rendered_samples
from tests.syntax.clang import problems

SAMPLES = {sources.manifest.name: sources.files for sources in rendered_samples()}
FIRST = next(iter(SAMPLES.values()))


@pytest.mark.parametrize("name", SAMPLES)
def test_the_kernel_is_device_code_and_the_launcher_is_host_code(name):
    assert problems(SAMPLES[name], "gru_kernel.asc", "device") == []
    assert problems(SAMPLES[name], "gru_launch.asc", "host") == []


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("reinterpret_cast<__gm__ ", "reinterpret_cast<", "reinterpret_cast from '__attribute__((address_space(1)))"),
        ("__aicore__ inline void ", "inline void ", "no matching function for call"),
    ],
)
def test_a_dropped_qualifier_is_found(right, wrong, complaint):
    planted = FIRST | {"gru_helpers.h": FIRST["gru_helpers.h"].replace(right, wrong, 1)}
    assert complaint in "\n".join(problems(planted, "gru_kernel.asc", "device"))


def test_a_launch_with_an_argument_too_few_is_found():
    planted = FIRST | {"gru_launch.asc": FIRST["gru_launch.asc"].replace("Address(tensors->x), ", "")}
    assert "too few arguments" in "\n".join(problems(planted, "gru_launch.asc", "host"))
