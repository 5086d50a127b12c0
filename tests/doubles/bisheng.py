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
STANDIN_INCLUDE = Path(__file__).parents[1] / "standin/include"


def queued(launch):
    kernel, blocks, stream, arguments = launch.groups()
    return f"standin::Launch({stream}, {blocks}, {kernel}, {arguments.replace('Address(', 'standin::Address(')});"


def as_cpp(unit, folder):
    """A copy of an Ascend C unit that launches through the stand-in runtime, with its name and line numbers kept."""
    text, launches = LAUNCH.subn(queued, unit.read_text(encoding="utf-8"))
    include = '#include "standin_launch.h"\n' if launches else ""
    copy = folder / f"{unit.stem}.cpp"
    copy.write_text(f'{include}#line 1 "{unit}"\n{text}', encoding="utf-8")
    return str(copy)


def main(bisheng, compiler, simulator_include, *arguments):
    home = Path(bisheng).resolve().parents[3]
    call = {"arguments": arguments, **{name: os.environ.get(name) for name in ("ASCEND_HOME_PATH", "PATH")}}
    with (home / "calls.jsonl").open("a") as file:
        file.write(json.dumps(call) + "\n")
    if ARCH not in arguments:
        return f"bisheng: error: {ARCH} is missing"

    command = [compiler, "-iquote.", f"-I{simulator_include}", f"-I{STANDIN_INCLUDE}", "-fvisibility=hidden"]
    with tempfile.TemporaryDirectory() as folder:
        for argument in arguments:
            if argument.endswith(".asc"):
                command.append(as_cpp(Path(argument), Path(folder)))
            elif argument != ARCH:
                command.append(argument)
        # Optimising would only slow the tests down.
        return subprocess.run([*command, *home.glob("lib64/libascendcl.so"), "-O0"]).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
