"""The fake toolkit's compiler: bisheng.py LOG G++ SIMULATOR_INCLUDE [bisheng's arguments]."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ARCH = "--npu-arch=dav-2201"
LAUNCH = re.compile(r"(\w+)<<<\s*(\w+),\s*(?:nullptr|0),\s*(\w+)\s*>>>\((.*?)\);", re.DOTALL)
SIMULATED_LAUNCH = r"fake_cann::Launch(\3, \2, [&] { \1(\4); });"
RUNTIME = Path(__file__).with_name("fake_runtime.h")


def as_cpp(unit, folder):
    """A copy of an Ascend C unit that launches on the simulator, with its name and line numbers kept."""
    text, launches = LAUNCH.subn(SIMULATED_LAUNCH, unit.read_text(encoding="utf-8"))
    include = f'#include "{RUNTIME}"\n' if launches else ""
    copy = folder / f"{unit.stem}.cpp"
    copy.write_text(f'{include}#line 1 "{unit}"\n{text}', encoding="utf-8")
    return str(copy)


def main(log, compiler, simulator_include, *arguments):
    call = {"arguments": arguments, **{name: os.environ.get(name) for name in ("ASCEND_HOME_PATH", "PATH")}}
    with Path(log).open("a") as file:
        file.write(json.dumps(call) + "\n")
    if ARCH not in arguments:
        return f"bisheng: error: {ARCH} is missing"

    command = [compiler, "-iquote.", f"-I{simulator_include}", f"-I{RUNTIME.parent}", "-fvisibility=hidden"]
    with tempfile.TemporaryDirectory() as folder:
        for argument in arguments:
            if argument.endswith(".asc"):
                command.append(as_cpp(Path(argument), Path(folder)))
            elif argument != ARCH:
                command.append(argument)
        # Optimising would only slow the tests down.
        return subprocess.run([*command, "-O0"]).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
