"""What the exports into a folder have written there, so that the next one knows what it may replace."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter

from ..errors import ConfigError
from ..files.folder import read_sources

RECORD = ".gru-export.json"


class Record(BaseModel):
    """Fingerprints by file name. A name has two if an export may have stopped before it replaced that file."""

    model_config = ConfigDict(extra="forbid")

    format: Literal[2] = 2
    generated: dict[str, list[str]] = {}
    copied: dict[str, list[str]] = {}
    """With text from a user's edited sources, of which this may be the last copy."""


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    if not os.path.lexists(path):
        return Record()
    if not path.is_symlink():
        with suppress(OSError, ValueError, RecursionError):
            values = json.loads(path.read_bytes())
            if isinstance(values, dict) and "format" in values:
                return Record.model_validate(values)
            return _migrated(TypeAdapter(dict[str, str]).validate_python(values), folder)
    raise ConfigError(f"{path} is not the record of an export. Remove it, or choose another --out")


def _migrated(written: dict[str, str], folder: Path) -> Record:
    """The first format did not say which files came from edited sources."""
    try:
        edited = read_sources(folder / "kernel").edited
        copied = {f"kernel/{name}" for name in edited}
        copied |= {name for name in written if name.endswith("_api.h") and "gru_api.h" in edited}
    except (ConfigError, OSError):
        copied = {name for name in written if name.startswith("kernel/")}
    if "op_kernel/kernel_2.h" not in written:  # only an operator made of a folder has a single kernel
        copied |= {"op_kernel/kernel_1.h", "op_kernel/fused_gru_tiling.h", "op_host/kernels.cpp"}
    return Record(
        generated={name: [each] for name, each in written.items() if name not in copied},
        copied={name: [each] for name, each in written.items() if name in copied},
    )
