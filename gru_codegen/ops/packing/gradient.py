"""The gradient of packing on an NPU.

torch_npu replaces the forward pass of `pack_padded_sequence`, but PyTorch's backward pass stays, and reads the
gradient in PyTorch's layout. That moves it to the wrong tokens without a word.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from torch import Tensor

from ...device import private
from ...errors import UnsupportedError

_SEEN = "gru_codegen_has_searched"
_MENDED = "gru_codegen_packed_this"
_PACKING = "PackPaddedSequenceBackward0"
# These run a graph of their own in the backward pass, and we cannot reach the packing in it.
_CLOSED = {
    "CheckpointFunctionBackward": "a reentrant checkpoint",
    "CompiledFunctionBackward": "a compiled function",
}


def mark_own(batch_sizes: Tensor) -> None:
    """For a sequence that `enable()` packed, whose gradient is right as it is."""
    setattr(batch_sizes, _MENDED, True)


def is_own(batch_sizes: Tensor) -> bool:
    return hasattr(batch_sizes, _MENDED)


def stop_search_at(tensor: Tensor) -> Tensor:
    node: Any = tensor.grad_fn  # torch's stubs take `metadata` for a method
    if node is not None:
        node.metadata[_SEEN] = True
    return tensor


def mend_packing_behind(data: Tensor, batch_sizes: Tensor) -> None:
    """Finds each packing that `data` came from, through any operators, and gives it the right backward pass."""
    if not data.requires_grad or is_own(batch_sizes):
        return
    found: set[Any] = set()
    waiting: list[Any] = [data.grad_fn]
    while waiting:
        node = waiting.pop()
        if node is None or node in found or _SEEN in node.metadata:
            continue
        found.add(node)
        if node.name() in _CLOSED:
            raise _out_of_reach(f"it comes out of {_CLOSED[node.name()]}")
        if node.name() != _PACKING:
            waiting += [earlier for earlier, _ in node.next_functions]
    running = private.running_node()
    if running and running.name() in _CLOSED and any(_is_input(leaf, data) for leaf in [data, *map(_leaf_of, found)]):
        raise _out_of_reach("it comes into a reentrant checkpoint")
    for node in found:
        node.metadata[_SEEN] = True
        if node.name() == _PACKING:
            node.register_hook(partial(_unpacked, *private.packed_input(node)))


def _leaf_of(node: Any) -> Tensor | None:
    return getattr(node, "variable", None)


def _is_input(leaf: Tensor | None, data: Tensor) -> bool:
    """Such a checkpoint runs its function again on detached copies of the packed tensors."""
    return leaf is not None and leaf.is_leaf and type(leaf) is Tensor and leaf.shape[:1] == data.shape[:1]


def _unpacked(
    shape: Sequence[int], batch_first: bool, _: Sequence[Tensor | None], given: Sequence[Tensor | None]
) -> tuple[Tensor] | None:
    """torch_npu only drops the steps past the longest sequence, and joins the first two axes."""
    gradient = given[0]
    if gradient is None or gradient.device.type != "npu":
        return None
    whole = gradient.new_zeros(shape)
    by_step = whole.transpose(0, 1) if batch_first else whole
    steps = gradient.reshape(-1, *by_step.shape[1:])
    by_step[: len(steps)] = steps
    return (whole,)


def _out_of_reach(why: str) -> UnsupportedError:
    return UnsupportedError(
        f"cannot give this PackedSequence its gradient: it keeps its padding, as torch_npu packs, and {why}, "
        "where PyTorch's backward pass of the packing would misread it. Pass padded input with lengths=, "
        "or call gru_codegen.enable() before packing"
    )
