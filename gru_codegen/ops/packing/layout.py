"""The two layouts of a PackedSequence's data.

PyTorch's has a row for each token: step 0's, then step 1's, and so on. torch_npu's has steps x batch rows, padding
included. Its LSTM and its `pad_packed_sequence` need that, so our result has the layout that our input had.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ...device.npu import sent
from .gradient import mend_packing_behind, stop_search_at


def keeps_padding(data: Tensor, batch_sizes: Tensor) -> bool:
    """False for sequences of one length, whose two layouts are the same, and for whatever the checks will refuse."""
    if data.device.type != "npu" or data.dim() == 0 or torch.compiler.is_compiling() or not is_readable(batch_sizes):
        return False
    counts = batch_sizes.tolist()
    return len(data) == len(counts) * counts[0] != sum(counts) and counts == sorted(counts, reverse=True)


def is_readable(batch_sizes: Tensor) -> bool:
    is_plain = type(batch_sizes) is Tensor and batch_sizes.is_cpu
    return is_plain and batch_sizes.dtype == torch.int64 and batch_sizes.dim() == 1 and len(batch_sizes) > 0


def holds_token(batch_sizes: Tensor) -> Tensor:
    """(steps, batch), on the CPU."""
    return torch.arange(int(batch_sizes[0]), device="cpu") < batch_sizes[:, None]


def without_padding(data: Tensor, batch_sizes: Tensor, layer: Callable[[Tensor], Sequence[Tensor]]) -> list[Tensor]:
    """y, hn and any gates of `layer`, which takes PyTorch's layout. The padding of y and of the gates is zero."""
    mend_packing_behind(data, batch_sizes)
    rows = sent(holds_token(batch_sizes).flatten().nonzero().flatten(), data.device)
    y, hn, *gates = layer(data.index_select(0, rows))

    def padded(tokens: Tensor) -> Tensor:
        return tokens.new_zeros(*tokens.shape[:-2], len(data), tokens.shape[-1]).index_copy_(-2, rows, tokens)

    return [stop_search_at(padded(y)), hn, *map(padded, gates)]
