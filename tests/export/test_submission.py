"""The cann-bench submission, from the wheel that its build.sh makes."""

import ast
import sys
from importlib import import_module
from pathlib import Path

import pytest
import torch
from torch.utils._pytree import tree_map_only

from gru_codegen import simulator
from gru_codegen.device.dtypes import DTYPE_NAMES
from gru_codegen.export import submission
from gru_codegen.verify.accuracy import judge_exact
from tests.caches import seed
from tests.export.tools import AWKWARD_NAME, contents, export, run

HARNESS = Path(__file__).with_name("harness.py")
IN_THE_IMAGE = {"filelock", "jinja2", "numpy", "torch"}


def call_of(module, x, h0=None):
    """The benchmark's keyword arguments."""

    def tensors(prefix):
        return [value.detach() for name, value in module.named_parameters() if name.startswith(prefix)] or None

    return {
        "x": x,
        **{name: tensors(name) for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")},
        "h0": h0,
        "inputSize": module.input_size,
        "hiddenSize": module.hidden_size,
        "numLayers": module.num_layers,
        "bias": module.bias,
        "batchFirst": module.batch_first,
        "dropout": module.dropout,
        "bidirectional": module.bidirectional,
    }


def unlisted_cases():
    """Shapes that are not among the public cases, each as (module, x, h0)."""
    torch.manual_seed(0)
    deep = torch.nn.GRU(5, 19, 2, batch_first=True, dropout=0.5, bidirectional=True).half().eval()
    wide = torch.nn.GRU(3, 300, bias=False).eval()
    return {
        "deep": (deep, torch.randn(3, 4, 5).half(), torch.randn(4, 3, 19).half()),
        "deep at other sizes": (deep, torch.randn(2, 1, 5).half(), None),
        "wide": (wide, torch.randn(2, 33, 3), None),
    }


def assert_right(results, module, x, h0):
    with torch.no_grad():
        expected = module.double()(x.double(), None if h0 is None else h0.double())
    for actual, exact in zip(results, expected, strict=True):
        assert (type(actual), actual.shape, actual.dtype) == (torch.Tensor, exact.shape, x.dtype)
        assert actual.is_contiguous()
        assert judge_exact("output", actual, exact, DTYPE_NAMES[x.dtype]).passed


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Exported, built and installed as the benchmark does it. The sources are then moved away."""
    tmp_path = tmp_path_factory.mktemp("submission")
    folder, site = tmp_path / f'{AWKWARD_NAME} "$HOME"', tmp_path / "site"
    export("--format cann-bench", folder)
    exported = contents(folder)
    run("bash", "build.sh", cwd=folder, PYTHON=sys.executable)
    (wheel,) = folder.glob("dist/cann_bench*.whl")
    assert contents(folder).keys() - exported.keys() == {f"dist/{wheel.name}"}
    run(sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", "--target", site, wheel)
    folder.rename(tmp_path / "gone")
    return site


def test_the_wheel_stands_alone_and_keeps_the_rules(site, tmp_path):
    cases = unlisted_cases()
    calls = {name: call_of(*case) for name, case in cases.items()}
    calls["strided"] = calls["wide"] | {"x": calls["wide"]["x"].transpose(0, 1)}
    calls["too wide"] = calls["wide"] | {
        "x": torch.zeros(1, 1, 9000),
        "weight_ih": [torch.zeros(900, 9000)],
        "inputSize": 9000,
    }
    torch.save(calls, tmp_path / "calls.pt")
    simulator.build_runtime()  # shared with the other tests through the cache
    run(sys.executable, HARNESS, "calls.pt", "results.pt", cwd=tmp_path, PYTHONPATH=site)
    found = torch.load(tmp_path / "results.pt")

    assert found["public"] == ["gru"]
    assert found["operators"] == ["aten.empty.memory_format"]
    assert "x must be contiguous" in found["results"]["strided"]
    assert "input: should be less than or equal to 8192, got 9000" in found["results"]["too wide"]
    for name, case in cases.items():
        assert_right(found["results"][name], *case)


@pytest.mark.npu
def test_device_tensors_get_one_launch_and_no_operator(site, runtime, monkeypatch):
    monkeypatch.syspath_prepend(site)
    seed(site / "cann_bench/kernels")
    monkeypatch.delenv("GRU_CODEGEN_CACHE_DIR")
    case = (torch.nn.GRU(3, 7).bfloat16(), torch.randn(2, 3, 3).bfloat16(), None)
    arguments = tree_map_only(torch.Tensor, lambda tensor: tensor.npu(), call_of(*case))
    with runtime.recorded() as calls:
        results = import_module("cann_bench").gru(**arguments)
    assert [call.name for call in calls] == ["kernel"]
    assert len(list(site.glob("cann_bench/kernels/gru_bf16*/library.so"))) == 1
    assert_right([each.cpu() for each in results], *case)


def test_every_import_is_in_the_submission_or_the_benchmarks_image():
    modules = set()
    for name, text in submission().items():
        for node in ast.walk(ast.parse(text)) if name.endswith(".py") else ():
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    assert {name.split(".")[0] for name in modules} - sys.stdlib_module_names == IN_THE_IMAGE
