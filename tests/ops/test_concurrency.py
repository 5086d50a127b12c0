"""Threads, fork and DistributedDataParallel."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from torch import nn

from gru_codegen import GRU, jit
from tests.caches import seed
from tests.ops.models import INPUT, assert_accurate, assert_gradients, assert_identical, exact_outputs, plain

_PATIENCE_S = 300


def test_threads_that_start_cold_together_get_their_own_results():
    module, inputs, start = GRU(3, 5), torch.randn(4, 6, 2, 3), threading.Barrier(4)

    def run(x):
        y, _ = module(x)
        return y, torch.autograd.grad(y.square().sum(), list(module.parameters()))

    def repeat(x):
        start.wait(_PATIENCE_S)
        return [run(x) for _ in range(5)]

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(repeat, inputs))
    assert_identical(results, [[run(x)] * 5 for x in inputs])
    assert_accurate([results[3][0][0]], exact_outputs(module, inputs[3])[:1])


@pytest.mark.filterwarnings("ignore:.*multi-threaded, use of fork")
@torch.no_grad()
def test_a_forked_child_runs_the_kernels_of_its_parent_and_builds_new_ones():
    warm, cold, x = plain(), plain(bias=False), torch.randn(4, 3, INPUT)
    before = warm(x)

    def in_child():
        assert_identical(warm(x), before)
        assert_accurate(cold(x), exact_outputs(cold, x))

    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(_PATIENCE_S)
    assert child.exitcode == 0
    assert_identical(warm(x), before)


def test_two_ranks_train_from_one_cold_cache(tmp_path, monkeypatch):
    seed(tmp_path / "cache")
    monkeypatch.setenv("GRU_CODEGEN_CACHE_DIR", str(tmp_path / "cache"))
    command, loopback = [sys.executable, Path(__file__).with_name("ddp_worker.py")], {"GLOO_SOCKET_IFNAME": "lo"}

    def run(rank):
        subprocess.run([*command, str(rank), tmp_path], env=os.environ | loopback, timeout=_PATIENCE_S, check=True)
        return torch.load(tmp_path / f"rank{rank}.pt")

    with ThreadPoolExecutor(2) as pool:
        (weights, first, gradients), (other_weights, second, other_gradients) = pool.map(run, range(2))
    assert_identical((weights, gradients), (other_weights, other_gradients))
    stock = plain(nn.GRU, dtype=torch.float64)
    stock.load_state_dict(weights)
    (stock(torch.cat([first, second], dim=1).double())[0].square().sum() / 2).backward()
    assert_gradients(gradients, {name: parameter.grad for name, parameter in stock.named_parameters()})
    names = sorted(entry.name for entry in jit.list_entries())
    assert names == ["ascend_sim_runtime", "gru_fp32_h10_i6_backward", "gru_fp32_h10_i6_tape", "torch_operator"]
