"""Places buffers in the on-chip memories, or says which one does not fit."""

from collections import Counter
from collections.abc import Iterable

from ..chip.arch import ARCH
from ..errors import TilingError
from .layout import Buffer, round_up

# A fractal, and also one turn through UB's 16 bank groups.
_ALIGNMENT = 512


def place(buffers: Iterable[Buffer]) -> tuple[Buffer, ...]:
    """Give each buffer an offset, in order."""
    used: Counter[str] = Counter()
    placed = []
    for buffer in buffers:
        shift = buffer.right_operand * _ALIGNMENT // 2
        offset = round_up(max(used[buffer.memory], buffer.least_offset) - shift, _ALIGNMENT) + shift
        used[buffer.memory] = offset + buffer.size
        placed.append(buffer._replace(offset=offset))
    for buffer in placed:
        memory, capacity = buffer.memory, ARCH.capacity[buffer.memory]
        needed = used[memory]
        if buffer.offset + buffer.size > capacity:
            raise TilingError(
                f"buffer {buffer.name!r} ({buffer.size:,} bytes) does not fit in {memory}: the tiling needs "
                f"{needed:,} of {capacity:,} bytes, {needed - capacity:,} too many"
            )
    return tuple(placed)
