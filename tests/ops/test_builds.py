"""When a call builds a kernel, and what a warm one leaves undone."""

import sys
from contextlib import contextmanager

import pytest
import torch

from gru_codegen import GRU, GRUConfig, jit
from gru_codegen.runtime import kernel
from tests.ops.models import INPUT, assert_accurate, assert_identical, exact_outputs, plain

_FILE_WORK = ("open", "stat", "lstat", "listdir", "scandir", "mkdir", "access", "dlopen", "fork_exec", "posix_spawn")


@contextmanager
def cold_work():
    """Collects every call, however deep, into the file system, the planner, the templates or the JIT."""
    found = set()

    def watch(frame, event, argument):
        module = frame.f_globals.get("__name__", "")
        if event == "c_call" and argument.__name__ in _FILE_WORK:
            found.add(argument.__name__)
        elif module.startswith(("jinja2", "gru_codegen.emit", "gru_codegen.jit", "gru_codegen.plan")):
            found.add(".".join(module.split(".")[:2]))

    sys.setprofile(watch)
    try:
        yield found
    finally:
        sys.setprofile(None)


def test_a_warm_call_renders_nothing_and_touches_no_file():
    module, x = plain(), torch.randn(4, 3, INPUT)
    kernel.load_class.cache_clear()
    with cold_work() as found, torch.no_grad():
        module(torch.randn(101, 1, INPUT))  # a length that no other test has run
    assert "gru_codegen.emit" in found
    with cold_work() as found:
        jit.list_entries()
    assert "stat" in found

    def calls():
        gradients = torch.autograd.grad(module(x)[0].sum(), list(module.parameters()))
        with torch.no_grad():
            return module(x), gradients

    first = calls()
    with cold_work() as found:
        again = calls()
    assert found == set()
    assert_identical(again, first)


@pytest.fixture
def rendered(monkeypatch):
    """The plans that get rendered, which each build needs."""
    plans, render = [], kernel.render
    monkeypatch.setattr(kernel, "render", lambda plan: plans.append(plan) or render(plan))
    return plans


@torch.no_grad()
def test_no_length_and_few_batch_sizes_need_a_build(rendered):
    module = GRU(2, 3, config=GRUConfig(hidden=3, input=2, tiling={"cores": 4}))
    for steps in [*range(1, 40), 64, 199, 200]:
        x = torch.randn(steps, 2, 2)
        assert_accurate(module(x), exact_outputs(module, x))
    assert len(rendered) == 1
    for batch in sorted({1, 800, 4096} | {2**power + offset for power in range(1, 12) for offset in (0, 1)}):
        x = torch.randn(2, batch, 2)
        assert_accurate(module(x), exact_outputs(module, x))
    assert len(rendered) == 6
