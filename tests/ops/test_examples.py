"""The programs in examples/."""

import pytest
import torch

from examples import own_recurrence, resets, stream, train
from tests.ops.models import Operators


def test_the_loss_curve_follows_that_of_the_stock_gru():
    with Operators() as seen:
        stock, ours = train.main()
    assert seen.names.count("gru_codegen.gru_backward") == len(ours)
    assert ours == pytest.approx(stock, rel=1e-3)
    assert ours[-1] < ours[0] / 10


def test_an_edited_kernel_is_verified_profiled_and_called(tmp_path, capfd):
    assert own_recurrence.main(tmp_path / "leaky") < 1e-6
    printed = capfd.readouterr().out
    assert "PASS" in printed and "Modelled time" in printed


def test_streaming_drifts_only_with_a_16_bit_state():
    drifts = stream.main()
    assert drifts[torch.float32] == 0
    assert drifts[torch.bfloat16] > 0.01


def test_one_call_with_resets_replaces_many():
    with Operators() as seen:
        calls, errors = resets.main()
    assert calls > 20
    assert (seen.names.count("gru_codegen.gru"), seen.names.count("gru_codegen.gru_backward")) == (1, 1)
    assert max(errors.values()) < 1e-5
