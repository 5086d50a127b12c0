"""Vector cores gather rows of x that a cube core would be slow to load."""

from typing import NamedTuple

from ..chip.arch import ARCH
from ..spec.gates import GATE_COUNT
from .copy_cost import COST, Copy
from .layout import divide_up, round_up
from .team import RowSplit, Team

# From this width on, the rows of a long batch-first sequence are too far apart for one copy.
_FAR_ROWS_WIDTH = 256
# More cube cores than this wait for each other when they read one address.
_MOST_READERS = 4


class Staging(NamedTuple):
    pitch: int
    """Elements of a staged row."""
    strip_rows: int
    strip_columns: int
    """What passes through UB at a time."""
    copies: int
    slots: int = 4
    """A chunk is staged two ahead of its steps, while another block may still load the one before those."""


def has_far_rows(team: Team, width: int) -> bool:
    return team.variant.config.batch_first and width >= _FAR_ROWS_WIDTH


def _copies(team: Team) -> int:
    return divide_up(team.slices, _MOST_READERS)


def may_stage(team: Team) -> bool:
    variant, width = team.variant, team.variant.input_widths[0]
    row_bytes = width * variant.element_bytes
    is_slow = has_far_rows(team, width) or (row_bytes > ARCH.gm_line and row_bytes % ARCH.gm_line != 0)
    is_slow |= _copies(team) > 1
    return is_slow and not (team.wavefront or variant.features.packed or variant.features.backward)


def staging_of(team: Team) -> Staging:
    variant, line = team.variant, ARCH.gm_line // team.variant.element_bytes
    pitch = round_up(variant.input_widths[0], line)
    room = GATE_COUNT * variant.terms * team.plane * 4 // variant.element_bytes  # in a slot of the product's planes
    columns = round_up(divide_up(pitch, divide_up(pitch, room // line * line)), line)
    return Staging(pitch, room // columns, columns, _copies(team))


def staging_ns(team: Team, split: RowSplit) -> float:
    """How long a step's share of it occupies a vector core."""
    staging, element = staging_of(team), team.variant.element_bytes
    rows = team.shares * split.rows / (team.slices * ARCH.vector_cores)
    strips = rows / staging.strip_rows * divide_up(staging.pitch, staging.strip_columns)
    waits = COST["gm_to_ub_latency_ns"] + COST["l2_miss_latency_ns"] + COST["ub_to_gm_latency_ns"]
    load, store = (Copy(path, rows, staging.pitch * element).ns(team) for path in ("gm_to_ub", "ub_to_gm"))
    return max(strips, 1) * waits + load + staging.copies * store
