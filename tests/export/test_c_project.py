"""The CMake project, built and run on the simulator: directly, and through our stand-in for CANN."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch import nn

from gru_codegen import GRUConfig
from gru_codegen.config import variant_of
from gru_codegen.emit.abi import Status
from gru_codegen.emit.render import render
from gru_codegen.export import c_project, write_export
from gru_codegen.plan import make_plan
from gru_codegen.spec.variant import Features
from gru_codegen.weights import read_gru
from tests.doubles.cann import FakeCann
from tests.export.tools import AWKWARD_NAME, ROOT, SCRIPTS, export, run
from tests.standin import chip_variables, install_runtime
from tests.standin.control import REFUSING, SPOILING

HERE = Path(__file__).parent
CMAKE = SCRIPTS / "cmake"
OWN_PROJECT = f"""
cmake_minimum_required(VERSION 3.18)
project(own LANGUAGES C CXX)
add_subdirectory("{AWKWARD_NAME}" gru)
add_subdirectory(trained)
add_subdirectory(kept)
add_subdirectory(tokens)
foreach(program statuses together)
    add_executable(${{program}} ${{program}}.c)
    target_compile_options(${{program}} PRIVATE -std=c99 -Wall -Wextra -pedantic)
    target_link_libraries(${{program}} PRIVATE gru my_net kept)
endforeach()
"""


def sources_of(features=None, **config):
    return render(make_plan(variant_of(GRUConfig(**config), features), 1))


PLAIN = sources_of(hidden=8)
WITH_EXTRAS = sources_of(
    Features(packed=True, gates=True, fp32_state=True),
    hidden=40,
    input=7,
    dtype="bf16",
    direction="reverse",
    bias=False,
)


def trained(path, *sizes, **options):
    torch.manual_seed(0)
    torch.save(nn.GRU(*sizes, **options).state_dict(), path)
    return read_gru(path)


@pytest.fixture
def project(tmp_path):
    """A user's project: an export with the default name, a trained one, a released folder and per-token inputs."""
    folder = tmp_path
    export("--format c --hidden 20 --input 9 --layers 2 --direction bidirectional --batch-first", folder / "exported")
    (folder / "exported").rename(folder / AWKWARD_NAME)
    weights = trained(folder / "net.pt", 3, 5, 2, bidirectional=True)
    sources = sources_of(hidden=5, input=3, layers=2, direction="bidirectional", batch_first=True)
    write_export(c_project(sources, "my_net", weights), folder / "trained")
    export("--format c --name kept --sources tests/released/fixtures/inference", folder / "kept")
    per_token = "--feature lengths --feature int32_lengths --feature reset --feature attention"
    export(f"--format c --name tokens --hidden 40 --batch-first --schedule spread {per_token}", folder / "tokens")
    (folder / "CMakeLists.txt").write_text(OWN_PROJECT, encoding="utf-8")
    for program in ("statuses.c", "together.c"):
        shutil.copy(HERE / program, folder)

    assert "for sim" in run(CMAKE, "-S", ".", "-B", "build", cwd=folder, ASCEND_HOME_PATH="")
    assert "warning" not in run(CMAKE, "--build", "build", cwd=folder)
    return folder


def test_the_exports_of_one_project_work_alone_and_together(project):
    """One test, because building the project takes long."""
    check_the_examples(project / "build")
    check_that_failed_calls_say_why(project / "build")
    assert run(project / "build/together").splitlines() == [
        "gru_fp16_h20_i9_l2_bidirectional_batch_first: fp16, 9 to 20, 0 bytes",
        "gru_fp16_h5_i3_l2_bidirectional_batch_first: fp16, 3 to 5, 8192 bytes",
        "gru_fp32_h6_i4: fp32, 4 to 6, 0 bytes",
    ]
    check_that_wrong_weights_are_noticed(project)


def check_the_examples(build):
    for sizes in ((), (1, 1), (3, 70)):
        assert run(build / "gru/gru_example", *sizes).endswith("PASS\n")
        assert run(build / "tokens/tokens_example", *sizes).endswith("PASS\n")
    assert "usage" in run(build / "gru/gru_example", "many", status=2)
    assert run(build / "kept/kept_example").endswith("PASS\n")
    assert re.fullmatch(r"Against PyTorch.*Against a plain C.*PASS\n", run(build / "trained/my_net_example"), re.DOTALL)


def check_that_failed_calls_say_why(build):
    expected = {
        "miscounted": (Status.BAD_SHAPE, "steps 4, batch 2 and tokens 7 .*"),
        "coreless": (Status.TOO_FEW_CORES, "cores is 0, but the kernel needs .*"),
        "good": (Status.SUCCESS, ""),
        "absent": (Status.NULL_POINTER, "the tensor x is null"),
        "short": (Status.WORKSPACE_TOO_SMALL, r"the workspace has \d+ bytes, but the launch needs \d+"),
        "streamless": (Status.KERNEL_FAULT, "the stream is null.*ascend_sim_create"),
        "incomplete": (Status.NULL_POINTER, "the tensor weight_hh is null"),
    }
    for line, (call, (status, reason)) in zip(run(build / "statuses").splitlines(), expected.items(), strict=True):
        assert re.fullmatch(rf"{call}\|{status.value}\|{reason}", line)


def check_that_wrong_weights_are_noticed(project):
    def exported(sources, weights):
        return c_project(sources, "my_net", weights)["model/my_net_weights.bin"]

    example, path = project / "build/trained/my_net_example", project / "build/trained/my_net_weights.bin"
    whole, retrained = path.read_bytes(), read_gru(project / "net.pt")
    retrained.state["bias_hh_l1_reverse"] += 0.1
    for contents, cause in [
        (whole[:-1], "it is cut short"),
        (whole[:200] + b"spoilt" + whole[206:], "its checksum is wrong"),
        ((project / "net.pt").read_bytes(), "not a file of exported GRU weights"),
        (exported(PLAIN, trained(project / "other.pt", 8, 8)), "not fp16, input 8, hidden 8, layers 1"),
        (exported(sources_of(hidden=5, input=3, layers=2, direction="bidirectional"), retrained), "FAIL"),
    ]:
        path.write_bytes(contents)
        assert cause in run(example, status=1)
    path.unlink()
    assert "cannot open it: No such file" in run(example, status=1)


@pytest.mark.parametrize(
    ("second", "cause"), [("gru", "again with another --name"), ("other", "with one version of gru_codegen")]
)
def test_exports_that_cannot_share_a_project_are_refused(tmp_path, monkeypatch, second, cause):
    write_export(c_project(PLAIN), tmp_path / "a")
    monkeypatch.setitem(c_project.__globals__, "runtime_unit", lambda _: "// of another version")
    write_export(c_project(PLAIN, second), tmp_path / "b")
    lines = ("cmake_minimum_required(VERSION 3.18)", "project(own CXX)", "add_subdirectory(a)", "add_subdirectory(b)")
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    refusal = run(CMAKE, "-S", ".", "-B", "build", "-DGRU_TARGET=sim", cwd=tmp_path, status=1)
    assert cause in " ".join(refusal.split())


def test_the_npu_target_builds_with_the_named_toolkit_and_runs_on_its_device(tmp_path):
    folder, toolkit = tmp_path / AWKWARD_NAME, FakeCann(tmp_path / "昇腾 cann's")
    install_runtime(toolkit.home / "lib64")
    weights = replace(trained(tmp_path / "net.pt", 7, 40, bias=False), stored_state=torch.rand(1, 1, 40))
    write_export(c_project(WITH_EXTRAS, "net", weights), folder)
    configure = (CMAKE, "-S", ".", "-B", "build", "-DCMAKE_BUILD_TYPE=None")
    flags = "-DGRU_NPU_FLAGS=-DASCENDC_DEBUG '-DNOTE=two words'"
    assert "for npu" in run(*configure, flags, cwd=folder, ASCEND_HOME_PATH=toolkit.home)
    assert "warning" not in run(CMAKE, "--build", "build", cwd=folder)

    (call,) = toolkit.calls
    assert {"-DASCENDC_DEBUG", "-DNOTE=two words", "-Wl,-Bsymbolic"} < set(call["arguments"])
    assert call["ASCEND_HOME_PATH"] == str(toolkit.home)
    example = folder / "build/net_example"
    printed = run(example, 6, 200, **chip_variables(cores=20))
    checked = re.findall(r"^(?!Against)\w+", printed, re.MULTILINE)
    assert checked == ["y", "hn", "y", "hn", "gate_r", "gate_z", "gate_n", "gate_n_h", "PASS"]
    assert "returned 6: CANN error 107002: EE1001" in run(example, status=1, **chip_variables(settings=REFUSING))
    assert run(example, status=1, **chip_variables(settings=SPOILING)).endswith("FAIL\n")
    assert "aclrtSetDevice returned 107001. there is no such device" in run(
        example, status=1, **chip_variables(cores=0)
    )

    refusal = run(*configure, f"-DASCEND_HOME_PATH={tmp_path}", cwd=folder, status=1)
    assert "is not a CANN toolkit" in " ".join(refusal.split())


def test_the_project_holds_no_python_and_nothing_of_this_machine(monkeypatch):
    files = c_project(PLAIN)
    assert not [name for name in files if name.endswith((".py", ".pyc", ".j2"))]
    assert "python" not in files["CMakeLists.txt"].lower()
    assert not [name for name, text in files.items() if str(ROOT) in text]
    monkeypatch.setenv("GRU_CODEGEN_NPU_FLAGS", "'-DNOTE=) \"'")
    assert c_project(PLAIN) == files


def test_the_example_is_formatted(tmp_path):
    write_export(c_project(PLAIN), tmp_path / "plain")
    per_token = sources_of(Features(lengths=True, reset=True, attention=True), hidden=8)
    write_export(c_project(per_token), tmp_path / "per_token")
    write_export(c_project(WITH_EXTRAS, trained=trained(tmp_path / "net.pt", 7, 40, bias=False)), tmp_path / "extras")
    files = [
        path for folder in ("example", "model") for path in tmp_path.glob(f"*/{folder}/*") if path.suffix != ".bin"
    ]
    assert (
        run(SCRIPTS / "clang-format", f"--style=file:{ROOT / '.clang-format'}", "--dry-run", "--Werror", *files) == ""
    )
