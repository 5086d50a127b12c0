"""The fake toolkit's compiler: bisheng.py BISHENG G++ SIMULATOR_INCLUDE [bisheng's arguments]."""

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


STANDIN_INCLUDE = Path(__file__).parents[1] / "standin/include"


def queued_launch(launch):
    kernel, blocks, stream, arguments = launch.groups()
    return f"standin::Launch({stream}, {blocks}, {kernel}, {arguments.replace('Address(', 'standin::Address(')});"


def as_cpp(unit, folder, standin):
    """A copy of an Ascend C unit that launches on the simulator, with its name and line numbers kept."""
    text, launches = LAUNCH.subn(queued_launch if standin else SIMULATED_LAUNCH, unit.read_text(encoding="utf-8"))
    include = f'#include "{"standin_launch.h" if standin else RUNTIME}"\n' if launches else ""
    copy = folder / f"{unit.stem}.cpp"
    copy.write_text(f'{include}#line 1 "{unit}"\n{text}', encoding="utf-8")
    return str(copy)


def main(bisheng, compiler, simulator_include, *arguments):
    call = {"arguments": arguments, **{name: os.environ.get(name) for name in ("ASCEND_HOME_PATH", "PATH")}}
    with (Path(bisheng).resolve().parents[3] / "calls.jsonl").open("a") as file:
        file.write(json.dumps(call) + "\n")
    if ARCH not in arguments:
        return f"bisheng: error: {ARCH} is missing"

    command = [compiler, "-iquote.", f"-I{simulator_include}", "-fvisibility=hidden"]
    standin = (Path(os.environ.get("ASCEND_HOME_PATH", "")) / "include/standin_launch.h").exists()
    command += [f"-I{STANDIN_INCLUDE}", "-Wl,--no-as-needed", "-lascendcl"] if standin else [f"-I{RUNTIME.parent}"]
    with tempfile.TemporaryDirectory() as folder:
        for argument in arguments:
            if argument.endswith(".asc"):
                command.append(as_cpp(Path(argument), Path(folder), standin))
            elif argument != ARCH:
                command.append(argument)
        # Optimising would only slow the tests down.
        return subprocess.run([*command, "-O0"]).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
