"""Runs a launch on the simulator."""

import mmap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate
from math import prod
from typing import NamedTuple

import numpy as np

from ..chip.arch import ARCH
from ..chip.socs import SOCS
from ..errors import ConfigError
from ..simulator import Options, Report, Session
from ..simulator.options import MAX_INSTRUCTION_LIMIT
from ..spec.variant import DTYPE_BYTES, Sizes
from .kernel import Launch

# Two short trials of a kernel tell how many calls a long run makes. Each should make about this many at most.
_TRIAL_CALLS = 2**23
# A smaller batch leaves cores idle, so its calls are not in proportion to its rows.
_BUSY_BATCH, _LARGEST_TRIAL_BATCH = 256, 16384
# A run whose rough count is below this is far from the limit, and needs no trials.
_SAFE_CALLS = 2**27
_COUNT_ONLY = Options(arithmetic=False, hazards=False)

_watcher: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)


class Span(NamedTuple):
    """Host memory that was really allocated. An absent tensor has address 0."""

    address: int
    size: int


@contextmanager
def watched(watcher: Callable[[float], None] | None) -> Iterator[None]:
    """Tell `watcher` now and then what share of a long simulation is done."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def simulate(launch: Launch, tensors: Sequence[Span], options: Options) -> Report:
    """Run on host memory. Raises SimulatorFault if the kernel breaks one of the chip's rules."""
    options = _with_room_for(launch, options)
    memory = np.empty(launch.workspace_size + ARCH.gm_line, np.uint8)
    return _run(launch, [*tensors, Span(_aligned(memory.ctypes.data), launch.workspace_size)], options)[0]


def model_time(launch: Launch, *, trace: bool = False, constants: Mapping[str, float] | None = None) -> Report:
    """Run the timing model alone, with no arithmetic or hazard checks. All rows have the full length."""
    options = replace(_COUNT_ONLY, timing=True, trace=trace, constants=constants or {})
    return _run_without_values(launch, _with_room_for(launch, options))[0]


def _with_room_for(launch: Launch, options: Options) -> Options:
    """Refuse at once a run that would reach the limit, and keep one that is just below it from being a runaway."""
    sizes = launch.sizes
    if sizes.steps * max(sizes.batch, _BUSY_BATCH) * _rough_calls_per_token(launch) < _SAFE_CALLS:
        return options
    calls, limit = _expected_calls(launch), options.instruction_limit
    if calls > limit:
        raise ConfigError(
            f"{sizes.steps:,} steps of a batch of {sizes.batch:,} are about {round(calls, -6):,.0f} instructions of "
            f"{launch.kernel.manifest.name}, and the simulator's limit is {limit:,}. Use fewer steps or rows"
        )
    return replace(options, instruction_limit=min(max(limit, int(2 * calls)), MAX_INSTRUCTION_LIMIT))


def _rough_calls_per_token(launch: Launch) -> int:
    """Only the order of magnitude: a few calls for each sublayer, and one for each tile of its weights."""
    weights = [each for each in launch.kernel.manifest.arguments if each.name in ("weight_ih", "weight_hh")]
    return sum(8 + prod(each.shape_at(launch.sizes)) // 2**14 for each in weights)


def _expected_calls(launch: Launch) -> float:
    tokens = _TRIAL_CALLS // _rough_calls_per_token(launch)
    batch = min(launch.sizes.batch, max(tokens, _BUSY_BATCH), _LARGEST_TRIAL_BATCH)
    few, more = (4, 12) if 12 * max(batch, _BUSY_BATCH) <= tokens else (1, 2)
    trials = [Launch(launch.kernel, Sizes(steps, batch, steps * batch), launch.problem.cores) for steps in (few, more)]
    with watched(None):
        short, long = (_run_without_values(trial, _COUNT_ONLY)[1] for trial in trials)
    return max(1, short + (long - short) / (more - few) * (launch.sizes.tokens / batch - few))


def _run_without_values(launch: Launch, options: Options) -> tuple[Report, int]:
    """Only a kernel's scalar reads reach memory. They find rows of full length, and zeros elsewhere."""
    sizes, arguments = launch.sizes, launch.kernel.manifest.arguments
    needs = [*(prod(each.shape_at(sizes)) * DTYPE_BYTES[each.dtype] for each in arguments), launch.workspace_size]
    *offsets, total = accumulate(map(_aligned, needs), initial=0)
    # Pages that can only be read take no memory, however many they are.
    zeros = np.frombuffer(mmap.mmap(-1, total, mmap.MAP_PRIVATE, mmap.PROT_READ), np.uint8)
    spans = [Span(zeros.ctypes.data + offset, size) for offset, size in zip(offsets, needs, strict=True)]
    full = {"batch_sizes": sizes.batch, "lengths": sizes.steps}
    filled = {
        index: np.full(each.shape_at(sizes), full[each.name], each.dtype)
        for index, each in enumerate(arguments)
        if each.name in full
    }
    for index, values in filled.items():
        spans[index] = Span(values.ctypes.data, values.nbytes)
    return _run(launch, spans, options)


def _aligned(address: int) -> int:
    return address + -address % ARCH.gm_line


def _run(launch: Launch, spans: Sequence[Span], options: Options) -> tuple[Report, int]:
    """`spans` are the tensors and then the workspace. Also returns the number of calls that the kernel made."""
    kernel, manifest = launch.kernel, launch.kernel.manifest
    *tensors, workspace = spans
    watcher, expected_calls = _watcher.get(), cache(partial(_expected_calls, launch))
    with Session(SOCS[manifest.config.soc], options, launch.problem.cores) as session:
        for argument, tensor in zip(manifest.arguments, tensors, strict=True):
            if tensor.address:
                session.add_buffer(argument.label, *tensor, argument.role)
        session.add_buffer("workspace", *workspace, "workspace")
        for buffer in manifest.buffers:
            session.name_region(buffer.memory, buffer.offset, buffer.size, buffer.name)

        def watch() -> None:
            if watcher:
                watcher(min(0.99, session.calls / expected_calls()))

        addresses = [tensor.address for tensor in tensors]
        status = session.run(partial(kernel.launch, launch.problem, addresses, *workspace, session.stream), watch)
        report, calls = session.finish(), session.calls
    kernel.check(status, launch.problem)
    return report, calls
