"""The cann-bench submission, from the wheel that its build.sh makes."""

import ast
import sys
from pathlib import Path

import torch

from gru_codegen import simulator
from gru_codegen.export import submission
from gru_codegen.ops.dtypes import DTYPE_NAMES
from gru_codegen.verify.accuracy import judge_exact
from tests.doubles.cann import FakeCann
from tests.export.tools import AWKWARD_NAME, contents, export, run

HARNESS = Path(__file__).with_name("harness.py")
IN_THE_IMAGE = {"filelock", "jinja2", "numpy", "torch"}
# What gru() does for an NPU tensor of public case 20, up to the launch.
LOAD_CASE_20 = """
from cann_bench._codegen.cann_bench import cases
from cann_bench._codegen.hardware import SOCS
from cann_bench._codegen.kernel import load_kernel
from cann_bench._codegen.ops.runner import variant_for_chip
from cann_bench._codegen.plan import batch_class
from cann_bench._codegen.variant import Variant

case = cases()[19]
variant = variant_for_chip(Variant(case.config), SOCS["Ascend910B4"], 20)
print(load_kernel(variant, batch_class(case.batch), "npu").manifest.name)
"""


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


def test_the_wheel_stands_alone_and_keeps_the_rules(tmp_path):
    folder, site = tmp_path / f'{AWKWARD_NAME} "$HOME"', tmp_path / "site"
    toolkit = FakeCann(tmp_path / "cann")
    export("--format cann-bench --soc 910b4", folder)
    exported = contents(folder)
    run("bash", folder / "build.sh", PYTHON=sys.executable, GRU_PRECOMPILE=20, ASCEND_HOME_PATH=toolkit.home)
    (wheel,) = folder.glob("dist/cann_bench*.whl")
    assert contents(folder).keys() - exported.keys() == {f"dist/{wheel.name}"}
    run(sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", "--target", site, wheel)
    folder.rename(tmp_path / "gone")

    loaded = run(
        sys.executable,
        "-c",
        LOAD_CASE_20,
        cwd=site,
        ASCEND_HOME_PATH=toolkit.home,
        GRU_CODEGEN_CACHE_DIR="",
        GRU_CODEGEN_NO_COMPILE=1,
    )
    assert (loaded, len(toolkit.calls)) == ("gru_fp16_h16_i32\n", 1)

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
    assert "input: should be at most 8192, got 9000" in found["results"]["too wide"]
    for name, (module, x, h0) in cases.items():
        with torch.no_grad():
            expected = module.double()(x.double(), None if h0 is None else h0.double())
        for actual, exact in zip(found["results"][name], expected, strict=True):
            assert (type(actual), actual.shape, actual.dtype) == (torch.Tensor, exact.shape, x.dtype)
            assert actual.is_contiguous()
            assert judge_exact(name, actual, exact, DTYPE_NAMES[x.dtype]).passed


def test_every_import_is_in_the_submission_or_the_benchmarks_image():
    modules = set()
    for name, text in submission().items():
        for node in ast.walk(ast.parse(text)) if name.endswith(".py") else ():
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    assert {name.split(".")[0] for name in modules} - sys.stdlib_module_names == IN_THE_IMAGE | {"cann_bench"}
