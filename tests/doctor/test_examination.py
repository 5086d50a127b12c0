"""What `doctor` says of machines with one thing or another wrong."""

import os
import re
import shutil
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from gru_codegen.doctor import host
from gru_codegen.doctor.pytorch import pairing
from gru_codegen.jit import cann
from tests.caches import seed

TORCH = "import types\n__version__ = '2.9.0+cpu'\nversion = types.SimpleNamespace(cuda=None)\n"
# As the real one does when torch_npu is installed and CANN is not.
AUTOLOADING_TORCH = f"""{TORCH}
import os
if os.environ.get("TORCH_DEVICE_BACKEND_AUTOLOAD") != "0":
    try:
        import torch_npu
    except ImportError as error:
        raise RuntimeError("Failed to load the backend extension") from error
"""
NO_CANN = "raise ImportError('libhccl.so: cannot open shared object file')"


@pytest.fixture(autouse=True)
def _usual_machine(monkeypatch, empty_cache, fake_cann):
    monkeypatch.delenv("TORCH_DEVICE_BACKEND_AUTOLOAD", raising=False)


def statuses(findings):
    return {each.topic: each.status for each in findings}


@pytest.mark.skipif(find_spec("torch_npu") is not None, reason="the real torch_npu is installed")
def test_a_machine_without_a_device_is_well_and_is_left_untouched(site, fake_cann, empty_cache):
    site.install("torch", "2.9.0+cpu", TORCH)
    printed = site.doctor(status=0)
    for line in (
        f"ok +CANN +9.0.0 in {fake_cann.home}",
        "ok +bisheng",
        "ok +compiler",
        "ok +torch +2.9.0",
        "note +device",
    ):
        assert re.search(f"^{line}", printed, re.MULTILINE)
    assert not empty_cache.exists()
    assert not list(site.folder.glob("*.txt"))


def test_torch_that_fails_for_want_of_cann_gets_its_cause_and_both_remedies(site, monkeypatch):
    site.install("torch", "2.9.0+cpu", AUTOLOADING_TORCH)
    site.install("torch_npu", "2.8.0.post4", NO_CANN)
    monkeypatch.setenv("SOME_TOKEN", "private")
    printed = site.doctor("--self-test", status=1)
    assert re.search(r"FAIL +torch +failed while importing torch.*backend extension.*libhccl\.so", printed)
    assert re.search(r"set_env\.sh.*TORCH_DEVICE_BACKEND_AUTOLOAD=0", printed)
    assert "needs torch 2.8.0, but torch is 2.9.0+cpu" in printed
    assert "not run: it needs a working device\n" in printed

    report = (site.folder / "gru-codegen-report.txt").read_text(encoding="utf-8")
    assert "Failed: torch, pairing, self-test." in report
    assert "Traceback" in report
    assert "ASCEND_HOME_PATH=" in report
    assert "SOME_TOKEN" not in report


@pytest.mark.parametrize(
    ("torch", "torch_npu", "line"),
    [
        ("import ctypes; ctypes.string_at(0)", "", r"torch +crashed \(Segmentation fault\) while importing torch"),
        (TORCH, NO_CANN, r"torch_npu +2\.9\.0\.post2 failed while importing torch_npu: ImportError: libhccl"),
    ],
    ids=["torch crashes", "torch_npu fails"],
)
def test_a_broken_import_is_a_finding(site, torch, torch_npu, line):
    site.install("torch", "2.9.0+cpu", torch)
    site.install("torch_npu", "2.9.0.post2", torch_npu)
    printed = site.doctor(status=1)
    assert re.search(f"FAIL +{line}", printed)
    assert "AUTOLOAD" not in printed


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--dtype fp16", "--self-test"),
        ("--self-test --schedule best", "schedule"),
        ("--probe hop", "belongs to --self-test"),
        ("--self-test --probe sleep", "--probe must be one of"),
        ("--self-test --save-timing torch.py", "not a timing file"),
        ("--self-test --dtype fp16 --save-timing timing.json", "needs a probe"),
        ("--report torch.py", "not an earlier report"),
    ],
)
def test_a_bad_flag_is_named(site, flags, cause):
    site.install("torch", "2.9.0+cpu", TORCH)
    assert cause in site.doctor(*flags.split(), status=2)
    assert (site.folder / "torch.py").read_text() == TORCH


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        (("2.9.0+cpu", "2.9.0.post2", "9.0.1", None), ["ok"]),
        (("2.13.0", "2.13.0rc1", "9.2.0", None), ["ok", "note"]),
        (("2.13.0", "2.13.0", "9.2.0", None), ["ok"]),
        (("2.10.0", "2.10.0", "9.0.0", None), ["ok"]),
        (("2.14.0", "2.14.0", "8.5.0", None), ["ok", "note"]),
        (("2.10.0", "2.1.0", None, None), ["FAIL", "note"]),
        (("2.9.0", "2.9.0", "9.1.0", None), ["ok", "note"]),
        (("2.9.0+cu128", "2.9.0.post2", "9.0.0", "12.8"), ["ok", "note"]),
    ],
)
def test_pairing(versions, expected):
    findings = list(pairing(*versions))
    assert [each.status for each in findings] == expected
    assert all(each.remedy for each in findings if each.status != "ok")


def test_a_missing_toolkit_fails_only_where_one_is_expected(monkeypatch, tmp_path):
    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path))
    assert host.toolkit(needed=False)[0].status == "FAIL"
    monkeypatch.delenv("ASCEND_HOME_PATH")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(cann, "DEFAULT_HOMES", ())
    assert host.toolkit(needed=False)[0].status == "note"
    assert host.toolkit(needed=True)[0].status == "FAIL"


def test_an_old_toolkit_fails(fake_cann):
    fake_cann.set_version("8.2.RC1")
    bisheng = next(host.builders(host.toolkit(needed=True)[1]))
    assert (bisheng.topic, bisheng.status) == ("bisheng", "FAIL")
    assert "too old" in bisheng.text


def test_the_operator_needs_pythons_headers_or_a_place_in_the_cache(monkeypatch, tmp_path):
    def operator():
        return next(each for each in host.builders(None) if each.topic == "operator")

    assert (operator().status, "the first call builds it" in operator().text) == ("ok", True)
    monkeypatch.setattr(host.native, "python_headers", lambda: tmp_path)
    assert (operator().status, "python3-dev" in operator().remedy) == ("FAIL", True)
    monkeypatch.setenv("GRU_CODEGEN_NO_COMPILE", "1")
    assert (operator().status, "gru-codegen build" in operator().remedy) == ("FAIL", True)


def test_a_deployment_needs_neither_a_compiler_nor_a_writable_cache(monkeypatch, tmp_path, empty_cache):
    monkeypatch.setenv("CXX", str(tmp_path / "absent"))
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    assert statuses(host.builders(None)) == {"compiler": "FAIL", "operator": "ok", "cache": "FAIL"}
    monkeypatch.undo()
    seed(empty_cache)
    monkeypatch.setenv("GRU_CODEGEN_CACHE_DIR", str(empty_cache))
    monkeypatch.setenv("CXX", str(tmp_path / "absent"))
    monkeypatch.setattr(os, "access", lambda *_: False)
    monkeypatch.setenv("GRU_CODEGEN_NO_COMPILE", "1")
    deployed = {"compiling": "note", "compiler": "note", "operator": "ok", "cache": "ok"}
    assert statuses(host.builders(None)) == deployed
    monkeypatch.setenv("GRU_CODEGEN_NO_COMPILE", "yes")
    assert statuses(host.builders(None))["compiling"] == "FAIL"


@pytest.mark.parametrize("cause", ["not a folder", "too full", "noexec"])
def test_an_unusable_cache_fails(monkeypatch, empty_cache, cause):
    if cause == "not a folder":
        empty_cache.touch()
    elif cause == "too full":
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=4096))
    else:
        monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_flag=os.ST_NOEXEC))
    *_, cache = host.builders(None)
    assert cache.status == "FAIL"
    assert cause in cache.text
    assert "GRU_CODEGEN_CACHE_DIR" in cache.remedy
