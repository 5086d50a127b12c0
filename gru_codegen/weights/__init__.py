"""Reads trained GRUs from PyTorch's checkpoints, safetensors files, ONNX models and Keras's files."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from ..errors import ConfigError
from .entry import Contents, Entry
from .formats import Format, format_of
from .limits import parsing
from .trained import TrainedGru

__all__ = ["Entry", "TrainedGru", "about", "each_gru", "read_gru"]

# The module whose `opened(path)` gives a file's Contents, and the package that does the parsing.
_READERS = {
    Format.CHECKPOINT: ("pytorch.checkpoint", "torch"),
    Format.SAFETENSORS: ("safetensors", "safetensors"),
    Format.ONNX: ("onnx.model", "onnx"),
    Format.KERAS: ("keras.file", "h5py"),
}


def read_gru(path: Path, name: str | None = None) -> TrainedGru:
    """`name` may be left out if the file holds one GRU."""
    with _opened(path) as (kind, contents):
        entry = contents.chosen(name)
        try:
            with parsing(kind.value):
                return entry.read()
        except ConfigError as error:
            place = "node " if kind is Format.ONNX and len(entry.nodes) < 2 else ""
            raise ConfigError(f"in {place}{entry.name!r}, {error}" if entry.name else str(error)) from None


def each_gru(path: Path) -> Iterator[tuple[Entry, TrainedGru | ConfigError]]:
    """Every GRU of the file, one at a time, or why it cannot be read."""
    with _opened(path) as (kind, contents):
        if not contents.entries:
            raise ConfigError(contents.why_none)
        for entry in contents.entries:
            try:
                with parsing(kind.value):
                    found: TrainedGru | ConfigError = entry.read()
            except ConfigError as error:
                found = error
            yield entry, found


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Puts the file's name in front of a refusal."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Format, Contents]]:
    try:
        with about(path):
            kind = format_of(path)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    with about(path):
        reader = _reader(kind, path)
        with parsing(kind.value), reader as contents:
            yield kind, contents


def _reader(kind: Format, path: Path) -> AbstractContextManager[Contents]:
    module, package = _READERS[kind]
    if find_spec(package) is None:
        raise ConfigError(f"reading it needs the package {package}, which the extra gru-codegen[{package}] installs")
    reader: AbstractContextManager[Contents] = import_module(f"{__name__}.{module}").opened(path)
    return reader
