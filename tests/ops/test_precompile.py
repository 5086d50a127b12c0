"""precompile() builds all that a model will load, and leaves the model as it was."""

import copy
import threading

import pytest
import torch
from torch import nn
from torch.nn.utils import prune
from torch.utils.checkpoint import checkpoint

from gru_codegen import GRU, precompile
from gru_codegen.device import runner
from gru_codegen.ops import precompilation
from gru_codegen.ops.launch import passes
from gru_codegen.plan import batch_classes
from tests.ops.models import DEEP, INPUT, Net, assert_identical, deep, plain


@pytest.fixture
def built(monkeypatch):
    """Each (variant, batch class, target) that would be compiled."""
    found = []
    monkeypatch.setattr(precompilation, "plan_ahead", lambda variant, batch: (variant, batch))
    monkeypatch.setattr(precompilation, "render", lambda plan: plan)
    monkeypatch.setattr(precompilation.kernel, "precompile", lambda plan, target: found.append((*plan, target)))
    return found


def test_training_builds_exactly_what_every_mode_loads(built, monkeypatch):
    model, x = Net(deep(dropout=0.5)), torch.randn(3, 4, DEEP)
    names = precompile(model, x, target="sim", training=True)
    loaded, load = set(), runner.load_kernel
    passes.forward_records.clear()
    passes.backward_records.clear()
    monkeypatch.setattr(runner, "load_kernel", lambda variant, *rest: loaded.add(variant) or load(variant, *rest))
    for mode in (True, False):
        model.train(mode)(x).sum().backward()
        with torch.no_grad():
            model(x)
    assert sorted(names) == sorted(variant.name for variant in loaded)
    every = [(each, size, "sim") for each in loaded for size in batch_classes(each)]
    assert sorted(built, key=str) == sorted(every, key=str)


def test_the_model_then_runs_at_any_batch_with_no_compiler(monkeypatch):
    module = GRU(2, 3).requires_grad_(False)
    assert precompile(module, torch.zeros(1, 1, 2), target="sim") == ["gru_fp32_h3_i2"]
    monkeypatch.setenv("GRU_CODEGEN_NO_COMPILE", "1")
    for batch in (2**power for power in range(12)):
        assert module(torch.zeros(2, batch, 2))[0].shape == (2, batch, 3)


def test_the_model_its_example_and_the_random_state_stay_as_they_were(built):
    class Streaming(Net):
        def forward(self, x):
            y, self.state = self.gru(self.norm(x.add_(torch.rand(()))), self.state)
            return y

    model, x = Streaming(prune.l1_unstructured(plain(), "weight_hh_l0", 0.5)).eval(), torch.randn(4, 3, INPUT)
    model.norm, model.state, model.lock = nn.BatchNorm1d(3), None, threading.Lock()
    before = copy.deepcopy((model.state_dict(), x, torch.get_rng_state()))
    assert len(precompile(model, x, target="sim", training=True)) == 3
    assert_identical((model.state_dict(), x, torch.get_rng_state()), before)
    assert (model.state, model.gru.training, model.norm.training) == (None, False, True)


def test_it_follows_autocast_checkpoints_keywords_and_the_chip(built):
    class Saving(Net):
        def forward(self, *, x):
            return checkpoint(super().forward, x, use_reentrant=True)

    x = torch.randn(4, 3, INPUT, requires_grad=True)
    with torch.autocast("cpu", torch.bfloat16):
        names = precompile(Saving(plain()), kwargs={"x": x}, target="npu", soc="910b4", training=True)
    assert sorted(names) == ["gru_bf16_h10_i6", "gru_bf16_h10_i6_backward", "gru_bf16_h10_i6_tape"]
    assert {(variant.config.soc, target) for variant, _, target in built} == {("Ascend910B4", "npu")}


def test_it_follows_the_per_token_inputs(built):
    x, lengths = torch.randn(4, 3, INPUT), torch.tensor([4, 0, 2], dtype=torch.int32)
    keywords = {"lengths": lengths, "reset": x[..., 0] > 0, "attention": x[..., 1]}
    names = precompile(plain(), x, kwargs=keywords, target="sim", training=True)
    assert names == [
        f"gru_fp32_h10_i6{kind}_lengths_int32_lengths_reset_attention" for kind in ("", "_tape", "_backward")
    ]


def test_it_says_when_there_is_nothing_to_build_or_an_argument_is_wrong():
    x = torch.randn(4, 3, INPUT)
    with pytest.warns(UserWarning, match=r"built nothing.*convert\(\)"):
        assert precompile(plain(nn.GRU), x) == []
    with pytest.raises(ValueError, match="unknown target 'gpu'"):
        precompile(plain(), x, target="gpu")
    with pytest.raises(ValueError, match="310P"):
        precompile(plain(), x, soc="310P")
    with pytest.raises(ValueError, match="input has 5 features"):
        precompile(plain(), x[..., :5])
