"""The native operator: which calls it serves without Python, and that a warm call hides nothing."""

import copy
import pickle
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.nn.utils import prune
from torch.nn.utils.rnn import PackedSequence
from torch.utils.checkpoint import checkpoint

from gru_codegen import BuildError, GRUCell, jit
from gru_codegen.device import private
from gru_codegen.device.native import build
from gru_codegen.ops.launch import passes
from gru_codegen.plan.chooser import LAST_CLASS
from tests.caches import seed
from tests.ops.models import (
    DEEP,
    HIDDEN,
    INPUT,
    Operators,
    assert_accurate,
    assert_identical,
    assert_trains_like_stock,
    deep,
    exact_outputs,
    packed,
    plain,
    refused,
    state_for,
    trained_once,
)

LARGE = LAST_CLASS  # all batches from here on share a kernel


@contextmanager
def no_miss():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("_checked", "backward_by_place"):
            patch.setattr(passes, name, lambda *_: pytest.fail("the call missed, and went to Python"))
        yield


def test_a_new_length_or_batch_needs_no_python_in_either_pass():
    module = plain()
    trained_once(module, torch.randn(1, LARGE, INPUT), state_for(module, LARGE))
    with no_miss():
        assert_trains_like_stock(module, torch.randn(2, LARGE + 3, INPUT), state_for(module, LARGE + 3))


def test_nor_do_other_packed_lengths():
    module = plain()
    trained_once(module, packed([4, 2, 1], INPUT))
    with no_miss():
        assert_trains_like_stock(module, packed([3, 6, 3], INPUT))


@torch.no_grad()
def test_a_cell_keeps_its_records_apart_from_those_of_sequences_and_of_other_ranks():
    cell, module, x, h = plain(GRUCell), plain(), torch.randn(3, INPUT), torch.randn(3, HIDDEN)
    stock = plain(nn.GRUCell, dtype=torch.float64)
    stock.load_state_dict(cell.state_dict())
    for arguments in [(x, h), (x[0], h[0]), (x,)]:
        cell(*arguments)
        with no_miss():
            state = cell(*arguments)
        torch.testing.assert_close(state, stock(*(each.double() for each in arguments)).float())
    assert module(x)[0].shape == (3, HIDDEN)  # three steps, and no batch
    with refused(ValueError, "hx must have the shape (3, 10), got (10,)"):
        cell(x, h[0])


def test_each_chance_of_dropout_shares_the_records_and_scales_by_its_own():
    module, x = deep(dropout=0.5), torch.randn(3, 4, DEEP)
    trained_once(module, x)
    module.dropout = 0.2
    with no_miss():
        assert_trains_like_stock(module, x)


@pytest.mark.parametrize(
    ("counts", "message"),
    [([3, 4], "non-increasing"), ([3, 3, 1, 0], "positive"), ([3, 2, 1], "sum to the 7 rows"), ([3, 2**63 - 1], "non")],
)
@torch.no_grad()
def test_a_warm_call_still_reads_batch_sizes(counts, message):
    module, x = plain(), packed([4, 2, 1], INPUT, enforce_sorted=True)
    module(x)
    with refused(ValueError, f"batch_sizes must ...{message}"):
        module(PackedSequence(x.data, torch.tensor(counts)))


@torch.no_grad()
def test_a_warm_call_still_refuses_what_a_first_one_does():
    module, x, lengths = plain(), torch.randn(4, 3, INPUT), torch.tensor([4, 0, 2])
    h0 = state_for(module, 3)
    module(x, h0), module(x, lengths=lengths)
    with refused(ValueError, "lengths must be from 0 to the 3 steps, got 4 in row 0"):
        module(x[:3], lengths=lengths)
    with refused(ValueError, "hx must have the shape (1, 3, 10), got (1, 2, 10)"):
        module(x, h0[:, :2])
    with refused(ValueError, "input must have at least one step"):
        module(x[:0], h0)
    module.state_dtype = torch.float16
    with refused(TypeError, "state_dtype must be None, torch.float32 or input's torch.float32"):
        module(x, h0)
    module.state_dtype = None
    module.weight_hh_l0.untyped_storage().resize_(0)
    with refused(ValueError, "weight_hh[0] must have memory"):
        module(x, h0)


@torch.no_grad()
def test_a_warm_module_follows_what_changes_between_calls():
    module, x = plain(), torch.randn(3, 3, INPUT)
    module(x)
    with torch.autocast("cpu", torch.bfloat16):
        assert module(x)[0].dtype == torch.bfloat16
    assert_identical(module(torch._neg_view(x)), module(-x))
    with Operators() as operators:
        module(x)
    assert operators.names[0] == "gru_codegen.gru"
    twin = pickle.loads(pickle.dumps(copy.deepcopy(module)))
    prune.l1_unstructured(module, "weight_hh_l0", 0.5)
    twin.weight_hh_l0.mul_(module.weight_hh_l0_mask)
    assert_identical(module(x), twin(x))
    twin.batch_first = True
    assert_accurate(twin(x), exact_outputs(twin, x))


@pytest.mark.parametrize("kind", [None, GRUCell])
def test_a_checkpoint_may_repeat_a_direct_call_through_the_dispatcher(kind):
    module, x = (plain(kind), torch.randn(3, INPUT)) if kind else (plain(), torch.randn(4, 3, INPUT))
    h = torch.randn(3, HIDDEN) if kind else state_for(module, 3)
    expected = torch.autograd.grad(module(x, h)[0].sum(), list(module.parameters()))
    loss = checkpoint(module, x, h, use_reentrant=False)[0].sum()
    with torch.profiler.profile() as profile:
        assert_identical(torch.autograd.grad(loss, list(module.parameters())), expected)
    assert {"gru_codegen::gru", "gru_codegen::gru_backward"} <= {event.name for event in profile.events()}


def test_a_deployment_takes_the_operator_of_any_compiler_but_not_of_another_torch(tmp_path, monkeypatch):
    seed(tmp_path / "cache")
    other = tmp_path / "c++"
    other.write_text("#!/bin/sh\necho another compiler\n")
    other.chmod(0o755)
    for name, value in {"GRU_CODEGEN_CACHE_DIR": tmp_path / "cache", "GRU_CODEGEN_NO_COMPILE": 1, "CXX": other}.items():
        monkeypatch.setenv(name, str(value))
    assert build.precompile().is_relative_to(tmp_path)
    version = (build.find_torch() / "version.py").read_text()
    (tmp_path / "version.py").write_text(version)
    assert jit.build(build.build_request(tmp_path), "host") == build.precompile()  # wherever torch is installed
    (tmp_path / "version.py").write_text(version.replace(torch.__version__, "2.99.0"))
    with refused(BuildError, "torch_operator (host, ...torch 2.99.0...) is not in the cache"):
        jit.build(build.build_request(tmp_path), "host")


def test_missing_python_headers_are_named(empty_cache):
    request = build.build_request(build.find_torch())
    files, needed = {"module.cpp": "#include <Python.h>\n"}, replace(request.dependencies, include_dirs=())
    with refused(BuildError, "lacks Python's headers...python3-dev"):
        jit.build(replace(request, files=files, dependencies=needed), "host")


WITHOUT_PRIVATE_NAMES = """
import importlib, types, torch, torch.onnx.utils, torch.utils.flop_counter

# torch itself keeps its names, but gru_codegen finds none of them.
real = importlib.import_module
importlib.import_module = lambda name, package=None: types.ModuleType(name) if "torch" in name else real(name, package)
import gru_codegen
from gru_codegen.device import private
importlib.import_module = real

module, x = gru_codegen.GRU(6, 10), torch.randn(4, 3, 6)
module(x)[0].sum().backward()
print(len(private.missing), module.weight_hh_l0.grad.shape)
for feature in (lambda: gru_codegen.precompile(module, x), lambda: torch.vmap(module)(x[None]), gru_codegen.enable):
    try:
        feature()
    except NotImplementedError as error:
        print(error)
"""


def test_a_missing_private_name_of_torch_breaks_only_its_own_feature():
    assert private.missing == {}
    result = subprocess.run([sys.executable, "-c", WITHOUT_PRIVATE_NAMES], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    trained, *refusals = result.stdout.splitlines()
    assert int(trained.split()[0]) > 20
    assert trained.endswith("[30, 10])")
    for refusal, feature in zip(refusals, ["precompile()", "vmap", "enable()"], strict=True):
        assert f"torch {torch.__version__} lacks torch." in refusal
        assert f"needs for {feature}" in refusal
