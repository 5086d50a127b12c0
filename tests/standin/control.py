"""Watches and steers the stand-in, from inside a process that runs on it."""

import ctypes
import os
from contextlib import contextmanager
from typing import NamedTuple

from gru_codegen.chip.socs import SOCS
from gru_codegen.chip.timing import constant_values

# What the device's clock charges, on top of any modelled time.
LAUNCH_US, OPERATOR_US = 250, 1


class Call(NamedTuple):
    """What reached the runtime: "kernel", "copy", "replay", an operator's name, or a "wait" by the host."""

    name: str
    stream: int
    blocks: int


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
        with self._set("log"):
            yield calls
        for line in self._library.standinTakeLog().decode().splitlines():
            name, stream, blocks = line.split()
            calls.append(Call(name, int(stream), int(blocks)))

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
        return self._set("discard")

    def refusing(self):
        """The runtime refuses kernels. torch_npu's queue does not recover from that."""
        return self._set("refuse")

    def spoiling(self, output):
        """Each kernel's first two bytes of that output come out wrong, and differently each time."""
        return self._set("spoil", output + 1)

    @contextmanager
    def timed(self, constants):
        """A kernel also takes the time that the timing model gives with these constants."""
        for name, value in (
            constant_values(constants) | {"clock_mhz": SOCS[os.environ["STANDIN_SOC"]].clock_mhz}
        ).items():
            self._library.standinSet(name.encode(), value)
        with self._set("timing"):
            yield

    @contextmanager
    def _set(self, name, value=1):
        _submit_queued()
        self._library.standinSet(name.encode(), value)
        try:
            yield
            _submit_queued()
        finally:
            self._library.standinSet(name.encode(), 0)


def _submit_queued():
    """Reading a stream's handle empties torch_npu's host queue, and does not wait for the device."""
    import torch

    for index in range(torch.npu.device_count()):
        with torch.npu.device(index):
            _ = torch.npu.current_stream().npu_stream
