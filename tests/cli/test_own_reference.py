"""`verify --reference`."""

from pathlib import Path

import pytest

SOURCE = """
import torch

def stock(*arguments):
    return torch.gru_cell(*arguments)

def in_place(x, h, weight_ih, weight_hh, bias_ih, bias_hh):
    return h.copy_(torch.gru_cell(x, h, weight_ih, weight_hh, bias_ih, bias_hh))

def halved(*arguments):
    return torch.gru_cell(*arguments) / 2

def pair(x, h, *parameters):
    return h, h

def two(x, h):
    return h

def broken(x, h, *parameters):
    return x @ h
"""
SMALL = "verify --hidden 6 --input 4 --dtype fp32 --seq 3"


@pytest.fixture
def verify(cli):
    Path("my: step.py").write_text(SOURCE, encoding="utf-8-sig", newline="\r\n")
    return lambda name, flags="": cli(SMALL, flags, "--reference", Path(f"my: step.py:{name}"))


@pytest.mark.parametrize(
    "flags",
    ["", "--no-bias --layers 2 --direction bidirectional --feature lengths --feature attention --feature tape"],
)
def test_a_kernel_passes_only_the_function_that_it_computes(verify, flags):
    assert [verify(name, flags).code for name in ("stock", "in_place", "halved")] == [0, 0, 1]


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [
        ("absent", "", "has no function absent"),
        ("", "", "must be FILE.py:FUNCTION"),
        ("pair", "", "must return the next state, (4, 6) in torch.float64, got tuple"),
        ("two", "", "raised TypeError: two() takes 2 positional arguments"),
        ("broken", "--batch 3", "raised RuntimeError at line 20"),
        ("stock", "--feature backward", "cannot judge a backward kernel"),
    ],
)
def test_a_bad_reference_is_named(verify, name, flags, cause):
    result = verify(name, flags)
    assert result.code == 2 and cause in result.err, result


def test_a_file_that_does_not_run_is_named(cli):
    Path("bad.py").write_text("import torch\nimport absent_module\n")
    assert "bad.py raised ModuleNotFoundError at line 2" in cli(SMALL, "--reference bad.py:step").err
    assert "there is no file gone.py" in cli(SMALL, "--reference gone.py:step").err
