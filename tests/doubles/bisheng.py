"""The fake toolkit's compiler: bisheng.py BISHENG G++ SIMULATOR_INCLUDE [bisheng's arguments]."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ARCH = "--npu-arch=dav-2201"
LAUNCH = re.compile(r"(\w+)<<<\s*(\w+),\s*nullptr,\s*(\w+)\s*>>>\((.*?)\);", re.DOTALL)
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


def launch_flags(home):
    """How this toolkit gets a kernel's batch mode. CANN 8.5 has no keyword, and launches through a static library."""
    (info,) = home.glob("*/ascend_toolkit_install.info")
    if "\nversion=8." in info.read_text():
        return ["-DSTANDIN_CANN_8", "-DSTANDIN_WITHOUT_KEYWORD", STANDIN_INCLUDE / "static_runtime.cpp"]
    asked = any("\n__schedmode__(1)" in unit.read_text(encoding="utf-8") for unit in Path().glob("*.asc"))
    return [f"-DSTANDIN_SCHEDMODE={asked:d}"]


def main(bisheng, compiler, simulator_include, *arguments):
    home = Path(bisheng).resolve().parents[3]
    call = {"arguments": arguments, **{name: os.environ.get(name) for name in ("ASCEND_HOME_PATH", "PATH")}}
    with (home / "calls.jsonl").open("a") as file:
        file.write(json.dumps(call) + "\n")
    if ARCH not in arguments:
        return f"bisheng: error: {ARCH} is missing"

    command = [compiler, "-iquote.", f"-I{simulator_include}", f"-I{STANDIN_INCLUDE}", "-fvisibility=hidden"]
    if any("<<<" in Path(each).read_text(encoding="utf-8") for each in arguments if each.endswith(".asc")):
        command += launch_flags(home)
    with tempfile.TemporaryDirectory() as folder:
        for argument in arguments:
            if argument.endswith(".asc"):
                command.append(as_cpp(Path(argument), Path(folder)))
            elif argument != ARCH:
                command.append(argument)
        # Optimising would only slow the tests down.
        command += ["-O0", "-Wl,--no-as-needed", *home.glob("lib64/libascendcl.so")]
        return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
