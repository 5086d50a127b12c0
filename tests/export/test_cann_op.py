"""`export --format cann-op`: definition, inference, tiling and entry, through stand-ins for CANN onto the simulator."""

import re
from dataclasses import replace

import pytest
import torch
from torch import nn

from gru_codegen import GRUConfig, save_config
from gru_codegen.config import parse_config, variant_of
from gru_codegen.device.dtypes import TORCH_DTYPES
from gru_codegen.emit.render import render
from gru_codegen.errors import ConfigError
from gru_codegen.export import cann_operator, edited_cann_operator, write_export
from gru_codegen.plan import batch_class, batch_classes, batch_range, make_plan
from gru_codegen.spec.fused_gru import LISTS
from gru_codegen.spec.variant import Features
from gru_codegen.verify.accuracy import judge_exact
from tests.doubles import aclnn
from tests.doubles.aclnn import Described, Refused
from tests.doubles.vendor import acl_headers
from tests.export.tools import export, run
from tests.standin import chip_variables, install_runtime
from tests.standin.control import SPOILING

BATCH, STEPS = 5, 6
CONFIGS = {
    "deep": GRUConfig(
        hidden=24, input=10, layers=2, direction="bidirectional", batch_first=True, tiling={"schedule": "paired"}
    ),
    "wide": GRUConfig(hidden=64, input=8, bias=False, dtype="fp32", tiling={"schedule": "split", "units": 16}),
    "spread": GRUConfig(hidden=40, input=12, layers=2, tiling={"schedule": "spread", "wavefront": True}),
}
# Only tiled, never run. The second needs more cores than some chips have.
SPANNING = [
    variant_of(GRUConfig(hidden=128, dtype="bf16"), Features(fp32_state=True)),
    variant_of(GRUConfig(hidden=1152, dtype="bf16")),
]


@pytest.fixture(autouse=True)
def cores(monkeypatch):
    monkeypatch.setenv("STANDIN_CORES", "20")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operator")
    for name, config in CONFIGS.items():
        save_config(config, folder / f"{name}.toml")
    configs = " ".join(f"--config {folder / name}.toml" for name in CONFIGS)
    assert "bash build.sh" in export(
        f"--format cann-op --batch {BATCH} --feature lengths {configs}", folder / "project"
    )
    return folder / "project"


@pytest.fixture(scope="module")
def operator(project):
    return aclnn.build(project)


@pytest.fixture(scope="module")
def spanning(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spanning")
    write_export(cann_operator(SPANNING), folder)
    return aclnn.build(folder, kernels=False)


def stock_of(config, device="cpu"):
    torch.manual_seed(0)
    shape = {"bias": config.bias, "batch_first": config.batch_first, "bidirectional": config.directions == 2}
    return nn.GRU(config.input, config.hidden, config.layers, **shape, device=device, dtype=TORCH_DTYPES[config.dtype])


def call_of(config, batch=BATCH, device="cpu"):
    stock = stock_of(config, device)
    tokens = (batch, STEPS) if config.batch_first else (STEPS, batch)
    return {
        "x": torch.randn(*tokens, config.input, dtype=TORCH_DTYPES[config.dtype], device=device),
        **{name: [each.data for key, each in stock.named_parameters() if key.startswith(name)] for name in LISTS},
        "direction": config.direction,
        "batch_first": config.batch_first,
    }


def assert_right(outputs, exact, config):
    for name, actual, golden in zip(("y", "hn"), outputs, exact, strict=True):
        assert actual.shape == golden.shape
        assert judge_exact(name, actual, golden.detach(), config.dtype).share < 1


@pytest.mark.parametrize("with_h0", [False, True])
@pytest.mark.parametrize("name", CONFIGS)
def test_the_numbers_are_pytorchs(operator, name, with_h0):
    config = CONFIGS[name]
    call = call_of(config)
    h0 = torch.randn(config.layers * config.directions, BATCH, config.hidden).to(call["x"].dtype) if with_h0 else None
    exact = stock_of(config).double()(call["x"].double(), h0.double() if with_h0 else None)
    assert_right(operator(**call, h0=h0), exact, config)


@pytest.mark.parametrize("name", CONFIGS)
def test_each_row_ends_at_its_length(operator, name):
    config, lengths = CONFIGS[name], torch.tensor([3, STEPS, 1, 5, 2])
    call, layout = call_of(config), {"batch_first": config.batch_first}
    packed = nn.utils.rnn.pack_padded_sequence(call["x"].double(), lengths, **layout, enforce_sorted=False)
    y, hn = stock_of(config).double()(packed)
    assert_right(operator(**call, lengths=lengths), (nn.utils.rnn.pad_packed_sequence(y, **layout)[0], hn), config)


def test_the_example_passes_and_can_fail(project, operator):
    program = project / "example/program"
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", *aclnn.INCLUDES, f"-I{acl_headers()}"]
    run("g++", *flags, *project.glob("example/*.cpp"), operator.path, install_runtime(project), "-o", program)
    assert run(program, LD_LIBRARY_PATH=project, **chip_variables(cores=20)).endswith("PASS\n")
    spoiled = chip_variables(cores=20, settings=SPOILING)
    assert run(program, status=1, LD_LIBRARY_PATH=project, **spoiled).endswith("FAIL\n")


def test_an_edited_kernel_is_exported_as_it_is():
    sources = render(make_plan(variant_of(CONFIGS["wide"]), BATCH))

    def edited(old, new):
        assert old in sources.files["gru_kernel.asc"]
        files = {**sources.files, "gru_kernel.asc": sources.files["gru_kernel.asc"].replace(old, new)}
        return edited_cann_operator(replace(sources, files=files))

    assert "// {{ mine }}" in edited("InitSocState();", "InitSocState();  // {{ mine }}")["op_kernel/kernel_1.h"]
    header = replace(sources, files={**sources.files, "gru_helpers.h": sources.files["gru_helpers.h"] + "// mine"})
    assert "// mine\n" in edited_cann_operator(header)["op_kernel/kernel_1.h"]
    with pytest.raises(ConfigError, match="no function RunGru"):
        edited("RunGru", "Run")
    with pytest.raises(ConfigError, match=r"gru_kernel\.asc .* lost the first or last line of its namespace"):
        edited("// namespace", "// end of")


@pytest.mark.parametrize("name", CONFIGS)
def test_body_and_tiling_are_the_text_of_a_direct_launch(project, name):
    sources = render(make_plan(variant_of(CONFIGS[name]), BATCH))
    texts = [path.read_text() for path in project.glob("op_*/*")]
    for file in ("gru_kernel.asc", "gru_tiling.h", "gru_tiling.cpp"):
        text = sources.files[file]
        core = sources.expanded(text[text.index("\nnamespace gru_") : text.rindex("// namespace gru_")])
        assert sum(core in each for each in texts) == 1, file


def test_no_kernel_uses_the_wrappers_flag(project):
    text = "".join(path.read_text() for path in project.glob("op_kernel/kernel_*"))
    flags = re.findall(r"^constexpr uint16_t k\w+ = (\d+);", text, re.MULTILINE)
    assert max(map(int, flags)) < 14  # some take the next id too


def test_inference_keeps_unknown_sizes_unknown(operator):
    call = call_of(CONFIGS["deep"])
    half = torch.float16
    assert operator.infer(**call | {"x": Described((7, -1, 10), half)}) == [((7, -1, 48), half), ((4, 7, 24), half)]
    unranked = call | {"x": Described((-2,), half), "weight_hh": [Described((-1, -1), half)] * 4, "fp32_state": True}
    assert operator.infer(**unranked) == [((-1, -1, -1), half), ((4, -1, -1), torch.float32)]


def half(*shape):
    return Described(shape, torch.float16)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"x": half(5, 6, 11)}, r"no kernel for fp16, hidden 24, input 11, layers 2.*\n.*24, input 10.*\n.*40.*\n.*64"),
        ({"weight_hh": [half(96, 32)] * 4}, "no kernel for fp16, hidden 32"),
        ({"direction": "sideways"}, "no kernel for .* sideways"),
        ({"batch_first": False}, "no kernel for .* bidirectional\\. "),
        ({"bias_ih": [], "bias_hh": []}, "no kernel for .* no bias"),
        ({"x": half(5, 0, 10)}, r"x must have 3 axes, with at least one step and one row, got the shape \(5, 0, 10\)"),
        ({"x": half(2**40, 2**40, 10)}, "too many"),
        ({"bias_hh": []}, "bias_hh must hold 4 tensors, got 0"),
        ({"weight_hh": [half(72, 24)] * 3}, "weight_hh must hold 4 tensors, got 3"),
        ({"weight_ih": [half(72, 10)] * 4}, r"weight_ih\[2\] must have the shape \(72, 48\), got \(72, 10\)"),
        ({"bias_ih": [half(72)] * 3 + [Described((72,), torch.float32)]}, r"bias_ih\[3\] must be fp16, got fp32"),
        ({"h0": half(4, 6, 24)}, r"h0 must have the shape \(4, 5, 24\)"),
        ({"lengths": Described((6,), torch.int64)}, r"lengths must have the shape \(5\)"),
        ({"outputs": [half(5, 6, 24), half(4, 5, 24)]}, r"y must have the shape \(5, 6, 48\)"),
    ],
)
def test_tiling_refuses_any_other_call_by_name(operator, capfd, change, cause):
    with pytest.raises(Refused):
        operator.tile(**call_of(CONFIGS["deep"]) | change)
    assert re.search(f"^FusedGru: .*{cause}", capfd.readouterr().err)


def test_too_few_cores_are_refused(operator, capfd, monkeypatch):
    monkeypatch.setenv("STANDIN_CORES", "3")
    with pytest.raises(Refused):
        operator.tile(**call_of(CONFIGS["wide"]))
    assert "needs 4 cube cores, and there are 3. Export it again with --cores 3" in capfd.readouterr().err


@pytest.mark.parametrize("chip_cores", [20, 24])
@pytest.mark.parametrize("with_lengths", [False, True])
@pytest.mark.parametrize("variant", SPANNING, ids=lambda variant: variant.name)
def test_each_batch_and_chip_gets_the_planners_kernel(spanning, monkeypatch, variant, with_lengths, chip_cores):
    monkeypatch.setenv("STANDIN_CORES", str(chip_cores))
    variant = replace(variant, features=replace(variant.features, lengths=with_lengths))
    for batch in sorted({edge or 5000 for size in batch_classes(variant) for edge in batch_range(variant, size)}):
        call = call_of(variant.config, batch, "meta") | {"fp32_state": variant.features.fp32_state}
        tiled = spanning.tile(**call, lengths=Described((batch,), torch.int64) if with_lengths else None)
        sources = render(make_plan(variant, batch))
        if sources.manifest.least_cores > chip_cores:
            on_fewer = variant.with_tiling(replace(variant.tiling, cores=chip_cores))
            sources = render(make_plan(on_fewer, batch_class(variant, batch)))
        body = (spanning.path.parent / f"op_kernel/kernel_{tiled.key}.h").read_text()
        assert "\n".join(body.splitlines()[3:-1]) in sources.expanded(sources.files["gru_kernel.asc"]), batch
        assert 1 <= tiled.blocks <= chip_cores
        assert tiled.schedule_mode == ("kAllCores" in body)


def test_some_spanning_kernel_needs_all_24_cores():
    assert any(make_plan(SPANNING[1], batch).team.least_cores > 20 for batch in batch_classes(SPANNING[1]))


@pytest.mark.parametrize(
    ("configs", "features", "cause"),
    [
        ([{"hidden": 8}], Features(backward=True), "cannot serve --feature backward"),
        ([{"hidden": 8}], Features(packed=True), "cannot serve --feature packed"),
        ([{"hidden": 8}], Features(reset=True), "cannot serve --feature reset, only fp32_state and lengths"),
        ([{"hidden": 8}, {"hidden": 8, "precision": "fast"}], Features(), "serve the same calls, those of gru_fp16_h8"),
    ],
)
def test_what_the_operator_cannot_hold_is_refused(configs, features, cause):
    with pytest.raises(ConfigError, match=cause):
        cann_operator([variant_of(parse_config(config), features) for config in configs])
