"""Runs a compiler, in a process whose other threads may fork."""

import os
import subprocess
import threading
from collections.abc import Sequence
from typing import Any

# While a program starts, we hold the writing ends of its pipes. A fork at that moment would keep them open, and we
# would wait until that child ends, which may itself be waiting for our build. So a fork waits for the start.
_starting = threading.Lock()
os.register_at_fork(before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_starting.release)


def run(command: Sequence[str], **options: Any) -> subprocess.CompletedProcess[Any]:
    """As `subprocess.run`, with `Popen`'s options and no input."""
    with _starting:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, **options)
    with process:
        try:
            output, errors = process.communicate()
        except BaseException:
            process.kill()
            raise
    return subprocess.CompletedProcess(command, process.returncode, output, errors)
