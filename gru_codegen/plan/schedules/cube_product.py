"""What `paired` and `split` share: the operand goes from the vector cores to the cube, and the product comes back."""

from collections.abc import Iterator

from ...chip.arch import ARCH
from ...recurrence.work import Work, work_of
from ...spec.gates import TAPE_PLANES
from .. import cost
from ..cost import COST, Copy
from ..layout import FRACTAL, L0_SLOTS, Area, Buffer, CubeTiling, divide_up
from ..team import RowSplit, Team
from ..vector_buffers import planes

GROUPS = (1, 2, 3, 4)
# To bring h into the cube's layout, by its number of terms.
_MAKING_OPERAND = {1: Work(2, 3), 2: Work(6, 17)}


def buffers(team: Team) -> Iterator[Buffer]:
    variant, dtype = team.variant, team.variant.config.dtype
    if variant.features.backward:
        yield planes(team, "product", "fp32", team.load_slots, 1, "[dr, dz, dn_h] W_hh")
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
    return min(range(1, team.slices + 1), key=lambda copies: sum(_operand_ns(team, split, copies)))


def pace(team: Team, cube: CubeTiling, split: RowSplit) -> cost.Pace:
    assert cube.product
    only_product = cube._replace(projection=None)
    busy, latency = _product_ns(team, only_product, split, two_sums=cost.has_two_sums(cube, cube.product))
    turn, vector_turns = _vector_ns(team, split, cube.operand_copies)
    barrier = COST["barrier_ns"] if team.step_barrier else 0
    chain = vector_turns + 2 * COST["cross_core_hop_ns"] + COST["fixpipe_visible_ns"] + barrier + latency
    cube_busy = latency if team.halves == 1 else max(2 * busy, latency + busy) + barrier
    step = max(chain, cube_busy + barrier, team.turns * turn)
    start = cost.weights_ns(team, split, team.product.n, team.product.k, team.variant.config.hidden)
    return cost.Pace(step, start, cube_busy)


@cost.remembered
def _vector_ns(team: Team, split: RowSplit, copies: int) -> tuple[float, float]:
    """How long a turn occupies a vector core, and the time from a half's product to its next operand."""
    variant, count = team.variant, team.product.n // team.units
    on_chain, beside = work_of(team.variant)
    if not variant.features.backward:
        on_chain = on_chain.plus(_MAKING_OPERAND[variant.terms])
    gates, others = cost.work_ns(team, on_chain, split.rows), cost.work_ns(team, beside, split.rows)
    plane = Copy("gm_to_ub", split.rows, 4 * team.units, 4 * team.product.n)
    planes = len(TAPE_PLANES) + 1 if variant.features.backward else count * variant.input_terms
    receive, inputs = (plane._replace(rows=each * split.rows).ns(team) for each in (count * variant.terms, planes))
    # All that the vector cores load has been stored too, and all cores share L2.
    trips = (count * variant.terms + planes) * (ARCH.gm_line * sum(plane.lines) + split.rows * plane.row_bytes)
    shared = trips * ARCH.vector_cores * cost.busy_cores(team, split) / COST["l2_cube_bytes_per_ns"]
    send = _operand_ns(team, split, copies)[0] / team.groups
    turn = max(gates + others + receive / 2, receive + inputs, 2 * send, shared)
    first = receive + COST["gm_to_ub_latency_ns"] + gates + send + COST["ub_to_gm_latency_ns"]
    return turn, first + (team.groups - 1) * turn


@cost.remembered
def _operand_ns(team: Team, split: RowSplit, copies: int) -> tuple[float, float]:
    """A vector core's stores of its part of a half's operand, and a cube core's load of all of it."""
    variant, parts = team.variant, team.sent_parts
    column_bytes = split.rows * variant.terms * ARCH.granule
    half_bytes = column_bytes * team.shares // team.halves
    columns = variant.element_bytes * FRACTAL // ARCH.granule
    pieces = Copy("ub_to_gm", parts * team.units // FRACTAL * columns, column_bytes, half_bytes, calls=parts)
    readers = divide_up(team.slices, copies)
    load = Copy("gm_to_l1", team.product.k // FRACTAL * columns, half_bytes, half_bytes, readers)
    return team.groups * copies * pieces.ns(team), load.ns(team, cost.busy_cores(team, split))


@cost.remembered
def _product_ns(team: Team, cube: CubeTiling, split: RowSplit, *, two_sums: bool) -> tuple[float, float]:
    """One half's recurrent matmul: how long it occupies the cube core, and the time from flag to result."""
    assert cube.product
    whole, slabs, tile = team.product, cube.product_slabs, cube.product
    tiles = divide_up(whole.n, tile.n)
    m, n, depth = whole.m // team.rows * split.rows, whole.n // tiles, whole.k * tiles // slabs
    operand = max(_operand_ns(team, split, cube.operand_copies)[1] * tiles / slabs, COST["copy_interval_ns"])
    weights = cost.weights_ns(team, split, n, tile.depth, team.variant.config.hidden) * depth / min(tile.depth, whole.k)
    kept = cost.slab_of(team, m, n, depth, tile.k, operand, COST["gm_to_l1_latency_ns"])
    streamed = kept._replace(load=operand + weights, load_latency=COST["nd2nz_latency_ns"])
    store = cost.store_ns(team, m, n, whole.n)
    busy = cube.resident_slabs * kept.period(team, cube.stages) + (tiles - 1) * store * (not two_sums)
    busy += (slabs - cube.resident_slabs) * streamed.period(team, cube.stages)

    # The first leaves of W_hh are in L0B before the operand comes.
    preloaded = min(cube.resident_slabs, L0_SLOTS / kept.leaves)
    early = kept._replace(to_l0b=0)
    saved = preloaded * (kept.period(team, cube.stages) - early.period(team, cube.stages))
    last = streamed if cube.resident_slabs < slabs else kept if slabs > preloaded else early
    latency = busy - saved + last.latency() - last.period(team, cube.stages) + store
    return max(busy, tiles * store), max(latency, tiles * store)
