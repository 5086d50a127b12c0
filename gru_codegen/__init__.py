"""Generates, builds and runs fused GRU kernels for Huawei Ascend A2/A3."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .config import GRUConfig, Recurrence, Tiling
from .errors import BuildError, ConfigError, LaunchError, SimulatorFault, TilingError
from .files.config_file import load_config, save_config

if TYPE_CHECKING:
    from .ops.cell import GRUCell, gru_cell
    from .ops.conversion import convert, revert
    from .ops.functional import gru, gru_with_gates
    from .ops.loading import load_gru
    from .ops.module import GRU
    from .ops.precompilation import precompile
    from .ops.switch import enable

__all__ = [
    "GRU",
    "BuildError",
    "ConfigError",
    "GRUCell",
    "GRUConfig",
    "LaunchError",
    "Recurrence",
    "SimulatorFault",
    "Tiling",
    "TilingError",
    "convert",
    "enable",
    "gru",
    "gru_cell",
    "gru_with_gates",
    "load_config",
    "load_gru",
    "precompile",
    "revert",
    "save_config",
]

_NEED_TORCH = {
    "GRU": "module",
    "GRUCell": "cell",
    "convert": "conversion",
    "enable": "switch",
    "gru": "functional",
    "gru_cell": "cell",
    "gru_with_gates": "functional",
    "load_gru": "loading",
    "precompile": "precompilation",
    "revert": "conversion",
}

if sys.modules.get("torch") is not None:
    # So that torch.ops.gru_codegen works, as loading a saved graph needs.
    import_module("gru_codegen.ops.operator.library")


def __getattr__(name: str) -> Any:
    """Import torch on first use: `emit` has no need of it, and `doctor` must work when it cannot be imported."""
    if name not in _NEED_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"gru_codegen.ops.{_NEED_TORCH[name]}"), name)
    return globals()[name]
