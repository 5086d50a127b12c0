"""The cache on disk: where entries lie, and how they are checked, published, listed and removed."""

import hashlib
import json
import os
import re
import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import BuildError
from .home import default_cache_dir
from .key import DIGITS
from .request import BuildRequest, Platform
from .toolchain import Toolchain

LIBRARY = "library.so"
_RECORD = "entry.json"
_KEY = f"[0-9a-f]{{{DIGITS}}}"
# The user may point the cache at a folder that holds other things, so only these names are ours.
_OUR_NAME = re.compile(
    rf"\w+\.((sim|npu|host)\.{_KEY}\.{_KEY}|note\.{_KEY})(\.lock|\.private-[0-9a-f]{{32}})?",
    re.ASCII,
)


@dataclass(frozen=True)
class CacheEntry:
    """A built library. `path` is its folder, `size` that folder's bytes, and `created` a Unix time."""

    name: str
    target: Platform
    soc: str | None
    compiler_version: str
    cann_version: str | None
    created: float
    size: int
    path: Path

    @property
    def library(self) -> Path:
        return self.path / LIBRARY


def cache_dir() -> Path:
    """The cache's folder. Only a build or a note creates it."""
    named = os.environ.get("GRU_CODEGEN_CACHE_DIR")
    return Path(named).expanduser().absolute() if named else default_cache_dir()


def list_entries() -> list[CacheEntry]:
    """The entries that are whole, by name."""
    return entries_starting("")


def clear() -> int:
    """Remove our entries, notes, locks, and what failed or killed builds left. Returns the number of entries."""
    entries = 0
    for path in _our_paths(""):
        try:
            if path.is_dir():
                shutil.rmtree(path)
                entries += not _is_scratch(path)
            elif path.suffix == ".lock" or ".note." in path.name:
                path.unlink()
        except FileNotFoundError:
            continue  # another process got there first
        except OSError as error:
            raise BuildError(f"cannot remove {path} from the cache: {error.strerror}") from error
    return entries


def entry_prefix(request: BuildRequest, target: Platform, source_key: str) -> str:
    """An entry's folder name, up to the toolchain's half of the key."""
    return f"{_label(request.name)}.{target}.{source_key}."


def note_path(name: str, key: str) -> Path:
    return cache_dir() / f"{_label(name)}.note.{key}"


def entries_starting(prefix: str) -> list[CacheEntry]:
    return [entry for path in _our_paths(prefix) if not _is_scratch(path) and (entry := read_entry(path))]


def read_entry(folder: Path) -> CacheEntry | None:
    """The entry in `folder`, or None if it is missing or damaged: loading a cut library kills the process."""
    try:
        record = json.loads((folder / _RECORD).read_bytes())
        if record["sha256"] != _checksum(folder):
            return None
        return CacheEntry(
            name=record["name"],
            target=record["target"],
            soc=record["soc"],
            compiler_version=record["compiler_version"],
            cann_version=record["cann_version"],
            created=(folder / _RECORD).stat().st_mtime,
            size=sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()),
            path=folder,
        )
    except (OSError, ValueError, KeyError, TypeError):
        return None


def lock_path(entry: Path) -> Path:
    return entry.with_name(f"{entry.name}.lock")


def private_path(entry: Path) -> Path:
    """A new name beside `entry`, and so on its file system, that no other process will use."""
    return entry.with_name(f"{entry.name}.private-{uuid.uuid4().hex}")


def write_record(folder: Path, request: BuildRequest, target: Platform, toolchain: Toolchain) -> None:
    record = {
        "name": request.name,
        "target": target,
        "soc": request.soc,
        "compiler_version": toolchain.version,
        "cann_version": toolchain.cann and toolchain.cann.version,
        "sha256": _checksum(folder),
    }
    (folder / _RECORD).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def publish(private: Path, entry: Path) -> Path:
    """Make a finished build the entry, and return the folder to load from."""
    if entry.exists() and not read_entry(entry):
        # Moved aside whole, so that removing it cannot eat into a rival's fresh entry.
        with suppress(OSError):
            shutil.rmtree(entry.rename(private_path(entry)))
    try:
        private.rename(entry)
    except OSError:
        if not read_entry(entry):
            return private
        shutil.rmtree(private, ignore_errors=True)
    return entry


def _label(name: str) -> str:
    return re.sub(r"\W", "_", name, flags=re.ASCII)[:100]


def _checksum(folder: Path) -> str:
    return hashlib.sha256((folder / LIBRARY).read_bytes()).hexdigest()


def _our_paths(prefix: str) -> list[Path]:
    paths = sorted(cache_dir().glob(f"{prefix}*"))
    return [path for path in paths if _OUR_NAME.fullmatch(path.name) and not path.is_symlink()]


def _is_scratch(path: Path) -> bool:
    return path.suffix == ".lock" or path.suffix.startswith(".private-")
