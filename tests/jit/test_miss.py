"""A kernel that is not in the cache says how to build it."""

import shlex
import shutil
import sys

import pytest

from gru_codegen.cli import main
from gru_codegen.config import parse_config, variant_of
from gru_codegen.device.native import build as native
from gru_codegen.emit.render import render
from gru_codegen.errors import BuildError
from gru_codegen.plan import make_plan
from gru_codegen.runtime.kernel import precompile
from gru_codegen.spec.variant import Features
from tests.doubles.cann import FakeCann
from tests.jit.tools import FakeCompiler

TUNED = {"schedule": "paired", "wavefront": False, "cores": 8, "batch": 40}


@pytest.fixture(scope="module")
def operator():
    """From the run's cache, since `build` would compile it anew for each test."""
    return native.precompile().parent


@pytest.fixture(autouse=True)
def toolkit(tmp_path, monkeypatch, operator):
    """Only the cache's keys matter here, so its compiler writes the head of a library and no more."""
    toolkit = FakeCann(tmp_path / "cann")
    FakeCompiler(toolkit.bisheng).rewrite(r"printf '\177ELF' > ../library.so")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(toolkit.home))
    shutil.copytree(operator, tmp_path / "cache" / operator.name)


def status_of(words, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["gru-codegen", *words])
    with pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code or 0


@pytest.mark.parametrize(
    ("config", "features"),
    [
        ({"hidden": 8}, Features()),
        ({"hidden": 8, "input": 3, "bias": False, "batch_first": True, "soc": "910B4"}, Features(tape=True)),
        ({"hidden": 32, "layers": 2, "dtype": "bf16", "tiling": TUNED}, Features(backward=True, dropout=True)),
        ({"hidden": 32, "precision": "fast", "tiling": TUNED | {"batch": 500}}, Features(packed=True)),
    ],
)
def test_the_printed_command_builds_what_was_missed(config, features, monkeypatch):
    sources = render(make_plan(variant_of(parse_config(config), features), 40))
    monkeypatch.setenv("GRU_CODEGEN_NO_COMPILE", "1")
    with pytest.raises(BuildError, match="batch class 64") as miss:
        precompile(sources, "npu")
    with monkeypatch.context() as builder:
        builder.delenv("GRU_CODEGEN_NO_COMPILE")
        assert status_of(shlex.split(str(miss.value).split("python -m gru_codegen")[1]), builder) == 0
    assert precompile(sources, "npu").is_file()


def test_a_warm_cache_does_not_hide_a_wrong_toolkit(tmp_path, monkeypatch, capsys):
    build = ["build", "--hidden", "8", "--target", "npu"]
    assert status_of(build, monkeypatch) == 0
    capsys.readouterr()
    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path / "nowhere"))
    assert status_of(build, monkeypatch) == 1
    printed = capsys.readouterr()
    assert "Built" not in printed.out
    assert "is not a CANN toolkit" in printed.err
