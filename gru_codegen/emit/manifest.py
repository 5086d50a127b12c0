"""A variant's sources in memory, with all that is needed to build and call them."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ..chip.arch import Memory
from ..spec.config import PlainConfig, PlainTiling
from ..spec.variant import Argument, Features, Variant

MANIFEST_FILE = "manifest.json"
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include "(.+?)".*\n?', re.MULTILINE)


@dataclass(frozen=True)
class Region:
    """Where a buffer lies, in bytes, so that the simulator can name it in a fault."""

    name: str
    memory: Memory
    offset: int
    size: int


@dataclass(frozen=True)
class WorkspaceSizes:
    """Bytes of global memory that a launch needs, by what they grow with. A short call may need less."""

    per_block: int
    per_team: int
    per_token: int


@dataclass(frozen=True)
class Manifest:
    abi: int
    name: str
    config: PlainConfig
    features: Features
    planned_batch: int
    tiling: PlainTiling
    """What the planner chose. As a config's tiling, it gives the same team and recurrent tiles again."""
    reason: str
    least_cores: int
    """The fewest cube cores that a launch needs."""
    workspace: WorkspaceSizes
    buffers: tuple[Region, ...]
    arguments: tuple[Argument, ...]
    """As these sources take them. An older folder's may differ from what its variant has today."""
    units: tuple[str, ...]
    """The files to compile. They include the others."""
    files: Mapping[str, str]
    """Each source file with its fingerprint as emitted, which tells an edited file from an old one."""
    tape_format: int
    """A backward kernel reads only the tape of a forward kernel with the same format."""

    @property
    def variant(self) -> Variant:
        return Variant(self.config, self.features)


@dataclass(frozen=True)
class Sources:
    manifest: Manifest
    files: Mapping[str, str]
    edited_manifest: str | None = None
    """The text of a folder's manifest, if a user has changed it."""

    @property
    def edited(self) -> list[str]:
        """The files that a user has changed or added."""
        emitted = self.manifest.files
        changed = [name for name, text in self.files.items() if fingerprint(text.encode()) != emitted.get(name)]
        return [*changed, MANIFEST_FILE] if self.edited_manifest else changed

    def expanded(self, text: str, outer: tuple[str, ...] = ()) -> str:
        """`text` with each of these files that it includes in place of the #include. `outer` are open already."""

        def included(line: re.Match[str]) -> str:
            if line[1] not in self.files:
                return line[0]
            return "" if line[1] in outer else self.expanded(self.files[line[1]], (*outer, line[1])) + "\n"

        return _INCLUDE.sub(included, text)


def arguments_of(variant: Variant, sources: Sources | None) -> tuple[Argument, ...]:
    """The tensors of the kernel that will run: a folder's own, if there is one."""
    return sources.manifest.arguments if sources else variant.arguments()


def fingerprint(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
