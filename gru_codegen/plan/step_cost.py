"""Estimates a step in which the cube multiplies by W_hh, by following a few steps slab by slab. All is in ns."""

from collections.abc import Iterator
from typing import NamedTuple

from .copy_cost import COST, remembered
from .layout import divide_up, round_up
from .matmul_cost import Effort

# What the scalar unit does from a product's last slab to the next load, and from there to the next wait. Fitted.
_BOOKKEEPING_NS = 120
# The share of the scalar unit's time for the projection's loads that reaches the chain, as cores drift. Fitted.
_DRIFT = 0.03
# Of a slab whose weights are in L0B already.
_MOST_SAVED = 0.6
# A step takes longer than both its chain and its time in L2 if the two are near: their norm of this order. Fitted.
_CROWDING = 10


class Chain(NamedTuple):
    """A step without its projection."""

    products: tuple[Effort, ...]
    """Of one half, in each phase."""
    halves: int
    barrier: float
    gates: float
    """From a half's product reaching the vector cores until its next operand has left them, in a mean phase."""
    vector_busy: float
    """How long that half occupies them."""
    traffic: float
    """How long the step holds L2."""
    stages: int
    deferred: int
    pipelined: bool
    piece_after_each_half: bool
    shared_sums: bool
    arrives_ahead: bool


@remembered
def step_ns(chain: Chain) -> float:
    return _cycle_ns(chain, chain.products[0], [[range(0)] * chain.halves] * len(chain.products))


@remembered
def mean_step_ns(chain: Chain, projection: Effort, steps: int) -> float:
    """With a chunk of so many steps."""
    if chain.barrier and not chain.pipelined:  # all wait for the slowest, which has no later slabs to catch up on
        projection = projection._replace(first_load=(projection.slowest_load, projection.first_load[1]))
    phases = len(chain.products)
    pieces = list(_pieces(chain, projection, steps * phases))
    pieces += [[range(0)] * chain.halves] * (-len(pieces) % phases)
    step = (_cycle_ns(chain, projection, pieces) + (steps - len(pieces) // phases) * step_ns(chain)) / steps
    step += _DRIFT * projection.tiles * projection.per_tile * projection.issue / steps
    reloads = min(steps, projection.tiles) * (1 - 1 / projection.across) * projection.reload
    traffic = chain.traffic + (projection.traffic + reloads) / steps
    return float((step**_CROWDING + traffic**_CROWDING) ** (1 / _CROWDING))


def _pieces(chain: Chain, projection: Effort, phases: int) -> Iterator[list[range]]:
    """The slabs that follow each half of so many phases, as the kernel shares them out. Ends with one that has none."""
    slabs, done = projection.tiles * projection.per_tile, 0
    together = projection.per_tile if chain.shared_sums else 1
    for phase in range(phases):
        of_phase = []
        for side in range(chain.halves):
            turns_left = (phases - phase) * chain.halves - side if chain.piece_after_each_half else phases - phase
            count = round_up(divide_up(slabs - done, turns_left), together)
            if side + 1 < chain.halves and not chain.piece_after_each_half:
                count = 0
            elif side + 1 < chain.halves and phase == 0 and count > chain.deferred:
                count = 0 if chain.shared_sums else chain.deferred
            of_phase.append(range(done, done + count))
            done += count
        yield of_phase
        if not any(of_phase):
            return


def _cycle_ns(chain: Chain, projection: Effort, pieces: list[list[range]]) -> float:
    """The time of these phases when they repeat. A few run first, so that the halves find their places."""
    core = _Core(chain.stages, shared_sums=chain.shared_sums)
    operands, vectors_free, ends, ahead = [0.0] * chain.halves, 0.0, [], 0.0
    # Cores that are never idle drift apart by about a slab, and a barrier waits for the slowest.
    skew = projection.on_chip * bool(chain.pipelined and chain.barrier and any(map(any, pieces)))
    for phase, of_phase in enumerate([*(2 * pieces)[-chain.halves :], *pieces], -chain.halves):
        product = chain.products[phase % len(chain.products)]
        slabs = range(product.tiles * product.per_tile)
        for side, piece in enumerate(of_phase):
            arrival = core.issued + _BOOKKEEPING_NS + (-ahead if ahead else skew)
            met = max(operands[side], arrival) + max(chain.barrier, ahead)
            if ahead:  # the work after the arrival waits for it
                core.chip += max(operands[side] - arrival, 0)
            core.chip += product.preload * (not chain.pipelined)
            core.run(product, slabs, met, saved=product.saved * (not chain.pipelined))
            if chain.pipelined and piece:  # the product's last slabs wait until the piece's first loads are asked for
                late = min(len(piece), chain.stages - 1) * projection.issue - product.on_chip * (
                    len(slabs) >= chain.stages
                )
                core.chip, core.stored = core.chip + max(late, 0), core.stored + max(late, 0)
            gates = max(core.stored + to_vectors_ns(), vectors_free)
            operands[side], vectors_free = gates + chain.gates + COST["cross_core_hop_ns"], gates + chain.vector_busy
            if piece:
                early, asked = (
                    max(len(piece) - chain.deferred, 0),
                    0 if chain.pipelined else core.issued + _BOOKKEEPING_NS,
                )
                core.run(projection, piece[:early], asked)
                issued = max(core.issued, asked + len(piece) * projection.issue)
                core.run(projection, piece[early:], asked, operands[(side + 1) % chain.halves])
                core.issued = issued
            before = len(piece) * projection.on_chip if piece or side else len(slabs) * product.on_chip
            ahead = before / 2 * chain.arrives_ahead
        ends.append(operands[-1])
    return ends[-1] - ends[chain.halves - 1]


class _Core:
    """When each part of a cube core is next free."""

    def __init__(self, stages: int, *, shared_sums: bool) -> None:
        self.loader = self.loaded = self.chip = self.stored = 0.0
        self.issued = 0.0
        """When the scalar unit is done with the last slab."""
        self._stages, self._shared_sums = [0.0] * stages, shared_sums
        self._last: Effort | None = None
        self._reloaded = -1
        self._sums: dict[Effort | None, float] = {}

    def run(self, effort: Effort, slabs: range, loads: float, multiplies: float = 0, saved: float = 0) -> None:
        """Neither the slabs' loads nor their Mmads begin before the given times."""
        if not slabs:
            return
        key, stages = None if self._shared_sums else effort, self._stages
        loader, loaded, chip, sums = max(self.loader, loads), self.loaded, self.chip, self._sums.get(key, 0)
        per_tile, on_chip, first_leaf, stored = effort.per_tile, effort.on_chip, effort.first_leaf, self.stored
        chip = max(chip, multiplies)
        if self._last is not effort:
            self._last, self._reloaded = effort, slabs[0] if effort.reload else -1
        reloaded = self._reloaded
        # The planner spends most of its time here, where `max` would be slow.
        for index in slabs:
            slab = index % per_tile
            reuses = slab < effort.reused and index // per_tile % effort.across and index - slab != reloaded
            load, latency = effort.later_load if reuses else effort.first_load
            free = stages.pop(0)
            loader = (loader if loader > free else free) + load
            loaded = loaded if loaded > loader + latency else loader + latency
            chip = chip if chip > loaded + first_leaf else loaded + first_leaf
            chip = (chip if slab or chip > sums else sums) + on_chip
            if saved > 0:
                chip, saved = chip - min(saved, on_chip * _MOST_SAVED), saved - on_chip * _MOST_SAVED
            stages.append(chip - first_leaf)
            if slab + 1 == per_tile:
                before, stored = stored, (stored if stored > chip else chip) + effort.store
                sums = before if effort.two_sums else stored
        self.issued, self.stored = chip - on_chip - first_leaf, stored
        self.loader, self.loaded, self.chip, self._sums[key] = loader, loaded, chip, sums


def to_vectors_ns() -> float:
    """From a stored product to its flag's arrival. Not a constant: a user's measured values are read on first use."""
    return COST["fixpipe_visible_ns"] + COST["cross_core_hop_ns"]
