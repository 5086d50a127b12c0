"""Runs a function in a process of its own, which may crash or hang without taking the doctor with it."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

# The child gets our own search path, so that it imports the same packages as we would.
_START = f"import sys; sys.path[:] = sys.argv[4:]; from {__name__} import serve; serve(*sys.argv[1:4])"
_DYING_S = 10
_OUTPUT_LINES = 100


class Tell(Protocol):
    """Hands facts to the parent at once, so that they outlive a crash. `stage` says what comes next."""

    def __call__(self, **facts: object) -> None: ...


@dataclass(frozen=True)
class Outcome:
    facts: dict[str, Any]
    failure: str | None
    """Why the child did not end well, and in which stage."""
    output: str
    """The end of what it printed."""


def run_child(
    module: str, arguments: Mapping[str, object], limit_s: float, variables: Mapping[str, str] | None = None
) -> Outcome:
    """Call `main(tell, **arguments)` of a module."""
    with tempfile.TemporaryDirectory() as folder:
        told, log = Path(folder, "facts"), Path(folder, "log")
        told.touch()
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-uXfaulthandler", "-c", _START, module, json.dumps(arguments), told, *sys.path],
                env={**os.environ, **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        ending = _wait(process, limit_s)
        facts: dict[str, Any] = {"stage": "starting"}
        for line in told.read_text(encoding="utf-8").split("\n")[:-1]:
            facts |= json.loads(line)
        lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
    if "error" in facts:
        failure = f"failed while {facts['stage']}: {facts['error']}"
    elif ending or "finished" not in facts:
        failure = f"{ending or 'exited'} while {facts['stage']}"
    else:
        failure = None
    return Outcome(facts, failure, "\n".join(lines[-_OUTPUT_LINES:]))


def _wait(process: subprocess.Popen[bytes], limit_s: float) -> str | None:
    """What was wrong with the way that the process ended."""
    try:
        status = process.wait(limit_s)
    except subprocess.TimeoutExpired:
        return f"was stopped after {limit_s:g} s"
    finally:
        # The whole group, or a compiler would live on. A process that is stuck in the driver may never die.
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGKILL)
            process.wait(_DYING_S)
    if status < 0:
        return f"crashed ({signal.strsignal(-status)})"
    return f"exited with status {status}" if status else None


def serve(module: str, arguments: str, told: str) -> None:
    """The child's side of `run_child`."""

    def tell(**facts: object) -> None:
        with Path(told).open("a", encoding="utf-8") as file:
            file.write(json.dumps(facts) + "\n")

    try:
        import_module(module).main(tell, **json.loads(arguments))
    except Exception as error:
        traceback.print_exc()
        tell(error=_with_causes(error))
    else:
        tell(finished=True, stage="exiting")


def _with_causes(error: BaseException) -> str:
    """The first line of each error in the chain: torch's own hides which library was missing."""
    line = f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return f"{line} (from {_with_causes(cause)})" if cause else line
