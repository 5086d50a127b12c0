"""What Python asks of torch_npu, which is imported only when it is needed. The launch itself is in native/."""

import importlib
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

import torch

from ..chip.socs import SOCS, Soc, family_of, nearest_soc
from ..errors import LaunchError

_read_by_graphs: list[torch.Tensor] = []
"""Each replay of a captured copy reads its source again."""


def available() -> bool:
    """Whether torch_npu can be imported and sees a device."""
    try:
        return bool(_torch_npu().npu.is_available())
    except LaunchError:
        return False


def import_if_possible() -> None:
    """Lets torch_npu register its operators. No device is touched."""
    with suppress(LaunchError):
        _torch_npu()


def current_device() -> torch.device:
    return torch.device("npu", _torch_npu().npu.current_device())


def guard(device: torch.device) -> AbstractContextManager[None]:
    """Make `device` current: a kernel is launched on the current device, wherever its tensors are."""
    context: AbstractContextManager[None] = _torch_npu().npu.device(device)
    return context


def sent(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """A copy of a CPU tensor that nobody changes. One from memory that is not pinned would wait for the device."""
    pinned = tensor.pin_memory()
    with guard(device):
        if _torch_npu().npu.is_current_stream_capturing():
            _read_by_graphs.append(pinned)
    return pinned.to(device, non_blocking=True)


def chip_name(device: torch.device) -> str:
    name: str = _torch_npu().npu.get_device_properties(device).name
    return name


def chip(device: torch.device) -> tuple[Soc, int]:
    """The device's SoC, and how many cube cores a launch on its current stream may use now.

    All A2 and A3 chips run the same code, so a listed one stands in for one that is newer than our table.
    """
    npu, name = _torch_npu().npu, chip_name(device)
    if name not in SOCS and not family_of(name):
        raise LaunchError(
            f"{device} is an unsupported chip, {name!r}: expected an Atlas A2 or A3, one of {', '.join(SOCS)}"
        )
    current = npu.current_stream(device)
    of_device, of_stream = npu.get_device_limit(current.device_index), npu.get_stream_limit(current)
    cube = min(of_device["cube_core_num"], of_stream["cube_core_num"])
    vector = min(of_device["vector_core_num"], of_stream["vector_core_num"])
    soc = nearest_soc(name, of_device["cube_core_num"])
    cores: int = min(soc.cube_cores, cube, vector // 2)
    if cores < 1:
        raise LaunchError(
            f"the core limits of {device} leave {cube} cube and {vector} vector cores, "
            "and a kernel needs at least 1 and 2: see torch.npu.set_device_limit and set_stream_limit"
        )
    return soc, cores


def stream(device: torch.device) -> int:
    """The current stream's handle, once every operator in torch_npu's host queue has been submitted.

    For a launch from this thread. Read it after the last torch operation, or the launch can overtake its inputs.
    """
    handle: int = _torch_npu().npu.current_stream(device).npu_stream
    if not handle:
        raise LaunchError(f"torch_npu could not submit the operators queued on {device}: see its log")
    return handle


def elapsed_us(fn: Callable[[], object], repeats: int) -> float:
    """Mean time of a call of `fn` between two events on the current stream, after one call to warm up."""
    if repeats < 1:
        raise ValueError(f"repeats must be at least 1, not {repeats}")
    npu = _torch_npu().npu
    start, end = npu.Event(enable_timing=True), npu.Event(enable_timing=True)
    fn()
    npu.synchronize()
    start.record()
    for _ in range(repeats):
        fn()
    end.record()
    end.synchronize()
    milliseconds: float = start.elapsed_time(end)
    return 1000 * milliseconds / repeats


def _torch_npu() -> Any:
    try:
        return sys.modules.get("torch_npu") or importlib.import_module("torch_npu")
    except ImportError as error:
        raise LaunchError(
            f"cannot import torch_npu: {error}. Install the one for your CANN, and source CANN's set_env.sh"
        ) from error
