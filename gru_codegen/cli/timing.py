"""What `profile` and `tune` share."""

import sys
from importlib.util import find_spec
from pathlib import Path

from ..errors import ConfigError

_MAX_TOKENS = 2**26


def check_run_size(steps: int, batch: int) -> None:
    if steps * batch > _MAX_TOKENS:
        raise ConfigError(f"--seq x --batch is {steps * batch:,}, and the limit for timing is {_MAX_TOKENS:,}")


def check_folder_of(path: Path) -> None:
    """Before a long run, whose result would have nowhere to go."""
    if not path.parent.is_dir():
        raise ConfigError(f"cannot write {path}: there is no folder {path.parent}")


def npu_present() -> bool:
    """Imports torch only where torch_npu is installed."""
    if "torch_npu" not in sys.modules and find_spec("torch_npu") is None:
        return False
    try:
        from ..device import npu
    except RuntimeError:  # how torch's import ends when torch_npu finds no CANN
        return False
    return npu.available()
