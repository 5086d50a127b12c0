"""What a vector core keeps in UB for the recurrence's arithmetic. Each schedule adds buffers of its own."""

from collections.abc import Iterator
from contextlib import suppress

from ..chip.arch import ARCH, KIB
from ..errors import TilingError
from ..recurrence.buffers import Loop, Planes, input_planes_of, planes_of
from ..spec.variant import DTYPE_BYTES
from .layout import GRANULE_FLOATS, LANES, Buffer, round_up
from .memory import place
from .team import Team

# What a backward kernel's vector core copies or rounds at a time. Batch rows have the first claim on UB.
_STRIP_FLOATS = (4096, 2560, 1536)


def vector_buffers(team: Team) -> Iterator[Buffer]:
    variant, needs = team.variant, team.needs
    terms = variant.terms if needs.cube_product else 1
    loop = Loop(team.turns, team.load_slots, team.product_slots, terms, needs.vector_slices)
    yield Buffer("constants", "UB", "fp32", 2, GRANULE_FLOATS, "a granule of each Constant")
    yield from (_sized(team, each) for each in planes_of(variant, loop))
    if variant.features.backward:
        yield Buffer("stripIn", "UB", "fp32", 2, _STRIP_FLOATS[-1], "rows of a matmul's result on their way in")
        yield Buffer("stripOut", "UB", "fp32", 2, _STRIP_FLOATS[-1], "rows on their way out", right_operand=True)
    yield from (_sized(team, each) for each in input_planes_of(variant, loop))


def with_longest_strips(buffers: list[Buffer]) -> list[Buffer]:
    """Gives the strips what the other buffers leave."""
    for floats in _STRIP_FLOATS[:-1]:
        grown = [each._replace(elements=floats) if each.name in ("stripIn", "stripOut") else each for each in buffers]
        with suppress(TilingError):
            place(grown)
            return grown
    return buffers


def _sized(team: Team, planes: Planes) -> Buffer:
    name, dtype, slots, count, purpose, right, unit = planes
    granules = round_up(team.rows * ARCH.granule, 4 * LANES) // DTYPE_BYTES[dtype]  # in whole repeats
    elements = {"plane": team.plane, "row": team.width, "granule": GRANULE_FLOATS, "granules": granules}[unit]
    return Buffer(name, "UB", dtype, slots, count * elements, purpose, right_operand=right)


def planes(team: Team, name: str, dtype: str, slots: int, count: int, purpose: str) -> Buffer:
    return Buffer(name, "UB", dtype, slots, count * team.plane, purpose)


def scaled_weights(floats: int) -> Buffer:
    """For a schedule that multiplies in UB. It lies in the last third, where writes meet no read of h or of W_hh."""
    offset = min(128 * KIB, (ARCH.capacity["UB"] - 4 * floats) // 512 * 512)
    return Buffer("scaled", "UB", "fp32", 1, floats, "W_hh times the state, or on its way in", least_offset=offset)
