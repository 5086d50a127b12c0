"""A step that a user wrote in plain torch, to judge an edited kernel against."""

import runpy
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import ConfigError
from ..spec.variant import Variant

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class OwnStep:
    path: Path
    name: str
    function: Callable[..., Any]

    def __call__(self, x: "Tensor", h: "Tensor", *parameters: "Tensor") -> "Tensor":
        """It gets copies, so that it may work in place."""
        arguments = [each.clone() for each in (x, h, *parameters)]
        try:
            moved = self.function(*arguments, *[None] * (6 - len(arguments)))
        except Exception as error:
            raise _failure(f"{self.name}(x, h, weight_ih, weight_hh, bias_ih, bias_hh)", self.path, error) from error
        if not isinstance(moved, type(h)) or (moved.shape, moved.dtype) != (h.shape, h.dtype):
            found = f"{tuple(moved.shape)} in {moved.dtype}" if isinstance(moved, type(h)) else type(moved).__name__
            raise ConfigError(
                f"--reference: {self.name} must return the next state, {tuple(h.shape)} in {h.dtype}, got {found}"
            )
        return moved


def load_step(text: str, variant: Variant) -> OwnStep:
    """`text` is FILE.py:FUNCTION. The file is run, and may import what lies beside it."""
    file, _, name = text.rpartition(":")
    if not file or not name.isidentifier():
        raise ConfigError(f"--reference must be FILE.py:FUNCTION, got {text!r}")
    if variant.features.backward:
        raise ConfigError(
            "--reference cannot judge a backward kernel, whose tape it cannot make. "
            "Compare the gradients of GRU(..., sources=[forward, backward]) with those of your function"
        )
    if variant.features.attention and variant.config.recurrence.attention_scales == "old":
        raise ConfigError("--reference gives only the next state, and attention_scales=old needs the gates too")
    path = Path(file).expanduser()
    if not path.is_file():
        raise ConfigError(f"--reference: there is no file {path}")
    sys.path.append(str(path.resolve().parent))
    try:
        function = runpy.run_path(str(path)).get(name)
    except Exception as error:
        raise _failure(str(path), path, error) from error
    if not callable(function):
        raise ConfigError(f"--reference: {path} has no function {name}")
    return OwnStep(path, name, function)


def _failure(what: str, path: Path, error: Exception) -> ConfigError:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    where = f" at line {lines[-1]}" if lines else ""
    return ConfigError(f"--reference: {what} raised {type(error).__name__}{where}: {error}")
