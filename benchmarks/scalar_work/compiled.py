"""Counts the instructions that the first cube core's code executes, when the host's compiler builds it with -O2."""

import ctypes
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from gru_codegen import jit
from gru_codegen.simulator import INCLUDE_DIR

# A device compiler inlines the whole kernel, and its scalar unit has no vector registers.
_FLAGS = ("-O2", "-fno-tree-vectorize", "-finline-limit=100000", "-DASCEND_SIMULATOR", "-I.", "-w")
_SYSTEM_HEADERS = ("signal.h", "sys/ptrace.h", "sys/wait.h", "unistd.h")


class Counter:
    """What a launcher of `build` takes in place of a session."""

    def __init__(self) -> None:
        self.instructions = ctypes.c_uint64()
        self.stream = ctypes.addressof(self.instructions)

    def add_buffer(self, *_: object) -> None:
        """A cube core of a plain GRU reads no tensor itself."""


def build(name: str, files: Mapping[str, str], units: Sequence[str]) -> ctypes.CDLL:
    return jit.load(jit.BuildRequest(f"{name}_compiled", {**_headers(), **files}, tuple(units), flags=_FLAGS), "sim")


@cache
def _headers() -> dict[str, str]:
    """The simulator's, with packing.h for its machine."""
    headers = {path.relative_to(INCLUDE_DIR).as_posix(): path.read_text() for path in INCLUDE_DIR.rglob("*.h")}
    types, _ = headers["ascend_sim/machine.h"].split("class Machine {")
    includes = "".join(f"#include <{name}>\n" for name in _SYSTEM_HEADERS)
    packing = Path(__file__).with_name("packing.h").read_text()
    return {**headers, "ascend_sim/machine.h": f"{includes}{types}{packing}}}\n", "ascend_sim.h": ""}
