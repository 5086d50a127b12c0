"""Opens a Keras file: a .keras archive, or HDF5 with a model or with weights alone."""

import io
import json
import struct
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import h5py

from ...errors import ConfigError
from ..entry import Contents
from ..limits import Budget
from .hdf5 import text
from .layer import entry_of
from .layouts import layers_by_class, layers_by_name

_WEIGHTS = "model.weights.h5"
# A member's checksum covers all of it, so to check it means to read all of it.
_LARGEST_CHECKED = 64 * 2**20
_LOCAL_HEADER = struct.Struct("<26xHH")  # the lengths of the name and of the extra field


@contextmanager
def opened(path: Path) -> Iterator[Contents]:
    with ExitStack() as stack:
        file: IO[bytes] | io.RawIOBase = stack.enter_context(path.open("rb"))
        model, version = None, None
        if file.read(2) == b"PK":
            model, version, file = _unpacked(stack.enter_context(zipfile.ZipFile(path)), file, Budget(path))
        root = stack.enter_context(h5py.File(file, "r"))
        if "model_config" in root.attrs:
            model = json.loads(text(root.attrs["model_config"]))
        version = version or text(root.attrs.get("keras_version", ""))
        if version.startswith(("0.", "1.")):
            raise ConfigError(f"Keras {version} wrote it, and only the files of Keras 2 and 3 are read")
        group = root["model_weights"] if isinstance(root.get("model_weights", getlink=True), h5py.HardLink) else root
        is_by_name = "layer_names" in group.attrs or "layer_names0" in group.attrs
        layers = layers_by_name(group, model) if is_by_name else layers_by_class(root, model)
        is_keras = is_by_name or model or "vars" in root
        why_none = "it holds no GRU" if is_keras else "it is an HDF5 file that Keras did not write"
        yield Contents([entry_of(each, version, path) for each in layers], why_none)


def _unpacked(archive: zipfile.ZipFile, file: Any, budget: Budget) -> tuple[Any, str, IO[bytes] | io.RawIOBase]:
    """The model's config, Keras's version and the HDF5 file."""

    def read(name: str) -> bytes:
        budget.spend(archive.getinfo(name).file_size, name)
        return archive.read(name)

    model, version = json.loads(read("config.json")), json.loads(read("metadata.json"))["keras_version"]
    weights = archive.getinfo(_WEIGHTS)
    if weights.file_size <= _LARGEST_CHECKED or weights.compress_type != zipfile.ZIP_STORED:
        return model, version, io.BytesIO(read(_WEIGHTS))
    file.seek(weights.header_offset)
    start = weights.header_offset + _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size)))
    return model, version, _Window(file, start, weights.file_size)


class _Window(io.RawIOBase):
    """A member that is not compressed, where it lies. zipfile's own reads up to each place that is sought."""

    def __init__(self, file: io.BufferedReader, start: int, size: int) -> None:
        self._file, self._start, self._size, self._at = file, start, size, 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._at, io.SEEK_END: self._size}[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + self._at)
        count = self._file.readinto(memoryview(buffer)[: max(self._size - self._at, 0)])
        self._at += count
        return count
