"""Launch records, which tell the native operator how to serve a kind of call. src/record.h is their other side."""

import ctypes
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from ... import jit
from ...errors import LaunchError
from ...spec.variant import Sizes
from .build import build_request

Fields = tuple[Any, ...]
"""A call: each field is None, a tensor or a list of tensors. Its operands are those tensors, in order."""

ANY_SIZES = Sizes(steps=-1, batch=-2, tokens=-3)
"""What stands for the run-time sizes in a shape."""


class Counts(IntEnum):
    """What an operand's values are, if the host has to look at them. Such an operand may come on the CPU."""

    NOTHING = 0
    ROWS_OF_EACH_STEP = 1
    STEPS_OF_EACH_ROW = 2


class Slot(NamedTuple):
    """What a record expects of an operand."""

    shape: Sequence[int]
    counts: Counts = Counts.NOTHING


class Source(IntEnum):
    NULL = 0
    OPERAND = 1
    ZEROS = 2
    OUTPUT = 3
    OPTIONAL_OUTPUT = 4


class Pointer(NamedTuple):
    """Where one of the kernel's tensors comes from."""

    source: Source
    place: int
    """Among the operands or the results; negative for a tensor that is neither."""
    shape: Sequence[int]
    dtype: torch.dtype


class EntryPoints(NamedTuple):
    """A loaded kernel, by the addresses of its C functions, and the batches that it is for."""

    name: str
    get_workspace_size: int
    launch: int
    last_error: int
    cores: int
    least_batch: int
    most_batch: int
    simulate: Callable[..., object]
    """Takes the place of the launch for CPU tensors."""


class Backward(NamedTuple):
    """For a call that autograd records."""

    differentiable: int
    """How many of the first results have gradients."""
    first_saved: int
    """The results from here on are kept for the backward pass, and not returned."""
    gradient_places: Sequence[int]
    """For each operand, where its gradient is among the backward pass's results; negative if it has none."""
    records: "Records"
    in_python: Callable[..., Sequence[Tensor | None]]
    """Serves the backward pass when those records miss, or when the operator must."""


class Record(NamedTuple):
    slots: Sequence[Slot]
    known: tuple[int, int, int]
    """The steps, batch and tokens, each negative if the operands tell it."""
    pointers: Sequence[Pointer]
    results: int
    kernel: EntryPoints | None
    """None for a batch of no rows, whose results are zeros."""
    backward: Backward | None = None


class Records:
    """The records of calls that differ only in their tensors. Each way to use them returns None on a miss."""

    def __init__(self) -> None:
        library = _library()
        self.call: Callable[[Fields, float], list[Tensor] | Literal[False] | None] = partial(library.call, self)
        """Takes the fields and the dropout, and serves autograd too. False if the dispatcher must see the call."""
        self.shortcut: Callable[[Fields], list[Tensor] | None] = partial(library.shortcut, self)
        """The same for arguments that nobody has checked or cast. Whatever it cannot take as it is makes a miss."""
        self.run: Callable[..., list[Any] | None] = partial(library.run, self)
        """As `call`, but below the dispatcher. Further arguments are the places of the wanted optional results."""

    def add(self, fields: Fields, record: Record) -> None:
        """The record serves calls with the dtypes and devices of these fields, while the free cores are as now."""
        _library().add(self, fields, record, LaunchError)

    def run_new(self, fields: Fields, dropout: float, record: Record, *wanted: int) -> list[Any]:
        """Add the record of a call that missed, and run that call."""
        self.add(fields, record)
        return served(self.run(fields, dropout, *wanted))


def served(results: list[Any] | Literal[False] | None) -> list[Any]:
    """The results of a call whose record was just added."""
    if not results:
        raise LaunchError("the call's tensors or the core limits were changed by another thread while it was prepared")
    return results


def is_loaded() -> bool:
    return _library.cache_info().currsize > 0


@cache
def _library() -> Any:
    library = jit.load(build_request(Path(torch.__file__).parent), "host")
    return ctypes.PYFUNCTYPE(ctypes.py_object)(("gru_codegen_module", library))()
