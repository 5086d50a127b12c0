"""Finds the CANN toolkit and reads its version."""

import os
import platform
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import BuildError

OLDEST_VERSION = (8, 5)
_FIRST_WITH_SCHEDMODE = (9, 0)
DEFAULT_HOMES = (
    "~/Ascend/cann",
    "/usr/local/Ascend/cann",
    "~/Ascend/ascend-toolkit/latest",
    "/usr/local/Ascend/ascend-toolkit/latest",
)
_REMEDY = "Install the CANN toolkit, 8.5 or later, and run `source <toolkit>/set_env.sh` to set ASCEND_HOME_PATH."


@dataclass(frozen=True)
class Cann:
    """An installed toolkit. `found_by` tells a user why this one was chosen."""

    home: Path
    version: str
    found_by: str


def find_cann() -> Cann:
    """The toolkit that ASCEND_HOME_PATH names, else the one of the bisheng on PATH, else a default one."""
    if named := os.environ.get("ASCEND_HOME_PATH"):
        # No second choice: another toolkit would not match the runtime that the user has set up.
        return _read(Path(named).expanduser().absolute(), "ASCEND_HOME_PATH")
    if compiler := shutil.which("bisheng"):
        for home in Path(compiler).resolve().parents:
            if os.access(_install_info(home), os.F_OK):
                return _read(home, "PATH")
    for default in DEFAULT_HOMES:
        home = Path(os.path.expanduser(default))  # noqa: PTH111 - Path's own raises for a user with no home
        if os.access(home, os.F_OK):
            return _read(home, "the default location")
    raise BuildError(
        "no CANN toolkit found: ASCEND_HOME_PATH is not set, PATH has no toolkit's bisheng, "
        f"and none of {', '.join(DEFAULT_HOMES)} exists. {_REMEDY}"
    )


def find_bisheng(cann: Cann) -> Path:
    """The toolkit's own compiler, if it is recent enough for `<<<>>>` and static tensors."""
    if _series(cann.version) < OLDEST_VERSION:
        raise BuildError(f"CANN {cann.version} in {cann.home} (from {cann.found_by}) is too old. {_REMEDY}")
    places = [_arch_folder(cann.home) / "ccec_compiler/bin/bisheng", cann.home / "bin/bisheng"]
    for compiler in places:
        if os.access(compiler, os.X_OK):
            return compiler
    raise BuildError(
        f"CANN {cann.version} in {cann.home} (from {cann.found_by}) has no compiler: "
        f"neither {places[0]} nor {places[1]} can be run. {_REMEDY}"
    )


def missing_features(version: str | None, sources: Iterable[str]) -> list[str]:
    """What the sources ask for and this CANN's runtime ignores, whether or not its compiler objects.

    That is batch mode, in an emitted folder whose launcher does not pass it with each launch.
    """
    text = "".join(sources)
    by_keyword_alone = "__schedmode__(1)" in text and "rtKernelLaunchWithFlagV2" not in text
    if version and _series(version) < _FIRST_WITH_SCHEDMODE and by_keyword_alone:
        return [
            f"these sources get no batch mode from CANN {version}, so they can deadlock beside an operator on another "
            "stream. Emit them again: the new gru_launch.asc asks for it"
        ]
    return []


def _series(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def _arch_folder(home: Path) -> Path:
    return home / f"{platform.machine()}-linux"


def _install_info(home: Path) -> Path:
    return _arch_folder(home) / "ascend_toolkit_install.info"


def _read(home: Path, found_by: str) -> Cann:
    info = _install_info(home)
    try:
        text = info.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise BuildError(
            f"{home} (from {found_by}) is not a CANN toolkit: cannot read {info}: {error.strerror}. {_REMEDY}"
        ) from error
    version = re.search(r"^version=(\d+\.\d+\S*)", text, re.MULTILINE)
    if version is None:
        raise BuildError(f"{info} (from {found_by}) has no line such as version=9.0.0. {_REMEDY}")
    return Cann(home, version[1], found_by)
