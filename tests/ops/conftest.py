import pytest
import torch

from tests.doubles.cann import fake_cann  # noqa: F401
from tests.doubles.npu import fake_npu  # noqa: F401


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
