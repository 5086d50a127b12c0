"""The exports of other functions than nn.GRU's. Each example checks its kernel against its own plain C++ loop."""

import pytest
import torch

from gru_codegen import GRUConfig, Recurrence, simulator
from gru_codegen.config import variant_of
from gru_codegen.export import cann_operator, write_export
from gru_codegen.spec.fused_gru import LISTS, direction_attribute
from gru_codegen.verify.accuracy import judge_exact
from gru_codegen.verify.inputs import make_sample
from gru_codegen.verify.reference import reference
from tests.doubles import aclnn
from tests.export.tools import run

EVERYTHING = Recurrence(
    reset_after=False, activation="relu", recurrent_activation="hard_sigmoid", hard_sigmoid_slope=0.7, clip=0.9
)


@pytest.mark.parametrize(
    "flags",
    [
        "--reset-before --activation relu --recurrent-activation hard_sigmoid --hard-sigmoid-slope 0.7 --clip 0.9",
        "--activation linear --attention-scales old --feature attention",
    ],
)
def test_the_c_example_computes_the_function(cli, tmp_path, flags):
    assert cli(f"export --format c --hidden 20 --input 9 --layers 2 --dtype fp32 {flags} --out p").code == 0
    units = ["example/main.cpp", "example/device_sim.cpp", "model/model.cpp"]
    units += ["kernel/gru_tiling.cpp", "kernel/gru_error.cpp", "-x", "c++", "kernel/gru_launch.asc", "-x", "none"]
    options = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-DASCEND_SIMULATOR", "-Ikernel", "-Imodel"]
    run("g++", *options, "-Isimulator/include", *units, simulator.build_runtime(), "-o", "example.out", cwd="p")
    assert run(tmp_path / "p/example.out").endswith("PASS\n")


def test_an_operator_serves_each_function_only_when_it_is_named(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("STANDIN_CORES", "20")
    plain = GRUConfig(hidden=12, input=5, direction="bidirectional")
    variants = [variant_of(plain.replace(recurrence=each)) for each in (EVERYTHING, Recurrence(activation="linear"))]
    write_export(cann_operator(variants, batch=3), tmp_path)
    operator = aclnn.build(tmp_path)
    for variant in variants:
        sample = make_sample(variant, steps=4, batch=3)
        call = {name: [each for label, each in sample.parameters.items() if label.startswith(name)] for name in LISTS}
        call |= {"x": sample.x, "h0": sample.h0}
        y, _ = operator(**call, direction=direction_attribute("bidirectional", variant.config.recurrence))
        assert judge_exact("y", torch.flatten(y, 0, 1), reference(sample)["y"], "fp16").passed
    with pytest.raises(aclnn.Refused):
        operator(**call, direction="bidirectional")
    assert "bidirectional:reset_before_relu_hard_sigmoid_slope0p7_clip0p9" in capfd.readouterr().err
