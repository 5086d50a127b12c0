"""Sizes and places: the small types that a plan is made of."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..chip.arch import ARCH, Memory
from ..spec.variant import DTYPE_BYTES

FRACTAL = ARCH.fractal
LANES = ARCH.lanes
L0_SLOTS = 2
L0_SLOT_BYTES = ARCH.capacity["L0A"] // L0_SLOTS
GRANULE_FLOATS = ARCH.granule // DTYPE_BYTES["fp32"]


def divide_up(a: int, b: int) -> int:
    return -(-a // b)


def round_up(a: int, b: int) -> int:
    return divide_up(a, b) * b


def even_pieces(total: int, most: int) -> int:
    """The smallest size of whole fractals that covers `total` in as few pieces as `most` does."""
    most = max(most // FRACTAL, 1) * FRACTAL
    return round_up(divide_up(total, divide_up(total, most)), FRACTAL)


class Tile(NamedTuple):
    """[m][n] sums of a matmul, of which the cube multiplies a depth of k at a time: a leaf."""

    m: int
    n: int
    k: int
    leaves: int = 1
    """How many come to L1 together, as a slab."""
    kept: int = 0
    """How much of the weights' depth stays in L1."""
    slots: int = 0
    """Of its own, for all slabs of the left operand. With none, it shares the stages."""
    band: int = 0
    """If not 0, the m rows are multiplied so many at a time."""
    reused: int = 0
    """The most slabs of the left operand that a tile takes over from the one before."""
    stretch: int = 0
    """Depth that a slab has past its whole leaves."""
    staggered: bool = False
    """Each team starts at another tile."""
    head: int = 0
    """The rows that the two slots of L0C have no room for. They have a single slot of their own."""
    copied: bool = False
    """A long job loads the weights from a copy in L1's order, which its first pass over them makes."""
    staged: bool = False
    """The vector cores gather the input rows beforehand, where that pays."""

    @property
    def rows(self) -> int:
        return self.band or self.m

    @property
    def depth(self) -> int:
        """Of a slab."""
        return self.k * self.leaves + self.stretch


class Buffer(NamedTuple):
    """`slots` equal arrays, one after another, in an on-chip memory."""

    name: str
    memory: Memory
    dtype: str
    slots: int
    elements: int
    purpose: str
    offset: int = 0
    """Bytes from the start of the memory."""
    right_operand: bool = False
    """The buffer faces the others in vector instructions, so it starts in the opposite half of UB's banks."""
    least_offset: int = 0
    comes_first: bool = False
    """It lies before the planes, whose size would otherwise decide its set of banks."""
    cleared: bool = True
    """In UB: some of it may be read before it is written, so the kernel starts by filling it with zeros."""

    @property
    def size(self) -> int:
        return self.slots * self.elements * DTYPE_BYTES[self.dtype]


Scope = Literal["block", "team", "token", "call"]
"""The areas of a call are a team's too, but the tiling source sizes and places them for each call."""


@dataclass(frozen=True)
class Area:
    """`slots` equal arrays in the workspace. Each block, team or token has its own `elements` in each."""

    name: str
    scope: Scope
    dtype: str
    slots: int
    elements: int
    purpose: str
    offset: int = 0
    """Bytes from the start of what one block, team or token has."""
    tokens: int = 1
    """The most that a slot has, if its `elements` are for each."""

    @property
    def unit_bytes(self) -> int:
        return self.elements * DTYPE_BYTES[self.dtype]

    @property
    def size(self) -> int:
        return self.slots * self.tokens * self.unit_bytes


@dataclass(frozen=True)
class Flag:
    """`count` cross-core flags with neighbouring ids."""

    name: str
    setter: str
    waiter: str
    meaning: str
    count: int = 1
    id: int = 0


class CubeTiling(NamedTuple):
    """What a cube core multiplies during the recurrence, and how it spends L1."""

    product: Tile | None
    """Of the recurrent matmul, unless that runs on the vector cores."""
    projection: Tile | None
    """Of the matmul that runs ahead of the recurrence. A backward kernel has one only as a wavefront."""
    operand_copies: int
    """How many times the recurrent operand is stored, so that few cube cores read any one address."""
    shared_sums: bool = False
    """Both matmuls have all of L0C, so the projection does only whole tiles between steps."""
    stages: int = 2
    deferred: int = 0
    """Slabs of the projection that are loaded before an operand is awaited, and multiplied after it has come."""
    pipelined: bool = False
    """The slabs of both matmuls follow each other with no pause, which delays each product a little."""
    arrives_ahead: bool = False
    """A block arrives at a product's barrier halfway through the work before it."""
    bundle_stage: int = 0
    """Elements that a slab of dx or dW may have of its right operand. The left has three quarters of that."""

    @property
    def tiles(self) -> list[Tile]:
        """Of the matmuls that there are, with the product's first."""
        return [tile for tile in (self.product, self.projection) if tile]
