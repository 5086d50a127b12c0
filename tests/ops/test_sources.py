"""GRU(..., sources=DIR) runs emitted folders, and nothing else."""

import copy
import json
import pickle
from pathlib import Path

import pytest
import torch

from gru_codegen import GRU, ConfigError, GRUCell, GRUConfig, Recurrence, precompile
from gru_codegen.config import variant_of
from gru_codegen.emit.render import render
from gru_codegen.files.folder import write_sources
from gru_codegen.ops.launch import folders, passes
from gru_codegen.plan import make_plan
from gru_codegen.spec.gates import TAPE_FORMAT
from gru_codegen.spec.variant import Features
from tests.ops.models import (
    HIDDEN,
    INPUT,
    assert_accurate,
    assert_identical,
    assert_trains_like_stock,
    exact_outputs,
    plain,
    refused,
    state_for,
)


@pytest.fixture
def emit(tmp_path):
    def emitted(**features):
        variant = variant_of(GRUConfig(hidden=HIDDEN, input=INPUT, dtype="fp32"), Features(**features))
        write_sources(render(make_plan(variant, 3)), tmp_path / variant.name)
        return tmp_path / variant.name

    return emitted


@torch.no_grad()
def test_an_edit_takes_effect_when_the_folder_is_read_again(emit):
    folder, x = emit(), torch.randn(4, 3, INPUT)
    module = plain(sources=folder)
    before = module(x)
    assert_accurate(before, exact_outputs(module, x))
    with (folder / "gru_kernel.asc").open("a") as kernel:
        kernel.write('#error "an edit of mine"\n')
    assert_identical(module(x), before)
    module.sources = str(folder)
    with pytest.raises(RuntimeError, match="an edit of mine"):
        module(x)


@torch.no_grad()
def test_a_cell_runs_a_folder_too(emit):
    folder, x = emit(), torch.randn(3, INPUT)
    cell, generated = plain(GRUCell, sources=folder), plain(GRUCell)
    generated.load_state_dict(cell.state_dict())
    assert_accurate([cell(x)], [generated(x).double()])
    with (folder / "gru_kernel.asc").open("a") as kernel:
        kernel.write('#error "an edit of mine"\n')
    cell.sources = folder
    with pytest.raises(RuntimeError, match="an edit of mine"):
        cell(x)


def test_a_pair_of_folders_trains_and_infers_at_any_batch(emit):
    pair = emit(tape=True), emit(backward=True)
    module, x = plain(sources=pair), torch.randn(4, 70, INPUT)
    assert_trains_like_stock(module, x, state_for(module, 70))
    with torch.no_grad():
        assert_accurate(module(x), exact_outputs(module, x))
    assert precompile(module, x, target="sim", training=True) == [folder.name for folder in pair]
    assert module.sources == pair
    assert str(pair[0]) in str(module)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda module, x: module(x), r"needs gru_fp32_h10_i6_tape: .* has tape=False.*torch\.no_grad\(\)"),
        (lambda module, x: module.requires_grad_(False).half()(x.half()), "needs gru_fp16_h10_i6: .* has dtype='fp32'"),
        (
            lambda module, x: plain(sources=module.sources, recurrence=Recurrence(clip=2)).requires_grad_(False)(x),
            r"needs gru_fp32_h10_i6_clip2: .* has recurrence=Recurrence\(\)",
        ),
        (lambda module, x: GRU(INPUT, 8, sources=module.sources).requires_grad_(False)(x), "has hidden=10"),
    ],
)
def test_a_call_that_no_folder_serves_is_an_error(emit, call, message):
    with pytest.raises(ConfigError, match=f"sources cannot serve this call, which .*{message}"):
        call(plain(sources=emit()), torch.randn(4, 3, INPUT))


def test_the_backward_pass_needs_a_folder_too(emit):
    y, _ = plain(sources=emit(tape=True))(torch.randn(4, 3, INPUT))
    with pytest.raises(ConfigError, match="needs gru_fp32_h10_i6_backward"):
        y.sum().backward()


def test_a_pair_of_folders_from_the_first_release_trains_with_its_own_tape():
    released = Path(__file__).parents[1] / "released" / "fixtures"
    module = GRU(5, 24, dtype=torch.float16, sources=[released / "forward", released / "backward"])
    assert_trains_like_stock(module, torch.randn(3, 2, 5).half())


@pytest.mark.parametrize("older", [0, 1], ids=["forward", "backward"])
def test_folders_with_different_tapes_are_refused_though_the_tensors_would_fit(emit, older):
    pair = emit(tape=True), emit(backward=True)
    path = pair[older] / "manifest.json"
    manifest = json.loads(path.read_text())
    del manifest["tape_format"]  # as the first release wrote it
    path.write_text(json.dumps(manifest))
    written, read = (TAPE_FORMAT, 1) if older else (1, TAPE_FORMAT)
    with refused(ConfigError, f"{pair[0]} writes a tape of format {written}, but {pair[1]} reads format {read}"):
        plain(sources=pair)


def test_a_released_tape_of_the_same_shape_and_dtype_is_not_read_as_a_new_one(tmp_path):
    released = Path(__file__).parents[1] / "released" / "fixtures" / "4a61d23" / "forward"
    backward = variant_of(GRUConfig(hidden=24, input=5, dtype="bf16"), Features(backward=True))
    write_sources(render(make_plan(backward, 1)), tmp_path / "new")
    with refused(ConfigError, f"writes a tape of format 2, but ... reads format {TAPE_FORMAT}"):
        GRU(5, 24, dtype=torch.bfloat16, sources=[released, tmp_path / "new"])


@torch.no_grad()
def test_a_saved_module_reads_its_folder_in_another_process(emit, monkeypatch):
    module, x = plain(sources=emit()), torch.randn(4, 3, INPUT)
    expected = module(x)
    monkeypatch.setattr(folders, "_opened", {})
    passes.forward_records.clear()
    assert_identical(pickle.loads(pickle.dumps(module))(x[:2])[0], expected[0][:2])
    assert list(folders._opened)
    assert copy.deepcopy(module).sources == module.sources


def test_what_is_no_emitted_folder_is_refused_at_once(tmp_path):
    with pytest.raises(ConfigError, match="is not an emitted folder"):
        plain(sources=tmp_path)
    for bad in (3, [], [None]):
        with pytest.raises(TypeError, match="sources must be an emitted folder's path"):
            plain(sources=bad)
