"""Counts the calls of PyTorch's operators, for each switch that is on."""

import os
import threading
import warnings
from collections import Counter

_open: list["Tally"] = []
_lock = threading.Lock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class Tally:
    def __init__(self, devices: tuple[str, ...]) -> None:
        self.devices = devices
        self.calls: Counter[str] = Counter()
        """The calls that each kernel served, by its variant's name."""
        self.passed: Counter[str] = Counter()
        """The calls that were left to PyTorch, by the reason."""


def start(tally: Tally) -> None:
    with _lock:
        _open.append(tally)


def close(tally: Tally) -> None:
    with _lock:
        if tally in _open:
            _open.remove(tally)


def is_open(tally: Tally) -> bool:
    return tally in _open


def devices() -> set[str]:
    return {device for tally in _open for device in tally.devices}


def count_served(device: str, variant_name: str) -> None:
    with _lock:
        for tally in _open:
            if device in tally.devices:
                tally.calls[variant_name] += 1


def count_passed(device: str, reason: str) -> None:
    with _lock:
        tallies = [tally for tally in _open if device in tally.devices]
        is_new = any(reason not in tally.passed for tally in tallies)
        for tally in tallies:
            tally.passed[reason] += 1
    if is_new:
        warnings.warn(f"gru_codegen.enable() leaves these GRU calls to PyTorch: {reason}", stacklevel=2)
