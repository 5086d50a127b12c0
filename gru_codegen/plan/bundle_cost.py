"""An estimate of what dx and dW add to a backward kernel's recurrence."""

from ..chip.arch import ARCH
from .bundles import CLOSING_NS, STRIP_BYTES_PER_NS, Bundles, bundles_of
from .copy_cost import COST, remembered
from .joint import fetching_ns
from .layout import CubeTiling
from .team import RowSplit, Team

# To fill an idle pipeline of a cube core.
_RESTART_NS = 300
# For a vector core to load and add one more term of a strip.
_TERM_NS = 110
_partly_filled_ns = remembered(Bundles.partly_filled_ns)


def bundles_ns(team: Team, cube: CubeTiling, split: RowSplit, steps: int, step: float, cube_busy: float) -> float:
    """For a round. A bundle's matmuls hide in the steps of the next, as far as those leave the cube cores idle."""
    bundles, rows = bundles_of(team, cube), team.shares * split.rows
    length = min(bundles.steps(rows, steps * split.rounds), steps * split.rounds)
    filled = length * rows / bundles.tokens

    def layer_ns(index: int) -> float:
        layer = bundles.layers[index]
        adding = bundles.adding_ns(layer)
        work = adding + bundles.token_ns(layer) * length * rows
        closing = CLOSING_NS + bundles.closing_ns(layer) * filled
        share = max(work - closing, 0) / length
        if not team.needs.cube_product:
            loaded = cube_busy + share
        elif cube.pipelined:  # what follows a block's arrival is on the serial chain
            turns = bundles.turns_per_step
            exposed = turns * max(COST["barrier_ns"] * team.step_barrier + _RESTART_NS - share / turns / 2, 0)
            loaded = max(cube_busy + exposed + 1.05 * share, step + (_RESTART_NS + share / 2) / team.halves)
        else:  # nothing overlaps a long store, and the slowest block sets the pace of each step
            loaded = cube_busy + _RESTART_NS * bundles.turns_per_step + 1.15 * share
        cores = ARCH.vector_cores * team.slices
        totals = (
            4 * layer.sum_floats * max(split.teams / COST["hbm_vector_bytes_per_ns"], 1 / cores / STRIP_BYTES_PER_NS)
        )
        totals += split.teams * _TERM_NS * len(layer.products)
        last = max(work, _partly_filled_ns(bundles, index, length * rows))
        if length == steps * split.rounds:  # the only bundle is the first to touch W_ih and the sums
            first_sums = 4 * layer.sum_floats * split.teams / COST["hbm_cube_bytes_per_ns"]
            last = max(last, first_sums + fetching_ns(team, layer.products[0].width, 0))
        beside_steps = steps - length / split.rounds
        return beside_steps * max(loaded - step, 0) + steps / length * closing + (last + totals) / split.rounds

    times = list(map(layer_ns, range(len(bundles.layers))))
    return max(times) if team.wavefront else times[0] + (team.variant.config.layers - 1) * times[-1]
