"""These tests need an Ascend A2 or A3, CANN and torch_npu. Run them with `pytest -m npu`."""

import pytest
import torch

from gru_codegen.device import npu


@pytest.fixture
def device():
    if not npu.available():
        pytest.skip("no NPU: `python -m gru_codegen doctor` says what is missing")
    torch.manual_seed(0)
    return npu.current_device()
