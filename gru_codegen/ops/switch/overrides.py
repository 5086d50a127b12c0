"""Puts kernels of ours in place of PyTorch's in its dispatcher, and takes them out again."""

import warnings
from collections.abc import Callable, Collection, Mapping
from functools import partial
from operator import attrgetter
from typing import Any

import torch
from torch import DispatchKey

from ...device import npu, private
from .. import packing
from ..interop.dynamo import untraced
from . import compiling
from .operators import GruOperators

Override = Callable[..., Any]
"""Takes a function that runs the kernel that it replaces, and then the operator's arguments."""

OVERRIDES: Mapping[str, Mapping[str, Override]] = {
    "npu": GruOperators("npu").by_name() | packing.OVERRIDES,
    "cpu": GruOperators("cpu").by_name(),
}
# Inference mode skips the first key.
_KEYS = {
    "npu": (DispatchKey.AutogradPrivateUse1, DispatchKey.PrivateUse1),
    "cpu": (DispatchKey.AutogradCPU, DispatchKey.CPU),
}
_libraries: dict[str, torch.library.Library] = {}
_once_registered: list[object] = []
"""Never freed: another thread may have looked a kernel up, and be waiting for the GIL when it is taken out."""


def keep_only(devices: Collection[str]) -> None:
    """Override the operators of these device types, and of no other."""
    for device in OVERRIDES:
        if device in devices and device not in _libraries:
            _register(device)
        elif device not in devices and device in _libraries:
            _unregister(device)


def _register(device: str) -> None:
    private.require(private.SWITCH)
    if device == "npu":
        npu.import_if_possible()  # the last registration wins, so torch_npu's must come first
    library = _libraries[device] = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
    for name, override in OVERRIDES[device].items():
        operator = _operator(name)
        replaced = {key: _kernel_of(operator, key) for key in _KEYS[device]}
        for key, kernel in replaced.items():
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
                library.impl(operator, partial(_entry, override, kernel), key.name, with_keyset=True)  # type: ignore[no-untyped-call]
            _once_registered.append(_kernel_of(operator, key))
        # Where the tracers' table has no entry, torch.export bypasses the kernel for autograd.
        private.set_tracers_kernel(operator, _KEYS[device][0], is_dispatchers=True)


def _unregister(device: str) -> None:
    private.destroy_library(_libraries.pop(device))
    for operator in map(_operator, OVERRIDES[device]):
        private.set_tracers_kernel(operator, _KEYS[device][0], is_dispatchers=False)
    compiling.untag_graphs(device)


def _operator(name: str) -> Any:
    return attrgetter(name if "." in name else f"{name}.default")(torch.ops.aten)


def _kernel_of(operator: Any, key: DispatchKey) -> Callable[..., Any]:
    """Before torch 2.9 a replaced kernel cannot be called, which leaves PyTorch's own for any device."""
    if torch.__version__ < "2.9":
        return lambda keys, *arguments: operator.decompose(*arguments)
    kernel: Callable[..., Any] = torch.library.get_kernel(operator, key).call_boxed
    return kernel


@untraced
def _entry(override: Override, replaced: Callable[..., Any], keys: torch.DispatchKeySet, *arguments: Any) -> Any:
    return override(partial(replaced, keys), *arguments)
