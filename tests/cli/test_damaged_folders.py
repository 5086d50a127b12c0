"""A folder whose manifest is wrong is refused before anything runs, and can never reach past a tensor."""

import copy
import json
import shutil
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
import torch

from gru_codegen import ConfigError, SimulatorFault
from gru_codegen.device.runner import Runner
from gru_codegen.files.folder import read_sources
from gru_codegen.runtime.kernel import build_request
from gru_codegen.spec.variant import Sizes

MANIFEST = Path("kernel/manifest.json")


@pytest.fixture
def manifest(cli):
    assert cli("emit --hidden 32 --schedule paired --out kernel").code == 0
    return json.loads(MANIFEST.read_text())


def store(manifest, place, value):
    changed = copy.deepcopy(manifest)
    reduce(getitem, place[:-1], changed)[place[-1]] = value
    MANIFEST.write_text(json.dumps(changed))


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (("config", "hidden"), 8, "config and features describe gru_fp16_h8_i32"),
        (("config", "dtype"), "fp32", "describe gru_fp32_h32_i32"),
        (("features", "gates"), True, "describe gru_fp16_h32_i32_gates"),
        (("features", "dropout"), True, "needs at least 2"),
        (("abi",), 2, "abi is 2"),
        (("least_cores",), 25, "config allows 1 to 24"),
        (("arguments",), [], "argument 0 is nothing"),
        (("arguments", 0, "shape"), ["rows", 32], "config needs the input 'x' of 'fp16' ['tokens', 32]"),
        (("arguments", 1, "dtype"), "int8", "'weight_ih[0]' of 'int8'"),
        (("arguments", 6, "role"), "input", "config needs the output 'y'"),
        (("buffers", 0, "offset"), -32, "is not inside"),
        (("workspace", "per_token"), -1, "workspace.per_token"),
        (("units",), [], "units must list"),
        (("units", 0), "missing.asc", "'missing.asc'"),
    ],
)
def test_a_manifest_that_disagrees_with_itself_is_refused(cli, manifest, place, value, cause):
    store(manifest, place, value)
    for command in ("verify", "profile"):
        result = cli(command, "--sources kernel")
        assert (result.code, result.out) == (2, "")
        assert str(MANIFEST) in result.err and cause in result.err


def test_the_manifest_of_another_variant_is_refused(cli, manifest):
    cli("emit --hidden 8 --out other")
    shutil.copy("other/manifest.json", MANIFEST)
    assert "sources beside it are of another variant" in cli("verify --sources kernel").err


def places(value, place=()):
    """Of each value in a manifest. A list's first item stands for the others."""
    children = value.items() if isinstance(value, dict) else enumerate(value[:1] if isinstance(value, list) else ())
    for key, child in children:
        yield (*place, key)
        yield from places(child, (*place, key))


def test_any_damaged_value_is_refused_or_changes_no_tensor(manifest):
    whole = read_sources(MANIFEST.parent).manifest
    for place in places(manifest):
        for value in (None, -1, 0, 2**70, "", "a\0b", "\ud800", [], {}):
            store(manifest, place, value)
            with suppress(ConfigError):
                sources = read_sources(MANIFEST.parent)
                assert (sources.manifest.name, sources.manifest.arguments) == (whole.name, whole.arguments)
                build_request(sources, "sim")


def test_the_simulator_bounds_a_tensor_by_its_real_size(manifest):
    sources = read_sources(MANIFEST.parent)
    inputs = [torch.zeros(size, dtype=torch.float16) for size in (32, 96 * 32, 95 * 32, 96, 96, 32)]  # the last is h0
    with pytest.raises(SimulatorFault, match=r"GM buffer 'weight_hh\[0\]', which has 6080"):
        Runner(sources.manifest.variant, Sizes(1, 1, 1), sources=sources)(inputs)
