"""One simulated chip with its global memory, for any number of launches."""

import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from threading import Thread
from typing import Literal, get_args

from ..chip.arch import ARCH
from ..chip.socs import Soc
from ..chip.timing import constant_values
from ..errors import SimulatorFault
from .options import Options
from .report import Report, parse_report
from .runtime import NativeOptions, load_runtime

Role = Literal["input", "output", "workspace"]
_ROLES = get_args(Role)  # in the order of AscendSimRole
_WATCH_SECONDS = 0.2
_NO_MEMORY = (
    "this machine ran out of memory while simulating, which is no fault of the kernel. "
    "The simulator needs several times the size of the tensors: use fewer steps or rows"
)


class Session:
    """Add the buffers, pass `stream` to each launch, then call `finish`. Serves one thread at a time.

    `cores` limits the chip to that many cube cores, each with its two vector cores.
    """

    def __init__(self, soc: Soc, options: Options | None = None, cores: int | None = None) -> None:
        options = options or Options()
        cores = soc.cube_cores if cores is None else cores
        timed = options.timing or options.trace
        constants = constant_values(options.constants) if timed or options.constants else {}
        self._library = load_runtime()
        native = NativeOptions(
            seed=options.seed,
            instruction_limit=options.instruction_limit,
            cube_cores=cores,
            clock_mhz=soc.clock_mhz,
            l2_mib=soc.l2_mib,
            arithmetic=options.arithmetic,
            hazards=options.hazards,
            timing=timed,
            trace=options.trace,
            flush_subnormals=options.flush_subnormals,
            ragged_fixpipe=options.ragged_fixpipe,
        )
        self._stream: int | None = self._library.ascend_sim_create(native)
        if self._stream is None and 0 < cores <= soc.cube_cores and soc.clock_mhz > 0:
            raise MemoryError(_NO_MEMORY)
        if self._stream is None:
            raise ValueError(f"cannot simulate a chip with {cores} cube cores at {soc.clock_mhz} MHz")
        self._destroy = weakref.finalize(self, self._library.ascend_sim_destroy, self._stream)
        self._destroy.atexit = False  # another thread may still be in a launch
        for name, value in constants.items():
            self._library.ascend_sim_set_constant(self._stream, name.encode(), value)
        for site in options.skip_syncs:
            self._library.ascend_sim_skip_sync(self._stream, site.file.encode(), site.line, site.what.encode())

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self._stream = None
        self._destroy()

    @property
    def stream(self) -> int:
        """What a launcher takes as its stream."""
        if self._stream is None:
            raise ValueError("the session is closed")
        return self._stream

    def add_buffer(self, name: str, address: int, size: int, role: Role) -> None:
        """Make `size` bytes of host memory part of GM. The caller keeps them alive.

        An input is written and read-only. An output and a workspace start unwritten, and the launches must
        write all of an output.
        """
        if role not in _ROLES:
            raise ValueError(f"unknown role {role!r} of buffer {name!r}: expected one of {', '.join(_ROLES)}")
        if address < 0 or size < 0 or address + size >= 2**64:
            raise ValueError(f"buffer {name!r} cannot have {size} bytes at address {address}")
        if self._library.ascend_sim_add_buffer(self.stream, name.encode(), address, size, _ROLES.index(role)):
            raise ValueError(f"buffer {name!r} overlaps another, which only inputs may do")

    def name_region(self, memory: str, offset: int, size: int, name: str) -> None:
        """Name part of every core's UB, L1, L0A, L0B or L0C in fault messages."""
        if self._library.ascend_sim_name_region(self.stream, memory.encode(), offset, size, name.encode()):
            raise ValueError(f"unknown memory {memory!r}: expected one of {', '.join(ARCH.capacity)}")

    @property
    def calls(self) -> int:
        """How many calls the latest launch has made so far."""
        calls: int = self._library.ascend_sim_calls(self.stream)
        return calls

    def run(self, launch: Callable[[], int], watch: Callable[[], None] = lambda: None) -> int:
        """Return `launch()`, in such a way that Ctrl-C stops it. Calls `watch` a few times a second meanwhile.

        Python handles a signal only between its own instructions, so the launch gets another thread.
        """
        status: Future[int] = Future()
        try:
            Thread(target=_fulfil, args=(status, launch), daemon=True).start()
            while not wait([status], _WATCH_SECONDS).done:
                watch()
        finally:
            # The launch must end before the caller frees its buffers, however often Ctrl-C is pressed.
            while not status.done():
                with suppress(KeyboardInterrupt):
                    self._library.ascend_sim_stop(self.stream)
                    if not status.cancel():
                        wait([status])
        return status.result()

    def finish(self) -> Report:
        """Raise `SimulatorFault` if a launch faulted or an output is not wholly written, or else `MemoryError`."""
        if self._library.ascend_sim_finish(self.stream):
            kind = self._library.ascend_sim_fault_kind(self.stream).decode()
            if kind == "host_memory":
                raise MemoryError(_NO_MEMORY)
            raise SimulatorFault(kind, self._library.ascend_sim_fault_message(self.stream).decode(errors="replace"))
        if (report := self._library.ascend_sim_report(self.stream)) is None:
            raise MemoryError(_NO_MEMORY)
        return parse_report(report.decode(errors="replace"))


def _fulfil(status: Future[int], launch: Callable[[], int]) -> None:
    if status.set_running_or_notify_cancel():
        try:
            status.set_result(launch())
        except BaseException as error:
            status.set_exception(error)
