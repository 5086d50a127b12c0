"""What to build, and for which target."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal, get_args

Target = Literal["sim", "npu"]
"""Where a kernel runs."""
Platform = Literal["sim", "npu", "host"]
"""What a library is built for: a target, or the CPU beside either."""


def check_target(target: str) -> None:
    if target not in get_args(Target):
        raise ValueError(f"unknown target {target!r}: expected one of {', '.join(get_args(Target))}")


def check_platform(platform: str) -> None:
    if platform != "host":
        check_target(platform)


@dataclass(frozen=True)
class Dependencies:
    """Installed software that a library is built against. The cache knows it by `versions`, and not by its files."""

    versions: tuple[str, ...]
    include_dirs: tuple[Path, ...]
    library_dir: Path
    libraries: tuple[str, ...]


@dataclass(frozen=True)
class BuildRequest:
    """One shared library.

    `files` maps relative names to text, and `units` names those of them that the compiler is given.
    Everything under `include_dirs` counts as a source. `purpose` and `recipe` serve only the error of a cache
    miss: what sets this library apart from others of its name, and the command that would build it.
    `explain` is given the compiler's errors, and says what they mean if it knows.
    """

    name: str
    files: Mapping[str, str]
    units: tuple[str, ...]
    soc: str | None = None
    include_dirs: tuple[Path, ...] = ()
    flags: tuple[str, ...] = ()
    purpose: str = ""
    recipe: str = "python -m gru_codegen build"
    explain: Callable[[str], str] | None = None
    dependencies: Dependencies | None = None

    def __post_init__(self) -> None:
        if not self.name:
            raise ValueError("a build request needs a name")
        if not self.units:
            raise ValueError(f"{self.name} has no unit to compile")
        for file in self.files:
            path = PurePosixPath(file)
            if not path.parts or path.is_absolute() or ".." in path.parts:
                raise ValueError(f"file name {file!r} of {self.name} must stay inside the build folder")
        for unit in self.units:
            if unit not in self.files:
                raise ValueError(f"unit {unit!r} of {self.name} is not among its files: {', '.join(self.files)}")
            if unit.startswith(("-", "@")):
                raise ValueError(f"unit {unit!r} of {self.name} would be read as a compiler option")
