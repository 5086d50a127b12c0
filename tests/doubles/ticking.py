"""A double of torch_npu with a clock and a current device, for the commands that measure."""

import ctypes
from contextlib import ExitStack, contextmanager

import pytest
import torch

from gru_codegen.device import npu
from gru_codegen.simulator import Options
from tests.doubles.npu import Device, FakeNpu

LAUNCH_MS = 0.25
OPERATOR_MS = 0.001
_until_exit = ExitStack()


class Ticking(FakeNpu):
    """Its clock moves with each launch and operator. A faulty one spoils y, differently at each launch.

    Given timing `constants`, a kernel also takes as long as the timing model says with them.
    """

    spoiled = -3  # of the latest allocations: y, hn, workspace

    def __init__(self, soc, faulty, constants):
        super().__init__()
        self.soc, self._faulty, self._launches = soc, faulty, 0
        if constants:
            self.options = Options(timing=True, constants=constants)

    def log(self, kind, detail=None, index=None):
        self.clock_ms += {"launch": LAUNCH_MS, "op": OPERATOR_MS}.get(kind, 0)
        super().log(kind, detail, index)

    def _hook(self, stream, blocks, finished):
        result = super()._hook(stream, blocks, finished)
        if finished and self._faulty:
            self._launches += 1
            ctypes.memset(self.details("empty")[self.spoiled]().data_ptr(), 0x40 + self._launches, 2)
        return result


@contextmanager
def ticking_npu(patch, soc, faulty=False, constants=None):
    with Ticking(soc, faulty, constants).installed(patch) as runtime:
        patch.setattr(npu, "current_device", lambda: Device(0))
        patch.setattr(torch.Tensor, "cpu", lambda tensor: runtime.cpu(tensor))
        yield runtime


def install(soc, faulty=False, constants=None):
    """For the torch_npu.py of a child process."""
    _until_exit.enter_context(ticking_npu(pytest.MonkeyPatch(), soc, faulty, constants))
