"""What the planner needs to know of a schedule."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...spec.variant import Variant
from ..cost import Pace
from ..layout import Area, Buffer, CubeTiling
from ..team import Needs, RowSplit, Team


@dataclass(frozen=True)
class Schedule:
    needs: Needs
    summary: str
    """For the head of the kernel."""
    units: Callable[[Variant, int], Sequence[int]]
    """The slice widths worth trying on so many cores. Raises TilingError if the schedule cannot serve the variant."""
    halves: Sequence[int]
    has_wavefront: bool
    buffers: Callable[[Team], Iterable[Buffer]]
    """What it keeps in UB, beside the planes of the gates."""
    areas: Callable[[Team, CubeTiling], Iterable[Area]]
    """What it keeps in the workspace."""
    pace: Callable[[Team, CubeTiling, RowSplit], Pace]
    """Its estimate of a step."""
    backward_may_not_fit: bool = False
    """Where it does not, a config that asks for this schedule leaves the backward kernel to the planner."""
    forward_wavefront_only: bool = False
    """A config that asks for its wavefront gets a backward kernel whose layers run in turn."""
    groups: Sequence[int] = (1,)
    operand_copies: Callable[[Team, RowSplit], int] = lambda _team, _split: 1
    first_product: Callable[[Team, int], bool] = lambda _team, _batch: False
    """Whether the cube core takes that one over from the vector cores, in a plan for this batch."""
    constants: Callable[[Team], Mapping[str, int]] = lambda _team: {}
    """Numbers for its own templates."""
