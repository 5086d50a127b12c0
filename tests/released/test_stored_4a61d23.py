"""What commit 4a61d23 stored still opens and runs."""

import shutil
from pathlib import Path

import pytest
import torch
from torch import nn

import gru_codegen
from gru_codegen.emit.manifest import fingerprint
from gru_codegen.files.folder import read_sources
from tests.export.tools import SCRIPTS, run
from tests.released.test_stored import reversed_by_pytorch

FIXTURES = Path(__file__).parent / "fixtures/4a61d23"


def unpickled(name):
    return torch.load(FIXTURES / name, weights_only=False)


@pytest.mark.parametrize("name", ["forward", "backward", "per_token"])
def test_an_emitted_folder_is_verified_and_profiled(cli, name):
    sources = read_sources(FIXTURES / name)
    assert {name: fingerprint(text.encode()) for name, text in sources.files.items()} == sources.manifest.files
    verified = cli("verify --seq 3 --batch 2 --sources", FIXTURES / name)
    assert verified.code == 0 and "PASS" in verified.out, verified
    profiled = cli("profile --seq 3 --sources", FIXTURES / name)
    assert profiled.code == 0 and "Modelled time" in profiled.out, profiled


def test_a_module_trains_on_the_tape_and_backward_folders():
    torch.manual_seed(0)
    module = gru_codegen.GRU(5, 24, dtype=torch.bfloat16, sources=[FIXTURES / "forward", FIXTURES / "backward"])
    stock = nn.GRU(5, 24).double()
    stock.load_state_dict(module.state_dict())
    x, grad_y = torch.randn(3, 2, 5).bfloat16(), torch.randn(3, 2, 24).bfloat16()
    actual = torch.autograd.grad(module(x)[0], list(module.parameters()), grad_y)
    expected = torch.autograd.grad(stock(x.double())[0], list(stock.parameters()), grad_y.double())
    for found, wanted in zip(actual, expected, strict=True):
        assert (found - wanted).norm() < 1.6e-2 * wanted.norm()


@torch.no_grad()
def test_a_pickled_module_keeps_its_fp32_state():
    module, x = unpickled("module.pt"), torch.randn(2, 5, 4).bfloat16()
    stock = nn.GRU(4, 6, num_layers=2, bidirectional=True, batch_first=True)
    stock.load_state_dict(module.state_dict())
    (y, hn), (stock_y, stock_hn) = module(x), stock(x.float())
    torch.testing.assert_close(y, stock_y.bfloat16())
    torch.testing.assert_close(hn, stock_hn, rtol=0, atol=1e-4)


@torch.no_grad()
def test_a_pickled_reverse_module_and_its_state_dict():
    module, state, x = unpickled("reverse_module.pt"), unpickled("reverse_state.pt"), torch.randn(5, 2, 4)
    tiling = gru_codegen.Tiling(schedule="split", groups=2)
    assert module.config == gru_codegen.GRUConfig(hidden=6, input=4, dtype="fp32", direction="reverse", tiling=tiling)
    torch.testing.assert_close(module(x), reversed_by_pytorch(state, x))
    fresh = gru_codegen.GRU(4, 6, config=module.config)
    fresh.load_state_dict(state)
    torch.testing.assert_close(fresh(x), reversed_by_pytorch(state, x))


@torch.no_grad()
def test_a_pickled_cell_runs():
    cell, stock, x, h = unpickled("cell.pt"), nn.GRUCell(4, 6), torch.randn(2, 4), torch.randn(2, 6)
    assert type(cell) is gru_codegen.GRUCell and cell.config == gru_codegen.GRUConfig(hidden=6, input=4, dtype="fp32")
    stock.load_state_dict(cell.state_dict())
    torch.testing.assert_close(cell(x, h), stock(x, h))


@pytest.mark.skipif(torch.__version__ < "2.13", reason="torch does not read a newer release's archives")
def test_an_exported_program_runs_and_trains():
    program, x, lengths = torch.export.load(FIXTURES / "program.pt2"), torch.randn(7, 2, 4), torch.tensor([7, 3])
    stock = nn.GRU(4, 6)
    stock.load_state_dict(program.state_dict)
    x.requires_grad_()
    y, _ = program.module()(x, lengths=lengths, attention=torch.ones(7, 2))
    expected = stock(x)[0] * (torch.arange(7)[:, None] < lengths)[..., None]
    torch.testing.assert_close(y, expected)
    torch.testing.assert_close(*(torch.autograd.grad(each.square().sum(), x) for each in (y, expected)))


def test_a_weights_file_serves_todays_c_project(cli, tmp_path):
    """The example checks the weights that it reads against a recorded output of the same model."""
    assert cli("export --format c --out p --weights", FIXTURES / "state.pt").code == 0
    shutil.copy(FIXTURES / "gru_weights.bin", tmp_path / "p/model/gru_weights.bin")
    run(SCRIPTS / "cmake", "-S", "p", "-B", "build", "-DGRU_TARGET=sim", "-DCMAKE_BUILD_TYPE=Debug", cwd=tmp_path)
    run(SCRIPTS / "cmake", "--build", "build", cwd=tmp_path)
    printed = run(tmp_path / "build/gru_example", 3, 2)
    assert "PASS" in printed and "FAIL" not in printed
