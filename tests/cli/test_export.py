"""`export --format c` with trained weights, and `--sources` for `export` and `build`."""

import json
from pathlib import Path

import pytest
import torch
from torch import nn

from gru_codegen.files.folder import read_sources


@pytest.fixture
def checkpoint(cli):
    model = nn.ModuleDict({"small": nn.GRU(4, 6).bfloat16(), "huge": nn.GRU(4, 6)})
    nn.init.constant_(model["huge"].bias_hh_l0, 1e5)
    torch.save(model.state_dict(), "model.pt")
    return model


@pytest.mark.parametrize(
    ("flags", "variant"),
    [("", "gru_bf16_h6_i4"), ("--dtype fp32 --direction reverse --batch-first", "gru_fp32_h6_i4_reverse_batch_first")],
)
def test_the_file_gives_the_sizes_and_the_values(cli, checkpoint, flags, variant):
    assert cli("export --format c --weights model.pt --module small --name net --out c", flags).code == 0
    assert read_sources(Path("c/kernel")).manifest.name == variant
    first = checkpoint["small"].weight_ih_l0.detach().to(torch.float32 if flags else torch.bfloat16)
    assert Path("c/model/net_weights.bin").read_bytes()[128:].startswith(first.view(torch.uint8).numpy().tobytes())


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--weights model.pt", "2 GRUs, so name one of them: 'small', 'huge'"),
        ("--weights model.pt --module small --hidden 8", "the weights have hidden 6, but the kernel is to have 8"),
        ("--weights model.pt --module small --no-bias", "the weights have bias True"),
        ("--weights model.pt --module small --direction bidirectional", "the weights have directions 1"),
        ("--weights model.pt --module huge --dtype fp16", "bias_hh_l0 is not finite in fp16: it holds 1e+05"),
        ("--weights gone.pt", "cannot read gone.pt"),
        ("--hidden 8 --module small", "no --weights file, so leave out --module"),
        ("--hidden 8 --name my-net", "got 'my-net'"),
        ("--hidden 8 --name test", "is taken by CMake"),
        ("--sources . --batch 4", "leave out --batch"),
        ("--format cann-bench --name net", "leave out --name"),
    ],
)
def test_a_mismatch_is_named_and_nothing_is_written(cli, checkpoint, flags, cause):
    result = cli("export --format c --out c", flags)
    assert result.code == 2 and cause in result.err
    assert not Path("c").exists()


def test_an_edited_folder_is_exported_as_it_is(cli, edited):
    folder = edited('#include "gru_tiling.h"', '#include "gru_tiling.h"\n#include "my notes.h"')
    (folder / "my notes.h").write_text("// mine\n")
    assert cli("export --format c --name net --out c --sources", folder).code == 0
    assert read_sources(Path("c/kernel")) == read_sources(folder)
    assert '"my notes.h"' in Path("c/CMakeLists.txt").read_text()


def test_an_edit_reaches_the_cann_operator(cli, edited):
    folder = edited("struct Tensors", "// Edited.\nstruct Tensors")
    assert cli("export --format cann-op --out op --sources", folder).code == 0
    assert "// Edited." in Path("op/op_kernel/kernel_1.h").read_text()


def test_a_built_folder_runs_with_no_compiler(cli, edited, monkeypatch):
    folder = edited("// ", "// Edited. ")
    assert "leave out --training" in cli("build --training --sources", folder).err
    assert cli("build --target sim --sources", folder).out.startswith("Built gru_fp16_h32_i32 for sim")
    monkeypatch.setenv("GRU_CODEGEN_NO_COMPILE", "1")
    assert json.loads(cli("profile --json --seq 2 --sources", folder).out)["launches"] == 1
