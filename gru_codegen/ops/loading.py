"""A GRU module from a file of trained weights."""

from pathlib import Path

from ..device.dtypes import TORCH_DTYPES
from ..weights import read_gru
from ..weights.trained import constructor_arguments
from .module import GRU


def load_gru(path: str | Path, name: str | None = None) -> GRU:
    """Read a GRU from a state dict, a .safetensors file or a node of an .onnx model, on the CPU and in its own dtype.

    `name` is the module's prefix or the node's name, and may be left out if the file holds one GRU.
    """
    if not isinstance(name, str | None):
        raise TypeError(f"name must be a str or None, got {type(name).__name__}")
    trained = read_gru(Path(path), name)
    config, dtype = trained.config, TORCH_DTYPES[trained.config.dtype]
    # On the meta device, the first values use no memory and no random numbers.
    module = GRU(
        **constructor_arguments(config),
        device="meta",
        dtype=dtype,
        config=config if config.direction == "reverse" else None,
    )
    module.to_empty(device="cpu").load_state_dict(trained.state)
    return module
