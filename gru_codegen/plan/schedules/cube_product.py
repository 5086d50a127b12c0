"""What `paired` and `split` share: the operand goes from the vector cores to the cube, and the product comes back."""

from collections.abc import Iterator
from functools import reduce

from ...chip.arch import ARCH
from ...recurrence.work import Work, work_of
from ...spec.gates import GATE_OUTPUTS, TAPE_PLANES
from .. import cost
from ..copy_cost import COST, Copy, busy_cores, remembered
from ..cube import matmuls_of
from ..layout import Area, Buffer, CubeTiling, Tile, divide_up
from ..matmul import follows_each_half, product_of
from ..matmul_cost import Effort, band_rows, copying_ns, effort_of, has_two_sums, staggered_ns, weights_ns
from ..staging import staging_ns
from ..step_cost import Chain, step_ns
from ..team import RowSplit, Team
from ..vector_buffers import planes

GROUPS = (1, 2, 3, 4, 6, 8, 11, 16, 22)
# To bring h into the cube's layout, by its number of terms.
_MAKING_OPERAND = {1: Work(2, 3), 2: Work(6, 17)}
# Fitted to forward kernels. Where a barrier keeps all cores in step, a turn's copies wait about as long again for
# those of the others. A pipelined product waits for the slabs that are ahead of it.
_CONTENTION, _BEHIND_A_STAGE_NS = 0.9, 80


def buffers(team: Team) -> Iterator[Buffer]:
    variant, dtype = team.variant, team.variant.config.dtype
    if variant.features.backward:
        yield planes(team, "product", "fp32", team.load_slots, 1, "gate gradients times W_hh")
    elif dtype != "fp32" and variant.terms == 1:
        yield planes(team, "terms", dtype, 1, 1, "h, rounded")
    elements = team.sent_parts * team.units * team.operand_pitch
    slots = 1 if variant.features.backward else team.load_slots
    yield Buffer("operand", "UB", dtype, slots, elements, "in the cube's layout")


def areas(team: Team, cube: CubeTiling) -> Iterator[Area]:
    product, slots = team.product, 2 * team.halves * cube.operand_copies
    yield Area("Products", "block", "fp32", team.halves, product.m * product.n, "a half's recurrent product")
    yield Area("Operands", "team", team.variant.config.dtype, slots, product.m * product.k, "a copy of its operand")


def operand_copies(team: Team, split: RowSplit) -> int:
    """More copies cost the vector cores stores, and save the cube cores from taking turns at one address."""
    return min(range(1, team.slices + 1), key=lambda copies: _operand_ns(team, split, copies))


def pace(team: Team, cube: CubeTiling, split: RowSplit) -> cost.Pace:
    assert cube.product
    two_sums = has_two_sums(cube, cube.product)
    products = tuple(
        _product_effort(team, cube.product, phase.gates, split, cube.operand_copies, cube.stages, two_sums=two_sums)
        for phase in team.arithmetic.phases
    )
    turn, vector_turns, traffic = _vector_ns(team, split, cube.operand_copies)
    staging = staging_ns(team, split) if cube.projection and cube.projection.staged else 0
    barrier = COST["barrier_ns"] if team.step_barrier else 0
    delay = _CONTENTION * team.groups * traffic / len(products) * team.step_barrier
    delay += _BEHIND_A_STAGE_NS * (cube.stages - 1) * cube.pipelined
    chain = Chain(
        products=products,
        halves=team.halves,
        barrier=barrier,
        gates=vector_turns / len(products) + delay * (not team.variant.features.backward),
        vector_busy=(team.groups * turn + staging / team.halves) / len(products),
        traffic=team.turns * traffic + team.halves * sum(each.traffic for each in products),
        stages=cube.stages,
        deferred=cube.deferred,
        pipelined=cube.pipelined,
        piece_after_each_half=follows_each_half(team, cube),
        shared_sums=cube.shared_sums,
        arrives_ahead=cube.arrives_ahead,
    )
    # A pipelined core has a slab to work on while it waits.
    waiting = sum(
        (barrier + each.lead) / 4 if cube.pipelined else barrier + each.lead - each.saved for each in products
    )
    cube_busy = team.halves * (sum(each.busy for each in products) + waiting)
    # In a backward kernel, each tile loads its own piece of every row.
    pieces = product_of(team, cube.product).tiles if team.variant.features.backward else 1
    start = pieces * weights_ns(team, split, team.product.n // pieces, team.product.k, team.variant.config.hidden)
    start += sum(copying_ns(team, split, matmul) for matmul in matmuls_of(team, cube))
    return cost.Pace(max(step_ns(chain), chain.traffic), start, cube_busy, chain=chain)


@remembered
def _vector_ns(team: Team, split: RowSplit, copies: int) -> tuple[float, float, float]:
    """How long a turn occupies a vector core, a half takes from product to operand, and a turn holds L2.

    Each is the sum over a step's phases.
    """
    variant, count, phases = team.variant, team.product.n // team.units, len(team.arithmetic.phases)
    operands = 1 if variant.features.backward else phases  # a backward step's operand is cut into its phases
    on_chain, beside = work_of(team.variant)
    if not variant.features.backward:
        on_chain = reduce(Work.plus, [_MAKING_OPERAND[variant.terms]] * phases, on_chain)
    gates, others = cost.work_ns(team, on_chain, split.rows), cost.work_ns(team, beside, split.rows)
    plane = Copy("gm_to_ub", split.rows, 4 * team.units, 4 * team.units)
    planes = len(TAPE_PLANES) + 1 if variant.features.backward else count * variant.input_terms
    receive, inputs = (plane._replace(rows=each * split.rows).ns(team) for each in (count * variant.terms, planes))
    store, stored_lines, hbm = _outputs_ns(team, split)
    pieces = _operand_pieces(team, split)
    lines = (count * variant.terms + planes) * sum(plane.lines) + stored_lines + operands * copies * sum(pieces.lines)
    traffic = ARCH.gm_line * lines * ARCH.vector_cores * busy_cores(team, split) / COST["l2_vector_bytes_per_ns"]
    send = operands * copies * pieces.ns(team)
    turn = max(gates + others + receive / 2, receive + inputs, send + max(send, store), traffic, hbm)
    first = receive + gates + send + phases * (COST["gm_to_ub_latency_ns"] + COST["ub_to_gm_latency_ns"])
    return turn, first + (team.groups - 1) * turn, traffic


def _outputs_ns(team: Team, split: RowSplit) -> tuple[float, float, float]:
    """How long a turn's stores hold their pipe, their lines, and how long those of all cores hold HBM."""
    variant, features = team.variant, team.variant.features
    planes = 1 + len(TAPE_PLANES) * features.tape + len(GATE_OUTPUTS) * features.gates
    row_bytes, pitch = (width * variant.element_bytes for width in (team.units, variant.output_width))
    copy = Copy("ub_to_gm", planes * split.rows, row_bytes, pitch, calls=planes)
    lines = sum(copy.lines)
    missed = lines * ARCH.gm_line if pitch % ARCH.granule else copy.rows * row_bytes  # ragged rows fetch whole lines
    return copy.ns(team), lines, missed * ARCH.vector_cores * busy_cores(team, split) / COST["hbm_vector_bytes_per_ns"]


def _operand_pieces(team: Team, split: RowSplit) -> Copy:
    """A turn's store to one copy of the operand."""
    variant, parts = team.variant, team.sent_parts
    column_bytes = split.rows * variant.terms * ARCH.granule
    columns = parts * team.units * variant.element_bytes // ARCH.granule
    return Copy("ub_to_gm", columns, column_bytes, column_bytes * team.shares // team.halves, calls=parts)


@remembered
def _operand_ns(team: Team, split: RowSplit, copies: int) -> float:
    """A vector core's stores of its part of a half's operand, and a cube core's load of all of it."""
    load = staggered_ns(team, _operand_copy(team, split, copies, team.product.k), 2, busy_cores(team, split))
    return team.groups * copies * _operand_pieces(team, split).ns(team) + load


def _operand_copy(team: Team, split: RowSplit, copies: int, depth: int) -> Copy:
    half_bytes = team.product.m // team.rows * split.rows * ARCH.granule
    columns = depth * team.variant.element_bytes // ARCH.granule
    return Copy("gm_to_l1", columns, half_bytes, half_bytes, divide_up(team.slices, copies))


@remembered
def _product_effort(
    team: Team, tile: Tile, gates: int, split: RowSplit, copies: int, stages: int, *, two_sums: bool
) -> Effort:
    """Of one half, in a phase with so many gates."""
    whole, variant = team.product, team.variant
    m, depth, matmul = whole.m // team.rows * split.rows, variant.config.hidden, product_of(team, tile)
    if variant.features.backward:
        depth = gates * variant.padded_hidden
        matmul = matmul._replace(depths=(depth,), tile=tile._replace(kept=tile.kept * depth // whole.k))
    else:
        matmul = matmul._replace(columns=gates * team.units)
    operand = _operand_copy(team, split, copies, min(tile.depth, matmul.depth))
    operand = operand._replace(row_bytes=band_rows(tile, m) * ARCH.granule)
    return effort_of(team, split, matmul, depth, operand, m, stages, two_sums=two_sums)
