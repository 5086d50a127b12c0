"""A module from a file of trained weights."""

from pathlib import Path
from typing import Any

from ..config import Recurrence
from ..device.dtypes import TORCH_DTYPES
from ..weights import about, read_gru
from ..weights.trained import STORED_LENGTHS, STORED_STATE
from .cell import GRUCell
from .module import GRU


def load_gru(
    path: str | Path, name: str | None = None, *, batch_first: bool | None = None, recurrence: Recurrence | None = None
) -> GRU | GRUCell:
    """Read a GRU from a PyTorch checkpoint, safetensors, an ONNX model or a Keras file, on the CPU in its own dtype.

    `name` is one that `gru-codegen inspect` lists, and may be left out if the file holds one GRU. `batch_first=None`
    takes the layout from the file where it shows one. `recurrence` supplies what the file does not record.
    """
    for argument, value, kind in (
        ("name", name, str),
        ("batch_first", batch_first, bool),
        ("recurrence", recurrence, Recurrence),
    ):
        if value is not None and not isinstance(value, kind):
            raise TypeError(f"{argument} must be a {kind.__name__} or None, got {type(value).__name__}")
    trained = read_gru(Path(path), name)
    with about(Path(path)):
        config = trained.with_recurrence(recurrence).config
    # On the meta device, the first values use no memory and no random numbers.
    options: dict[str, Any] = {
        "bias": config.bias,
        "device": "meta",
        "dtype": TORCH_DTYPES[config.dtype],
        "recurrence": config.recurrence if config.recurrence.plain().given() else None,
    }
    module: GRU | GRUCell
    if trained.is_cell:
        module = GRUCell(config.input, config.hidden, **options)
        state = {key.removesuffix("_l0"): tensor for key, tensor in trained.state.items()}
    else:
        config = config if batch_first is None else config.replace(batch_first=batch_first)
        module = GRU(
            config.input,
            config.hidden,
            config.layers,
            batch_first=config.batch_first,
            bidirectional=config.directions == 2,
            config=config if config.direction == "reverse" else None,
            **options,
        )
        stored = {STORED_STATE: trained.stored_state, STORED_LENGTHS: trained.stored_lengths}
        state = trained.state | {key: tensor for key, tensor in stored.items() if tensor is not None}
    module.load_state_dict(state, assign=True)
    return module
