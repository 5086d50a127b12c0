"""What the released commit stored still opens and runs."""

from pathlib import Path

import pytest
import torch
from torch import nn

import gru_codegen
from gru_codegen.device.runner import Runner
from gru_codegen.emit.manifest import fingerprint
from gru_codegen.files.folder import read_sources
from gru_codegen.spec.variant import Sizes

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("name", ["forward", "backward"])
def test_an_emitted_folder_is_verified_and_profiled(cli, name):
    sources = read_sources(FIXTURES / name)
    assert {name: fingerprint(text.encode()) for name, text in sources.files.items()} == sources.manifest.files
    verified = cli("verify --seq 3 --batch 2 --sources", FIXTURES / name)
    assert verified.code == 0 and "PASS" in verified.out, verified
    profiled = cli("profile --seq 3 --sources", FIXTURES / name)
    assert profiled.code == 0 and "Modelled time" in profiled.out, profiled


def test_the_forward_folders_tape_feeds_the_backward_folder():
    def run(name, *inputs):
        sources = read_sources(FIXTURES / name)
        return Runner(sources.manifest.variant, Sizes(3, 2, 6), sources=sources)(inputs)

    torch.manual_seed(0)
    stock = nn.GRU(5, 24).half()
    weights = [each.detach().clone() for each in stock.parameters()]
    x, grad_y = torch.randn(3, 2, 5).half(), torch.randn(3, 2, 24).half()
    _, _, tape = run("forward", x, *weights, None)
    assert (tape.dtype, tape.shape) == (torch.float32, (1, 6, 5, 24))
    grad_x, _, *grad_weights = run("backward", x, *weights[:2], tape, grad_y, None)

    exact = x.double().requires_grad_()
    expected = torch.autograd.grad(stock.double()(exact)[0], [exact, *stock.parameters()], grad_y.double())
    for actual, wanted in zip([grad_x, *grad_weights], expected, strict=True):
        assert (actual - wanted).norm() < 2e-3 * wanted.norm()


def test_a_tuned_config_serves_the_batch_it_was_tuned_for(cli, tmp_path):
    config = gru_codegen.load_config(FIXTURES / "tuned.toml")
    assert cli("emit --batch 8 --out tuned --config", FIXTURES / "tuned.toml").code == 0
    manifest = read_sources(tmp_path / "tuned").manifest
    tuned = config.tiling.model_dump(exclude_none=True, exclude={"batch"})
    assert len(tuned) == 7 and tuned.items() <= manifest.tiling.given().items()
    assert "does not suit" not in manifest.reason
    assert cli("verify --seq 3 --config", FIXTURES / "tuned.toml").code == 0


def reversed_by_pytorch(state, x):
    stock = nn.GRU(4, 6)
    stock.load_state_dict({name: state[name] for name in stock.state_dict()})
    y, hn = stock(x.flip(0))
    return y.flip(0), hn


@torch.no_grad()
def test_a_pickled_module_runs_with_its_config():
    module, x = torch.load(FIXTURES / "module.pt", weights_only=False), torch.randn(5, 2, 4)
    assert type(module) is gru_codegen.GRU and "GRU(4, 6" in repr(module)
    torch.testing.assert_close(module(x), reversed_by_pytorch(module.state_dict(), x))
    tiling = gru_codegen.Tiling(schedule="vector")
    assert module.config == gru_codegen.GRUConfig(hidden=6, input=4, dtype="fp32", direction="reverse", tiling=tiling)


@pytest.mark.skipif(torch.__version__ < "2.13", reason="torch does not read a newer release's archives")
@torch.no_grad()
def test_an_exported_program_runs():
    program, x = torch.export.load(FIXTURES / "program.pt2"), torch.randn(5, 2, 4)
    torch.testing.assert_close(program.module()(x), reversed_by_pytorch(program.state_dict, x))
