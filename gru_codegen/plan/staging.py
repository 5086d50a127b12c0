"""Vector cores gather input rows that a cube core would be slow to load."""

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
    layers: int
    """That may be staged, from the first on."""
    terms: int
    pitch: int
    """Elements of a staged row."""
    strip_rows: int
    strip_columns: int
    """What passes through UB at a time."""
    copies: int
    slots: int = 4
    """A chunk is staged two ahead of its steps, while another block may still load the one before those."""


def _widths(team: Team) -> list[int]:
    """Of the layers whose input lies whole in memory, and not in a ring."""
    return list(team.variant.input_widths[: 1 if team.layer_ring else None])


def has_far_rows(team: Team, layer: int) -> bool:
    widths = _widths(team)
    return team.variant.config.batch_first and layer < len(widths) and widths[layer] >= _FAR_ROWS_WIDTH


def _has_awkward_rows(team: Team, layer: int) -> bool:
    row_bytes = _widths(team)[layer] * team.variant.element_bytes
    return has_far_rows(team, layer) or (row_bytes > ARCH.gm_line and row_bytes % ARCH.gm_line != 0)


def is_slow_to_load(team: Team, layer: int) -> bool:
    """The kernel decides in the same way, but knows how far apart the rows are."""
    if layer >= len(widths := _widths(team)):
        return False
    is_crowded = _copies(team) > 1 and widths[layer] * team.variant.element_bytes >= ARCH.gm_line
    return is_crowded or _has_awkward_rows(team, layer)


def least_gain(team: Team) -> float:
    """For which staging is worth its workspace. What many readers of one address cost is less certain."""
    return 0.01 if any(_has_awkward_rows(team, layer) for layer in range(len(_widths(team)))) else 0.03


def _copies(team: Team) -> int:
    return divide_up(team.slices, _MOST_READERS)


def may_stage(team: Team) -> bool:
    features = team.variant.features
    has_regular_chunks = not (team.wavefront or features.packed or features.backward)
    return has_regular_chunks and (is_slow_to_load(team, 0) or is_slow_to_load(team, 1))


def staging_of(team: Team) -> Staging:
    variant, widths, line = team.variant, _widths(team), ARCH.gm_line // team.variant.element_bytes
    pitch = round_up(max(widths), line)
    room = GATE_COUNT * variant.terms * team.plane * 4 // variant.element_bytes  # in a slot of the product's planes
    columns = round_up(divide_up(pitch, divide_up(pitch, room // line * line)), line)
    terms = variant.input_terms if len(widths) > 1 else 1
    return Staging(len(widths), terms, pitch, room // columns, columns, _copies(team))


def staging_ns(team: Team, split: RowSplit) -> float:
    """How long a step's share of it occupies a vector core."""
    staging, element = staging_of(team), team.variant.element_bytes
    rows = staging.terms * team.shares * split.rows / (team.slices * ARCH.vector_cores)
    strips = rows / staging.strip_rows * divide_up(staging.pitch, staging.strip_columns)
    waits = COST["gm_to_ub_latency_ns"] + COST["l2_miss_latency_ns"] + COST["ub_to_gm_latency_ns"]
    load, store = (Copy(path, rows, staging.pitch * element).ns(team) for path in ("gm_to_ub", "ub_to_gm"))
    return max(strips, 1) * waits + load + staging.copies * store
