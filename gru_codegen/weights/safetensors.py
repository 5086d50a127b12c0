"""Reads a safetensors file, which holds PyTorch's state dict or Flax's parameters."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from safetensors import safe_open

from .arrays import Stored
from .entry import Contents
from .flax import flax_cells
from .pytorch.state_dict import contents_of


@contextmanager
def opened(path: Path) -> Iterator[Contents]:
    with safe_open(path, framework="pt") as file:

        def stored(key: str) -> Stored:
            # It needs no budget: the library has checked that each tensor has bytes of its own in the file.
            return Stored(tuple(file.get_slice(key).get_shape()), lambda *_: file.get_tensor(key))

        keys = file.keys()
        tensors = {key: stored(key) for key in keys}
        contents = contents_of({"": tensors}, path)
        yield replace(contents, entries=[*contents.entries, *flax_cells(tensors, path)])
