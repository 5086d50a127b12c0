"""Programs written against the released names, flags, schemas and C header still work."""

import json
import math
from pathlib import Path

import pytest
import torch

from gru_codegen import GRUConfig, simulator
from gru_codegen.config import variant_of
from gru_codegen.emit.render import render
from gru_codegen.files.folder import write_sources
from gru_codegen.plan import make_plan
from gru_codegen.runtime.kernel import precompile
from tests.export.tools import run
from tests.released.interface import describe

HERE = Path(__file__).parent
TODAY = describe()


@pytest.fixture(params=["fixtures", "fixtures/4a61d23"])
def released(request):
    return json.loads((HERE / request.param / "interface.json").read_text())


def test_the_public_names_remain(released):
    assert set(released["all"]) <= set(TODAY["all"])


def test_a_released_call_still_binds(released):
    for name, then in released["signatures"].items():
        today, positional = TODAY["signatures"][name], [each for each in then if each[1] == "POSITIONAL_OR_KEYWORD"]
        assert today[: len(positional)] == positional, name
        assert [each for each in today if each in then] == then, name
        assert not [each for each in today if each not in then and each[2]], f"{name}: a new parameter needs a default"


def test_exceptions_keep_their_bases(released):
    for name, bases in released["exceptions"].items():
        assert set(bases) <= set(TODAY["exceptions"][name])


def test_commands_keep_their_flags(released):
    for command, flags in released["commands"].items():
        assert set(flags) <= set(TODAY["commands"][command])


def test_an_operator_takes_the_released_arguments(released):
    for name, schema in released["schemas"].items():
        assert torch._C.parse_schema(TODAY["schemas"][name]).is_backward_compatible_with(torch._C.parse_schema(schema))


@pytest.mark.parametrize("header", ["released", "today's"])
def test_a_released_c_program_runs_on_todays_library(tmp_path, header):
    sources = render(make_plan(variant_of(GRUConfig(hidden=6, input=4, dtype="fp32")), 1))
    write_sources(sources, tmp_path)
    includes = (HERE / "fixtures/inference" if header == "released" else tmp_path, simulator.INCLUDE_DIR)
    libraries = (precompile(sources, "sim"), simulator.build_runtime())
    flags = ("-std=c11", "-Wall", "-Wextra", "-Werror", *(f"-I{folder}" for folder in includes))
    run("gcc", *flags, HERE / "client.c", *libraries, "-o", tmp_path / "client")
    y = [float(line) for line in run(tmp_path / "client").split()]
    assert y == pytest.approx([math.tanh(unit / 4) / 2 for unit in range(6)], abs=2e-6)
