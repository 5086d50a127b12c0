"""How long the commands take on this host, each in a new process, starting from an empty cache."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.report import print_table

COMMANDS = {
    "`emit`": "emit --hidden 256 --dtype fp16",
    "`build`, the first ever, with the simulator and the PyTorch operator": "build --hidden 128 --target sim",
    "`build`, one more variant": "build --hidden 256 --target sim",
    "`verify --suite cann-bench`, building its variants": "verify --suite cann-bench",
    "`verify --suite cann-bench`, warm": "verify --suite cann-bench",
    "`profile` at T=1024, B=256, H=1024": "profile --hidden 1024 --seq 1024 --batch 256",
}


def run(line: str, folder: str) -> tuple[str, str]:
    """Seconds, and the peak memory in MiB of the process or of its compiler."""
    command, start = [sys.executable, "-m", "gru_codegen", *line.split()], time.perf_counter()
    environment = {**os.environ, "GRU_CODEGEN_CACHE_DIR": folder}
    child = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return f"{time.perf_counter() - start:.1f}", f"{usage.ru_maxrss / 1024:.0f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["Command", "Seconds", "Peak MiB"], [(name, *run(line, scratch)) for name, line in COMMANDS.items()]
        )
