"""Watches and steers the stand-in, from inside a process that runs on it."""

import ctypes
import os
from contextlib import contextmanager
from typing import NamedTuple

from gru_codegen.chip.socs import SOCS
from gru_codegen.chip.timing import constant_values

# What the device's clock charges, on top of any modelled time.
LAUNCH_US, OPERATOR_US = 250, 1
# The runtime refuses kernels. torch_npu's queue does not recover from that.
REFUSING = {"refuse": 1}
# The first two bytes of each kernel's first output come out wrong, and differently each time.
SPOILING = {"spoil": 1}
_SWITCHES = {"log", "discard", "refuse", "spoil", "timing"}


def timed(constants, soc):
    """The settings under which a kernel also takes the time that the timing model gives with these constants."""
    return {**constant_values(constants), "clock_mhz": SOCS[soc].clock_mhz, "timing": 1}


class Call(NamedTuple):
    """What reached the runtime: "kernel", "copy", "replay", an operator's name, or a "wait" by the host."""

    name: str
    stream: int
    blocks: int
    batch_mode: bool


class Runtime:
    def __init__(self):
        self._library = ctypes.CDLL("libascendcl.so")
        self._library.standinTakeLog.restype = ctypes.c_char_p
        self._library.standinSet.argtypes = (ctypes.c_char_p, ctypes.c_double)

    @staticmethod
    def present():
        return "STANDIN_SOC" in os.environ

    @contextmanager
    def recorded(self):
        """Gives a list, which holds each `Call` of the block once the block has ended."""
        calls = []
        self._library.standinTakeLog()
        with self._set({"log": 1}):
            yield calls
        for line in self._library.standinTakeLog().decode().splitlines():
            name, stream, blocks, batch_mode = line.split()
            calls.append(Call(name, int(stream), int(blocks), batch_mode == "1"))

    @contextmanager
    def stalled(self, patience_s=20):
        """Keeps operators in torch_npu's host queue, so that a launch from this thread would overtake them.

        Fails if the block drains that queue.
        """
        _submit_queued()
        self._library.standinStall(ctypes.c_double(patience_s))
        try:
            yield
        finally:
            drained = self._library.standinResume()
        assert not drained, "the host waited for torch_npu's queue"

    def discarding(self):
        """Work is accepted and never done, for measuring the host alone."""
        return self._set({"discard": 1})

    def refusing(self):
        return self._set(REFUSING)

    def spoiling(self):
        return self._set(SPOILING)

    def timed(self, constants):
        return self._set(timed(constants, os.environ["STANDIN_SOC"]))

    @contextmanager
    def _set(self, settings):
        _submit_queued()
        for name, value in settings.items():
            self._library.standinSet(name.encode(), value)
        try:
            yield
            _submit_queued()
        finally:
            for name in settings.keys() & _SWITCHES:
                self._library.standinSet(name.encode(), 0)


def _submit_queued():
    """Reading a stream's handle empties torch_npu's host queue, and does not wait for the device."""
    import torch

    for index in range(torch.npu.device_count()):
        with torch.npu.device(index):
            _ = torch.npu.current_stream().npu_stream
