"""Reads a file that torch.save wrote, with torch's weights-only loader. No code of the file's is run."""

import io
import pickle
import re
import sys
import threading
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from ...errors import ConfigError
from ..arrays import Stored
from ..entry import Contents
from ..limits import MAX_DEPTH, TOO_DEEP, Budget, summary
from .stand_ins import Scan, StandIn
from .state_dict import contents_of

# The format before torch 1.6 has a magic number, a version and facts of the machine ahead of the contents.
_PICKLES_OF_OLD_FORMAT = 4
_MOST_REPEATED_VALUES = 100_000
_WHOLE_MODULE = re.compile(r"(torch\.nn|gru_codegen)\..*\.GRU(Cell)?")
_ADVICE = "Save the weights alone, with torch.save(model.state_dict(), path)"
# torch has one list of safe names for all threads.
_SAFE_NAMES = threading.Lock()


class _Checksums:
    """torch.load does not look at them, nor tell which member of the archive a tensor came from."""

    def __init__(self, members: Iterable[zipfile.ZipInfo] = ()) -> None:
        self._known = {(each.file_size, each.CRC) for each in members}
        self._sound: set[int] = set()  # on a GPU, all of a GRU's weights share one storage

    def check(self, name: str, tensor: Tensor) -> None:
        storage = tensor.untyped_storage()
        if self._known and storage.data_ptr() not in self._sound:
            contents = torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage).numpy()
            if (len(contents), zlib.crc32(contents.data)) not in self._known:
                raise ConfigError(f"{name} is damaged: it does not match its checksum (Bad CRC-32)")
            self._sound.add(storage.data_ptr())


@contextmanager
def opened(path: Path) -> Iterator[Contents]:
    budget = Budget(path)
    scan = Scan(budget)
    with path.open("rb") as file:
        is_zipped = file.read(2) == b"PK"
        file.seek(0)
        for _ in range(0 if is_zipped else _PICKLES_OF_OLD_FORMAT):
            scan.read(file)
        pickled = file.tell()
    checksums, is_mapped = _Checksums(), False
    if is_zipped:
        pickled, checksums, is_mapped = _scan_archive(path, scan, budget)
    is_mapped &= path.suffix != ".safetensors"  # torch.load would go by that name
    search = _Search(pickled + _MOST_REPEATED_VALUES, checksums)
    search.visit(_loaded(path, scan, is_mapped=is_mapped), ())
    contents = contents_of(search.dicts, path)
    if whole := next(filter(_WHOLE_MODULE.fullmatch, scan.classes), None):
        why = (
            f"it holds the Python object {whole}, and only weights are read, because an object can run code. {_ADVICE}"
        )
        contents = replace(contents, why_none=why)
    yield contents


def _scan_archive(path: Path, scan: Scan, budget: Budget) -> tuple[int, _Checksums, bool]:
    """The pickle's size, the checksums, and whether the tensors can be used where they lie."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        packed = [each for each in members if each.compress_type != zipfile.ZIP_STORED]
        budget.spend(sum(each.file_size for each in packed), "unpacking it")
        main = next(each for each in members if each.filename.endswith("/data.pkl"))
        has_checksums = main.CRC != 0  # torch.save can be told to write none
        if not has_checksums:
            del main.CRC
        scan.read(io.BytesIO(archive.read(main)))
        order = next((archive.read(each) for each in members if has_checksums and "/byteorder" in each.filename), None)
    is_swapped = order not in (None, sys.byteorder.encode())
    return main.file_size, _Checksums(members if has_checksums and not is_swapped else ()), not packed


def _loaded(path: Path, scan: Scan, *, is_mapped: bool) -> object:
    with _SAFE_NAMES, warnings.catch_warnings(), path.open("rb") as file:
        warnings.simplefilter("ignore")  # they are about files that are then refused
        # Which of two classes with one name the loader takes is left to chance, so the program's own choice stays.
        taken = {
            each[1] if isinstance(each, tuple) else f"{each.__module__}.{each.__qualname__}"
            for each in torch.serialization.get_safe_globals()
        }
        try:
            with torch.serialization.safe_globals([each for each in scan.stand_ins() if each[1] not in taken]):
                return torch.load(path if is_mapped else file, map_location="cpu", weights_only=True, mmap=is_mapped)
        except pickle.UnpicklingError as error:
            found = re.search(r"GLOBAL (\S+)", str(error))
            last = str(error).partition("\n\nCheck the doc")[0].rpartition("\n")[2]
            reason = f"it holds the Python object {found[1]}" if found else f"{last:.200}"
            if "persistent_load of storage" in last:
                reason = "it holds a whole nn.Module, in the format before torch 1.6"
        except (TypeError, AttributeError, ValueError) as error:
            reason = f"one of its objects does not work without its code ({summary(error)})"
    raise ConfigError(f"torch's weights-only loader refuses it: {reason}. {_ADVICE}")


class _Search:
    """Collects each dict that holds tensors, under the keys that lead to it."""

    def __init__(self, most_values: int, checksums: _Checksums) -> None:
        self.dicts: dict[str, dict[str, Stored]] = defaultdict(dict)
        self._values_left, self._checksums = most_values, checksums
        self._entered: set[int] = set()
        self._found = 0

    def visit(self, value: object, keys: tuple[str, ...], depth: int = 0, *, in_object: bool = False) -> None:
        if id(value) in self._entered or (in_object and depth > MAX_DEPTH):
            return
        if depth > MAX_DEPTH:
            raise ConfigError(TOO_DEEP)
        self._entered.add(id(value))
        found_before = self._found
        if isinstance(value, StandIn):
            is_module = isinstance(value.state, dict) and "_parameters" in value.state
            self.visit(None if is_module else value.state or value.arguments, keys, depth + 1, in_object=True)
        elif isinstance(value, Mapping | list | tuple):
            self._values_left -= len(value)
            if self._values_left < 0:
                raise ConfigError(
                    f"it repeats its own values more than {_MOST_REPEATED_VALUES:,} times, which is the limit"
                )
            for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
                name = str(key) if isinstance(key, str | int | float) else type(key).__name__
                if isinstance(key, str) and isinstance(item, Tensor | StandIn):
                    self.dicts[".".join(keys)][name] = self._stored(item)
                    self._found += 1
                if isinstance(item, dict | list | tuple | StandIn):
                    self.visit(item, (*keys, name), depth + 1, in_object=in_object)
        # One state dict may lie under two keys. Nothing else is worth a second visit.
        if self._found > found_before and not in_object and not isinstance(value, StandIn):
            self._entered.remove(id(value))

    def _stored(self, value: Tensor | StandIn) -> Stored:
        shape = tuple(value.shape) if isinstance(value, Tensor) and not value.is_nested else ()
        return Stored(shape, partial(_checked, value, self._checksums))


def _checked(value: Tensor | StandIn, checksums: _Checksums, name: str, budget: Budget) -> Tensor:
    if not isinstance(value, Tensor) or type(value) not in (Tensor, nn.Parameter):
        raise ConfigError(f"{name} is made by {type(value).__name__}, and is not a plain tensor")
    if value.is_meta or value.is_nested or value.layout != torch.strided:
        raise ConfigError(f"{name} is not a dense tensor with values")
    budget.spend(value.nbytes, name)
    checksums.check(name, value)
    return value.detach()
