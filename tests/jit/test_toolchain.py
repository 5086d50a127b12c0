"""Which compiler and which CANN toolkit are chosen, and how they are called."""

import os
import shlex

import pytest

from gru_codegen import jit
from gru_codegen.errors import BuildError
from gru_codegen.jit import cann
from tests.doubles.cann import FakeCann
from tests.jit.tools import answer_of, request_for


@pytest.fixture
def toolkit(tmp_path, monkeypatch):
    fake = FakeCann(tmp_path / "昇腾 cann")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(fake.home))
    return fake


def test_ascend_home_path_beats_the_toolkit_on_path(tmp_path, monkeypatch, toolkit):
    system = FakeCann(tmp_path / "system")
    monkeypatch.setenv("PATH", str(system.home / "bin"), prepend=os.pathsep)
    (system.home / "include/which.h").write_text("#define WHICH 1")
    (toolkit.home / "include/which.h").write_text("#define WHICH 2")

    assert answer_of(jit.build(request_for("WHICH", "#include <which.h>"), "npu")) == 2
    (call,) = toolkit.calls
    assert system.calls == []
    assert {"-shared", "-fPIC", "--npu-arch=dav-2201", f"-L{toolkit.home}/lib64"} <= set(call["arguments"])
    assert call["PATH"].split(os.pathsep)[0] == str(toolkit.bisheng.parent)

    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path / "typo"))
    with pytest.raises(BuildError, match=r"typo \(from ASCEND_HOME_PATH\) is not a CANN toolkit"):
        jit.build(request_for(), "npu")
    assert system.calls == []


def test_without_the_variable_path_comes_first_and_then_the_default(tmp_path, monkeypatch):
    def found():
        toolchain = jit.find_toolchain("npu")
        return toolchain.compiler, toolchain.cann.home, toolchain.cann.version, toolchain.cann.found_by

    default, on_path = (
        FakeCann(tmp_path / "Ascend/cann", "9.1.0-beta.1"),
        FakeCann(tmp_path / "opt", "10.0.RC1"),
    )
    with monkeypatch.context() as bare:
        bare.setenv("PATH", "")
        with pytest.raises(BuildError, match=r"no CANN toolkit found.*set_env\.sh"):
            found()
        bare.setenv("HOME", str(tmp_path))
        bare.setattr(cann, "DEFAULT_HOMES", ("~/nothing", "~/Ascend/cann"))
        assert found() == (default.bisheng, default.home, "9.1.0-beta.1", "the default location")
        bare.setenv("PATH", str(on_path.home / "bin"))
        assert found() == (on_path.bisheng, on_path.home, "10.0.RC1", "PATH")

    monkeypatch.setenv("PATH", str(on_path.home / "bin"), prepend=os.pathsep)
    jit.build(request_for(), "npu")
    assert on_path.calls[0]["ASCEND_HOME_PATH"] == str(on_path.home)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda toolkit: toolkit.set_version("8.3.RC1"), r"CANN 8\.3\.RC1 .* is too old.*8\.5 or later"),
        (lambda toolkit: toolkit.set_version(""), "has no line such as version="),
        (lambda toolkit: toolkit.bisheng.unlink(), "has no compiler"),
        (lambda toolkit: toolkit.bisheng.write_text("#!/bin/sh\necho no libc\nexit 127"), "127.*no libc"),
        (lambda toolkit: toolkit.bisheng.write_bytes(b"\0"), "Exec format error"),
    ],
)
def test_a_toolkit_that_cannot_build_says_why(toolkit, spoil, cause):
    spoil(toolkit)
    with pytest.raises(BuildError, match=cause):
        jit.find_toolchain("npu")


@pytest.mark.filterwarnings("error")
def test_cann_8_5_warns_on_every_use_of_sources_that_ask_for_batch_mode_by_keyword_alone(toolkit):
    barrier = request_for(prelude="#define __schedmode__(mode)\n__schedmode__(1)")
    jit.build(barrier, "npu")
    toolkit.set_version("8.5.0")
    assert answer_of(jit.build(request_for(), "npu")) == 42
    for before_use in (lambda: None, lambda: None, toolkit.bisheng.unlink):
        before_use()
        with pytest.warns(RuntimeWarning, match=r"no batch mode from CANN 8\.5\.0"):
            jit.build(barrier, "npu")
    assert len(toolkit.calls) == 3


def test_another_cann_behind_the_same_link_misses_even_with_no_compiler(tmp_path, monkeypatch):
    toolkits = [FakeCann(tmp_path / version, version) for version in ("9.0.0", "9.1.0", "9.2.0")]
    link = tmp_path / "latest"
    monkeypatch.setenv("ASCEND_HOME_PATH", str(link))

    def build_with(toolkit):
        link.unlink(missing_ok=True)
        link.symlink_to(toolkit.home)
        return jit.build(request_for(), "npu")

    libraries = [build_with(toolkit) for toolkit in toolkits[:2]]
    assert [len(toolkit.calls) for toolkit in toolkits] == [1, 1, 0]
    for toolkit in toolkits:
        toolkit.bisheng.unlink()
    assert [build_with(toolkit) for toolkit in toolkits[:2]] == libraries
    with pytest.raises(BuildError, match=r"CANN 9\.2\.0 .* has no compiler"):
        build_with(toolkits[2])


def test_the_users_flags_reach_bisheng_and_the_key(monkeypatch, toolkit):
    request = request_for("sizeof(TEXT)", '#ifndef ASCENDC_DEBUG\n#define TEXT ""\n#endif')
    assert answer_of(jit.build(request, "npu")) == 1
    monkeypatch.setenv("GRU_CODEGEN_NPU_FLAGS", "-DASCENDC_DEBUG '-DTEXT=\"a $b\"'")
    assert answer_of(jit.build(request, "npu")) == 5
    assert answer_of(jit.build(request, "sim")) == 1

    monkeypatch.setenv("GRU_CODEGEN_NPU_FLAGS", "-D'open")
    with pytest.raises(BuildError, match=r"GRU_CODEGEN_NPU_FLAGS.*No closing quotation"):
        jit.build(request, "npu")


def test_cxx_may_carry_arguments(monkeypatch, compiler):
    for value in (3, 4):
        monkeypatch.setenv("CXX", f"env VALUE={value} {shlex.quote(str(compiler.path))}")
        compiler.rewrite('exec g++ -DVALUE=$VALUE "$@"')
        assert answer_of(jit.build(request_for("VALUE"), "sim")) == value
    assert jit.find_toolchain("sim").version == "fake 1.0"


def test_a_wrong_cxx_is_named(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-c++")
    with pytest.raises(BuildError, match=r"CXX names 'no-such-c\+\+'.*set CXX"):
        jit.find_toolchain("sim")
