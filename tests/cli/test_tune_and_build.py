import json
import re
import subprocess
import sys
from pathlib import Path

import torch

from gru_codegen import gru, load_config


def test_tune_writes_its_fastest_tiling_for_emit_build_and_gru(cli):
    result = cli("tune --hidden 32 --seq 24 --trials 4 --out tuned.toml")
    assert result.code == 0
    trials = re.findall(r"([\d.]+) us modelled  schedule (\w+)", result.out)
    assert {schedule for _, schedule in trials} == {"vector", "spread", "paired", "split"}
    assert "the planner's choice" in result.out

    config = load_config("tuned.toml")
    tuned = json.loads(cli("profile --json --seq 24 --config tuned.toml").out)
    assert round(tuned["modelled_us"], 2) == min(float(us) for us, _ in trials)
    assert "the config asks for it" in cli("emit --config tuned.toml").out
    assert cli("build --config tuned.toml --target sim").code == 0

    stock, x = torch.nn.GRU(32, 32).half().requires_grad_(False), torch.randn(4, 3, 32).half()
    y, _ = gru(x, *([parameter] for parameter in stock.parameters()), config=config)
    torch.testing.assert_close(y.double(), stock.double()(x.double())[0], atol=5e-4, rtol=0)


def test_tuning_again_searches_afresh_and_keeps_the_earlier_file(cli):
    earlier = 'hidden = 32\n[tiling]\nschedule = "split"\nrows = 1\nbatch = 1\n'
    Path("tuned.toml").write_text(earlier)
    assert cli("tune --config tuned.toml --batch 40 --seq 8 --trials 1 --out tuned.toml").code == 0
    assert Path("tuned.toml.kept1").read_text() == earlier
    tiling = load_config("tuned.toml").tiling
    assert (tiling.schedule, tiling.batch) == ("vector", 40)
    assert "the config asks for it" in cli("emit --config tuned.toml").out
    assert "does not suit" in cli("emit --config tuned.toml --batch 1").out
    assert cli("emit --config tuned.toml --halves 2").code == 2


def test_after_build_a_training_run_needs_no_compiler(cli, monkeypatch):
    assert cli("build --hidden 7 --layers 2 --dtype fp32 --target sim --batch 3 --training --feature dropout").code == 0
    assert "gru_fp32_h7_i7_l2_dropout_backward" in cli("cache list").out
    monkeypatch.setenv("GRU_CODEGEN_NO_COMPILE", "1")
    script = (
        "import torch, gru_codegen; module, x = gru_codegen.GRU(7, 7, 2, dropout=0.5), torch.ones(2, 3, 7);"
        "module(x)[0].sum().backward(); torch.set_grad_enabled(False); module.eval()(x)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_all_batches_leaves_nothing_to_build(cli, monkeypatch):
    assert cli("build --hidden 6 --target sim --all-batches").code == 0
    monkeypatch.setenv("GRU_CODEGEN_NO_COMPILE", "1")
    assert {cli(f"build --hidden 6 --target sim --batch {batch}").code for batch in (1, 17, 256, 5000)} == {0}
    assert cli("build --hidden 6 --input 5 --target sim").code == 1
