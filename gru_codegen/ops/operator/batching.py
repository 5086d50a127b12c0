"""The operators under vmap. A rule gets a call's records, and the same records with each tensor's mapped axis."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ...device import private
from ...device.private import tree_leaves, tree_map
from ..launch.call import Names, Pass, Settings, converted
from ..launch.checks import check_call


def forward(run: Pass, count: int, records: Sequence[Any], axes: Sequence[Any]) -> list[Tensor]:
    """One launch, with the mapped axis folded into the batch, if the slices differ only in what has a batch axis."""
    inputs, settings = records
    batch_axes = _batch_axes(settings)
    mapped = {name: axis for name, axis in axes[0]._asdict().items() if any(map(_is_axis, tree_leaves(axis)))}
    # These have an axis of tokens, into which nothing can be folded.
    by_token = settings.tape or settings.gates or inputs.batch_sizes is not None or inputs.dropout_mask is not None
    if by_token or not mapped.keys() <= batch_axes.keys():
        return one_by_one(run, count, records, axes)

    # A mistake is reported in the shapes that the caller sees.
    one = converted(inputs, lambda name, tensor: _like_a_slice(tensor, mapped[name]) if name in mapped else tensor)
    _, sizes = check_call(one, settings, Names())

    def folded(name: str, tensor: Tensor) -> Tensor:
        if name not in batch_axes:
            return tensor
        leading = tensor.movedim(mapped[name], 0) if name in mapped else tensor.expand(count, *tensor.shape)
        return leading.movedim(0, batch_axes[name]).flatten(batch_axes[name], batch_axes[name] + 1)

    results = zip(run(converted(inputs, folded), settings), (batch_axes["x"], batch_axes["h0"]), strict=True)
    return [torch.unflatten(result, axis, (count, sizes.batch)).movedim(axis, 0) for result, axis in results]


def one_by_one(run: Pass, count: int, records: Sequence[Any], axes: Sequence[Any]) -> list[Tensor]:
    """A launch for each slice, as each has weights, or gradients of weights, of its own."""

    def run_on(take: Callable[[Tensor, int], Tensor]) -> list[Tensor]:
        return run(
            *tree_map(lambda value, axis: take(value, axis) if _is_mapped(value, axis) else value, records, axes)
        )

    if count == 0:  # a slice of zeros gives the results their shapes
        return [result[None][:0] for result in run_on(lambda value, axis: value.sum(axis, dtype=value.dtype))]
    slices = (run_on(partial(torch.select, index=index)) for index in range(count))
    return [torch.stack(results) for results in zip(*slices, strict=True)]


def batched_gradients(run: Pass, *records: Any) -> list[Tensor]:
    """For `is_grads_batched` and `jacobian(vectorize=True)`, which use an older vmap that takes no rules."""
    level = private.enter_old_vmap() - 1
    private.leave_old_vmap()

    def is_batched(value: Any) -> bool:
        return isinstance(value, Tensor) and private.is_old_batched(value)

    plain = tree_map(
        lambda value: private.remove_batch_axis(value, level, 1, 0) if is_batched(value) else value, records
    )
    axes = tree_map(lambda value: 0 if is_batched(value) else None, records)
    count = max(len(value) for value, axis in zip(tree_leaves(plain), tree_leaves(axes), strict=True) if axis == 0)
    return [private.add_batch_axis(result, 0, level) for result in one_by_one(run, count, plain, axes)]


def _batch_axes(settings: Settings) -> dict[str, int]:
    like_x = 0 if settings.batch_first else 1
    return {"x": like_x, "h0": 1, "lengths": 0, "reset": like_x, "attention": like_x}


def _is_axis(axis: object) -> bool:
    return axis is not None


def _is_mapped(value: object, axis: object) -> bool:
    return isinstance(value, Tensor) and axis is not None


def _like_a_slice(tensor: Tensor, axis: int) -> Tensor:
    return tensor.new_empty(()).expand(tensor.movedim(axis, 0).shape[1:])
