"""A recording double of torch_npu, under which CPU memory passes as the memory of npu:0 or npu:1.

A tensor's place is a mark on its storage, so views, parameters and saved tensors keep it. Operators hand
the mark on to their results, and refuse to mix devices. A kernel built by the fake CANN toolkit runs on the
simulator, and sees only the live memory of the current device.
"""

import ctypes
import os
import sys
import weakref
from collections import namedtuple
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import count
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

from gru_codegen.chip.socs import DEFAULT_SOC, SOCS, nearest_soc
from gru_codegen.device import npu
from gru_codegen.simulator import Options, Session

NCHW, ND, FRACTAL_NZ = 0, 2, 29
DEVICES = 2

# `detail` by kind: "op" its name, "set_device" None, "empty" a weak reference to the storage, "format_cast"
# the new format, "drain" the Stream, "launch" a Launch, "synchronize" None, "record" the Stream.
Event = namedtuple("Event", "kind device detail")
# `stream` is the handle that the launcher was given, and `storages` are weak references to the live memory.
Launch = namedtuple("Launch", "stream blocks storages")


@dataclass(frozen=True)
class Device:
    """Stands for `torch.device("npu", index)`, which torch allows only after a change that lasts."""

    index: int
    type = "npu"

    def __str__(self):
        return f"npu:{self.index}"


@dataclass
class Mark:
    device: Device
    format: int = ND
    awaits_kernel: bool = False
    """Fresh from `npu.empty`: the next launch may write it, and may not read it first."""


@dataclass(eq=False)
class Stream:
    """`limit` may hold "cube_core_num" and "vector_core_num"."""

    runtime: "FakeNpu" = field(repr=False)
    device_index: int
    handle: int
    limit: dict = field(default_factory=dict)

    @property
    def npu_stream(self):
        self.runtime.log("drain", self, self.device_index)
        return self.handle


class FakeNpu:
    """Set `soc`, `current_device`, `limits[index]` or `clock_ms` at will, and read `events`."""

    def __init__(self):
        self.soc = DEFAULT_SOC
        self.unlisted_cores = None  # of a `soc` that is not in our table
        self.current_device = 0
        self.limits = [{} for _ in range(DEVICES)]
        self.clock_ms = 0.0
        self.options = Options()
        self.events = []
        self._storages = weakref.WeakSet()
        self._faults = []
        self._known_streams = {}
        self._handles = count(0x1000, 0x10)
        self.streams = [self.new_stream(index) for index in range(DEVICES)]

    def tensor(self, values, index=0, storage_format=ND):
        """A leaf copy of `values` on a device. A private format really reorders its elements."""
        with _unrecorded():
            copy = values.detach().clone()
            if storage_format not in (NCHW, ND):
                _scramble(copy)
        self._mark(copy, Mark(Device(index), storage_format))
        return copy.requires_grad_(values.requires_grad)

    def module(self, module, index=0):
        """Move a module's parameters to a device."""
        for parameter in module.parameters():
            self._mark(parameter, Mark(Device(index)))
        return module

    def cpu(self, tensor):
        """A copy of a tensor of a plain format on the CPU."""
        self.raise_faults()
        with _unrecorded():
            return tensor.detach().clone()

    def raise_faults(self):
        """Raise what stopped a kernel. As on a device, a launch itself does not report it."""
        if self._faults:
            raise self._faults.pop(0)

    def unwatched(self):
        """Inside this, no dispatch mode is active: operators are neither logged nor mark their results."""
        return _disable_current_modes()

    def new_stream(self, index=0):
        stream = Stream(self, index, next(self._handles))
        self._known_streams[stream.handle] = stream
        return stream

    @contextmanager
    def on_stream(self, stream):
        previous, self.streams[stream.device_index] = self.streams[stream.device_index], stream
        try:
            yield stream
        finally:
            self.streams[stream.device_index] = previous

    def log(self, kind, detail=None, index=None):
        self.events.append(Event(kind, self.current_device if index is None else index, detail))

    def kinds(self):
        return [event.kind for event in self.events]

    def details(self, kind):
        return [event.detail for event in self.events if event.kind == kind]

    @contextmanager
    def installed(self, monkeypatch):
        real_empty = npu.empty

        def empty(shape, dtype, device):
            if not isinstance(device, Device):
                return real_empty(shape, dtype, device)
            with _unrecorded():
                tensor = torch.empty(shape, dtype=dtype)
                tensor.untyped_storage().fill_(0xFF)  # NaN in every floating type
            self._mark(tensor, Mark(device, awaits_kernel=True))
            self.log("empty", weakref.ref(tensor.untyped_storage()), device.index)
            return tensor

        monkeypatch.setitem(sys.modules, "torch_npu", self._torch_npu())
        monkeypatch.setattr(npu, "device_of", _device_of)
        monkeypatch.setattr(npu, "empty", empty)
        monkeypatch.setattr(npu, "pinned_copy", torch.clone)
        hook = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_bool)(self._hook)
        monkeypatch.setenv("FAKE_CANN_HOOK", f"{os.getpid()} {ctypes.cast(hook, ctypes.c_void_p).value}")
        with _Operators(self):
            yield self
        self.raise_faults()

    def _mark(self, tensor, mark):
        tensor.untyped_storage().fake_npu_mark = mark
        self._storages.add(tensor.untyped_storage())

    def _hook(self, stream, blocks, finished):
        """Called by fake_runtime.h before and after a kernel. Exceptions cannot cross its C++."""
        try:
            return self._launch.close() if finished else self._begin_launch(stream, blocks)
        except Exception as fault:
            self._faults.append(fault)
            return None

    def _begin_launch(self, handle, blocks):
        self._launch = ExitStack()
        device = Device(self.current_device)
        storages = [storage for storage in self._storages if storage.fake_npu_mark.device == device]
        self.log("launch", Launch(handle, blocks, [weakref.ref(storage) for storage in storages]))
        stream = self._known_streams.get(handle)
        if stream is None or stream.device_index != device.index:
            raise RuntimeError(f"the launch was given {stream or handle}, which is not a stream of {device}")

        limit = self._stream_limit(stream)
        cores = min(limit["cube_core_num"], limit["vector_core_num"] // 2)
        session = self._launch.enter_context(Session(nearest_soc(self.soc, cores), self.options, cores))
        for index, storage in enumerate(storages):
            mark = storage.fake_npu_mark
            role = "workspace" if mark.awaits_kernel else "input"
            session.add_buffer(f"storage {index} of {device}", storage.data_ptr(), storage.nbytes(), role)
            mark.awaits_kernel = False
        self._launch.callback(storages.clear)  # alive until the kernel has finished
        self._launch.callback(lambda: self._finished(session.finish()))
        return session.stream

    def _finished(self, report):
        if report.timing:
            self.clock_ms += report.timing.modelled_us / 1000

    def _torch_npu(self):
        return SimpleNamespace(
            get_npu_format=lambda tensor: _mark_of(tensor).format,
            npu_format_cast=self._format_cast,
            npu=SimpleNamespace(
                is_available=lambda: True,
                current_device=lambda: self.current_device,
                device=self._device,
                current_stream=lambda device: self.streams[device.index],
                get_device_properties=lambda device: SimpleNamespace(name=self.soc),
                get_device_limit=self._device_limit,
                get_stream_limit=self._stream_limit,
                synchronize=lambda: self.log("synchronize"),
                Event=lambda enable_timing=False: _TimingEvent(self, enable_timing),
            ),
        )

    @contextmanager
    def _device(self, device):
        previous, self.current_device = self.current_device, device.index
        self.log("set_device")
        try:
            yield
        finally:
            self.current_device = previous
            self.log("set_device")

    def _device_limit(self, index):
        if not isinstance(index, int):
            raise TypeError(f"device must be an int, but got {type(index).__name__}")
        cores = self.unlisted_cores or SOCS[self.soc].cube_cores
        return {"cube_core_num": cores, "vector_core_num": 2 * cores} | self.limits[index]

    def _stream_limit(self, stream):
        return self._device_limit(stream.device_index) | stream.limit

    def _format_cast(self, tensor, storage_format):
        """Converts the whole storage and keeps the view, as torch_npu does."""
        mark = _mark_of(tensor)
        with _unrecorded():
            storage = tensor.untyped_storage().clone()
            result = tensor.new_empty(0).set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())
            if (mark.format in (NCHW, ND)) != (storage_format in (NCHW, ND)):
                _scramble(result)
        self._mark(result, Mark(mark.device, storage_format))
        self.log("format_cast", storage_format, mark.device.index)
        return result


@pytest.fixture
def fake_npu(monkeypatch):
    with FakeNpu().installed(monkeypatch) as runtime:
        yield runtime


class _Operators(TorchDispatchMode):
    """Logs the operators that torch_npu would queue, and marks their results."""

    def __init__(self, runtime):
        super().__init__()
        self._runtime = runtime

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        devices = {_device_of(tensor) for tensor in _tensors((args, kwargs)) if tensor.dim() > 0 or _mark_of(tensor)}
        if not any(isinstance(device, Device) for device in devices):
            return operator(*args, **kwargs)
        if operator.namespace != "aten":
            # A mode is off while it handles an operator, but what a custom one does inside matters here.
            with self:
                return operator.redispatch(torch.DispatchKeySet(torch.DispatchKey.CPU), *args, **kwargs)
        if operator is torch.ops.aten.copy_.default:
            devices = {device for device in devices if isinstance(device, Device)}
        elif len(devices) > 1:
            raise RuntimeError(f"{operator} got tensors on {' and '.join(sorted(map(str, devices)))}")
        device = devices.pop()
        results = operator(*args, **kwargs)
        fresh = [tensor for tensor in _tensors(results) if _mark_of(tensor) is None]
        if fresh or not operator.is_view:  # `contiguous` counts as a view even when it copies
            self._runtime.log("op", str(operator), device.index)
        if operator._schema.is_mutable:
            for mark in filter(None, map(_mark_of, _tensors(results))):
                mark.awaits_kernel = False
        else:
            for tensor in fresh:
                self._runtime._mark(tensor, Mark(device))
        return results


class _TimingEvent:
    def __init__(self, runtime, enable_timing):
        self._runtime = runtime
        self._enable_timing = enable_timing
        self._reached = False

    def record(self):
        self._runtime.log("record", self._runtime.streams[self._runtime.current_device])
        self._ms = self._runtime.clock_ms

    def synchronize(self):
        self._reached = True

    def elapsed_time(self, end):
        if not (self._enable_timing and end._enable_timing and end._reached):
            raise RuntimeError("both events must be timing events that the device has reached")
        return end._ms - self._ms


_unrecorded = torch._C._DisableTorchDispatch


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _mark_of(tensor):
    return getattr(tensor.untyped_storage(), "fake_npu_mark", None)


def _device_of(tensor):
    mark = _mark_of(tensor)
    return mark.device if mark else tensor.device


def _scramble(tensor):
    """Reverse the whole storage, which is its own inverse."""
    elements = tensor.new_empty(0).set_(tensor.untyped_storage())
    elements.copy_(elements.flip(0))
