"""Generates, builds and runs fused GRU kernels for Huawei Ascend A2/A3."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gru_codegen.config import GRUConfig, Tiling
from gru_codegen.config_file import load_config, save_config
from gru_codegen.errors import BuildError, ConfigError, LaunchError, SimulatorFault, TilingError

if TYPE_CHECKING:
    from gru_codegen.ops.functional import gru, gru_with_gates
    from gru_codegen.ops.module import GRU, convert

__all__ = [
    "GRU",
    "BuildError",
    "ConfigError",
    "GRUConfig",
    "LaunchError",
    "SimulatorFault",
    "Tiling",
    "TilingError",
    "convert",
    "gru",
    "gru_with_gates",
    "load_config",
    "save_config",
]

_NEED_TORCH = {"gru": "functional", "gru_with_gates": "functional", "GRU": "module", "convert": "module"}

if sys.modules.get("torch") is not None:
    import_module("gru_codegen.ops.library")  # so that torch.ops.gru_codegen works, as loading a saved graph needs


def __getattr__(name: str) -> Any:
    """Import torch on first use: `emit` has no need of it, and `doctor` must work when it cannot be imported."""
    if name not in _NEED_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"gru_codegen.ops.{_NEED_TORCH[name]}"), name)
    return globals()[name]
