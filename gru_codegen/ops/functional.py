"""gru() and gru_with_gates(): the two vendor signatures."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from .dispatch import Options, run
from .interop.fx import one_fx_node
from .launch.call import Inputs, Names, Settings
from .launch.checks import check_dense, check_probability, given_token_inputs

if TYPE_CHECKING:
    from ..config import GRUConfig, Recurrence

Tensors = Tensor | Sequence[Tensor]
_GRU_NAMES = Names()
_GATES_NAMES = Names(weight_ih="wi", weight_hh="wh", bias_ih="bi", bias_hh="bh", h0="init_h")
_DIRECTIONS = {"UNIDIRECTIONAL": "forward", "REDIRECTIONAL": "reverse", "BIDIRECTIONAL": "bidirectional"}


@one_fx_node
def gru(
    x: Tensor,
    weight_ih: Tensors,
    weight_hh: Tensors,
    bias_ih: Tensors | None = None,
    bias_hh: Tensors | None = None,
    h0: Tensor | None = None,
    inputSize: int | None = None,
    hiddenSize: int | None = None,
    numLayers: int = 1,
    bias: bool = True,
    batchFirst: bool = False,
    dropout: float = 0.0,
    bidirectional: bool = False,
    *,
    training: bool = False,
    state_dtype: torch.dtype | None = None,
    config: GRUConfig | None = None,
    lengths: Tensor | None = None,
    reset: Tensor | None = None,
    attention: Tensor | None = None,
    recurrence: Recurrence | None = None,
) -> tuple[Tensor, Tensor]:
    """Run a GRU in one kernel launch and return `(y, hn)`. The first call builds the kernel.

    NPU tensors run on their device, and CPU tensors run the same kernel on the simulator.

    x is (T, B, I), or (B, T, I) if `batchFirst`. The lists hold one tensor per layer and direction, in PyTorch's
    order and layout. h0 and hn are (layers x directions, B, H). With `bias=False` the bias lists are not used.

    `dropout` acts between layers and only with `training=True`. The default matches cann-bench's reference,
    which runs in eval mode. `state_dtype=torch.float32` keeps h0 and hn in fp32 beside 16-bit data. `config`
    picks the precision, the reverse direction, the simulated SoC or a tiling, and must agree with the rest.
    `recurrence` picks another function than nn.GRU's. Left out, it is the config's.

    `lengths` (B; int32 or int64) cuts each row at its own end: y is zero past it, and hn is the last valid state.
    `reset` (bool, shaped like x less its last axis) replaces a row's state by zeros before each step where it is
    true. `attention` (shaped like `reset`) scales each step's change of state: h' = h + a (1 - z) (n - h).
    """
    _check_flags(bias=bias, batchFirst=batchFirst, bidirectional=bidirectional, training=training)
    inputs = Inputs(
        check_dense("x", x),
        _tensors("weight_ih", weight_ih),
        _tensors("weight_hh", weight_hh),
        _tensors("bias_ih", bias_ih) if bias and bias_ih is not None else [],
        _tensors("bias_hh", bias_hh) if bias and bias_hh is not None else [],
        h0=None if h0 is None else check_dense("h0", h0),
        **given_token_inputs(lengths=lengths, reset=reset, attention=attention),
    )
    if bias and not (inputs.bias_ih and inputs.bias_hh):
        missing = "bias_hh" if inputs.bias_ih else "bias_ih"
        raise ValueError(f"bias=True needs bias_ih and bias_hh, got no {missing}; pass both, or bias=False")
    sublayers = _count("numLayers", numLayers) * (2 if bidirectional else 1)
    if len(inputs.weight_ih) != sublayers:
        raise ValueError(
            f"weight_ih must have {sublayers} tensor(s) for numLayers={numLayers} and bidirectional={bidirectional}, "
            f"got {len(inputs.weight_ih)}"
        )
    if inputSize is not None and x.dim() > 0 and _count("inputSize", inputSize) != x.shape[-1]:
        raise ValueError(f"inputSize is {inputSize}, but x has {x.shape[-1]} features")
    if hiddenSize is not None and inputs.weight_hh:
        shape = tuple(inputs.weight_hh[0].shape)
        if shape[-1:] != (_count("hiddenSize", hiddenSize),):
            raise ValueError(f"hiddenSize is {hiddenSize}, but weight_hh[0] has the shape {shape}")
    probability = check_probability(dropout)
    settings = Settings(
        "bidirectional" if bidirectional else "forward", bool(batchFirst), probability if training else 0.0
    )
    y, hn = run(inputs, settings, _GRU_NAMES, Options(state_dtype, config, recurrence))[:2]
    return y, hn


@one_fx_node
def gru_with_gates(
    x: Tensor,
    wi: Tensors,
    wh: Tensors,
    bi: Tensors | None = None,
    bh: Tensors | None = None,
    batch_sizes: Tensor | None = None,
    init_h: Tensor | None = None,
    *,
    direction: str = "UNIDIRECTIONAL",
    is_training: bool = True,
    batch_first: bool = False,
    state_dtype: torch.dtype | None = None,
    config: GRUConfig | None = None,
) -> tuple[Tensor, Tensor, Tensor | None, Tensor | None, Tensor | None, Tensor | None]:
    """The vendor's `Gru` operator: returns `(y, output_h, r, z, n, n_h)`.

    With `batch_sizes`, x is a packed sequence's data, (sum(batch_sizes), I). `direction` is "UNIDIRECTIONAL",
    "REDIRECTIONAL" (reverse) or "BIDIRECTIONAL".

    Each gate is (T, B, H) even if `batch_first`, or (sum(batch_sizes), H) when packed. If `wi` is a list, each
    gains a leading axis of layers x directions. Gradients flow through y and output_h, not through the gates.
    With `is_training=False` the gates are None and are never written.
    """
    _check_flags(is_training=is_training, batch_first=batch_first)
    if not isinstance(direction, str) or direction.upper() not in _DIRECTIONS:
        raise ValueError(f"direction must be one of {', '.join(_DIRECTIONS)}, got {direction!r}")
    inputs = Inputs(
        check_dense("x", x),
        _tensors("wi", wi),
        _tensors("wh", wh),
        [] if bi is None else _tensors("bi", bi),
        [] if bh is None else _tensors("bh", bh),
        h0=None if init_h is None else check_dense("init_h", init_h),
        batch_sizes=None if batch_sizes is None else check_dense("batch_sizes", batch_sizes),
    )
    settings = Settings(_DIRECTIONS[direction.upper()], bool(batch_first), gates=bool(is_training))
    y, hn, *extras = run(inputs, settings, _GATES_NAMES, Options(state_dtype, config))
    if not is_training:
        return y, hn, None, None, None, None
    tokens = (x.shape[1], x.shape[0]) if batch_first and batch_sizes is None else tuple(x.shape[:-1])
    sublayers = () if isinstance(wi, Tensor) else (hn.shape[0],)
    r, z, n, n_h = (gate.view(*sublayers, *tokens, hn.shape[2]) for gate in extras[:4])
    return y, hn, r, z, n, n_h


def _tensors(name: str, value: object) -> list[Tensor]:
    if not isinstance(value, (list, tuple, torch.nn.ParameterList)):
        if not isinstance(value, Tensor):
            raise TypeError(f"{name} must be a list of tensors, got {type(value).__name__}")
        return [check_dense(name, value)]
    for index, item in enumerate(value):
        if not isinstance(item, Tensor) or item.is_nested:  # the operator's own checks see to the rest
            check_dense(f"{name}[{index}]", item)
    return list(value)


def _count(name: str, value: int) -> int:
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, (Integral, torch.SymInt))):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    if value < 1:
        raise ValueError(f"{name} must be at least 1, got {value}")
    return value


def _check_flags(**flags: object) -> None:
    for name, value in flags.items():
        if type(value) is not bool and not (isinstance(value, (Integral, np.bool_)) and value in (0, 1)):
            raise TypeError(f"{name} must be True or False, got {value!r}")
