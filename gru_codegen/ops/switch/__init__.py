"""enable(): PyTorch's own GRU operators on our kernels, for code that nobody edits."""

from __future__ import annotations

import threading
from types import TracebackType

from . import overrides, tally

_lock = threading.Lock()


class Switch(tally.Tally):
    """What `enable` returns. The kernels serve a device until the last of its switches is disabled."""

    def disable(self) -> None:
        """The counts stay. A second call does nothing."""
        with _lock:
            tally.close(self)
            overrides.keep_only(tally.devices())

    def __enter__(self) -> Switch:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.disable()

    def __repr__(self) -> str:
        state = f"on for {' and '.join(self.devices)}" if tally.is_open(self) else "off"
        return f"<gru_codegen switch, {state}: calls={dict(self.calls)}, passed={dict(self.passed)}>"


def enable(*, cpu: bool = False) -> Switch:
    """From now on, in every thread, run PyTorch's GRU operators on our kernels for NPU tensors, whoever calls them.

    That covers nn.GRU, nn.GRUCell, their subclasses, torch.gru and torch.gru_cell. No module changes its class.
    `cpu=True` takes CPU tensors too, on the simulator. The result counts the calls in `calls` and `passed`, and
    its `disable()` undoes this, as does the end of `with enable():`.
    """
    if not isinstance(cpu, bool):
        raise TypeError(f"cpu must be True or False, got {cpu!r}")
    switch = Switch(("npu", "cpu") if cpu else ("npu",))
    with _lock:
        overrides.keep_only({*tally.devices(), *switch.devices})
        tally.start(switch)
    return switch
