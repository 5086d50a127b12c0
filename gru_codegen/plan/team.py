"""How cores share a job. A block is a cube core with its two vector cores, and a team of blocks runs a job."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import lcm
from typing import NamedTuple

from ..chip.arch import ARCH
from ..recurrence import Arithmetic
from ..spec.config import PlainTiling, ScheduleName
from ..spec.gates import GATE_COUNT
from ..spec.variant import Variant
from .layout import FRACTAL, LANES, CubeTiling, Tile, divide_up, round_up

# A step of a wavefront counts as at least this many rows of a chunk, which keeps the lag short at a tiny batch.
_LEAST_STEP_ROWS = 4
# Cores that write parts of one line of y take turns, and about so many turns fit in a step.
_MOST_WRITERS = 6


@dataclass(frozen=True)
class Needs:
    """What a schedule asks of the code that all schedules share."""

    schedule: ScheduleName
    cube_product: bool
    """The cube cores multiply by W_hh. Otherwise the vector cores do, and the cube cores only project."""
    vector_slices: bool = False
    """A block's vector cores share its hidden units out, and exchange the state. Otherwise they share its rows out."""
    keeps_weights: bool = False
    """All of W_hh has to stay in L1."""

    @property
    def exchange(self) -> bool:
        """Whether a vector core trades with other cores in each step."""
        return self.cube_product or self.vector_slices


class RowSplit(NamedTuple):
    """How one launch shares its batch out."""

    teams: int
    """That have rows, for one layer."""
    rounds: int
    groups: int
    """Of one vector core, in each half."""
    rows: int
    """Of a group."""


@dataclass(frozen=True)
class Team:
    variant: Variant
    needs: Needs
    units: int
    """Hidden units of one block."""
    halves: int
    rows: int
    """The most batch rows that one vector core works on at a time: a group."""
    wavefront: bool = False
    """Each layer has teams of its own, which run a few steps behind those of the layer below."""
    groups: int = 1
    """The most that one vector core has in each half."""
    wave_steps: int = 0
    """Of a chunk in a wavefront, where each layer trails by two chunks. With 0, they follow from its rows."""
    first_product: bool = False
    """The cube core multiplies h0 by W_hh, although the vector cores do so in all later steps."""

    def __hash__(self) -> int:
        """Cheap, since the estimates are cached by team."""
        return hash((self.variant.config.hidden, self.units, self.halves, self.rows, self.groups))

    @property
    def schedule(self) -> ScheduleName:
        return self.needs.schedule

    @property
    def arithmetic(self) -> Arithmetic:
        return Arithmetic(self.variant)

    @cached_property
    def slices(self) -> int:
        return divide_up(self.variant.config.hidden, self.units)

    @property
    def width(self) -> int:
        """Hidden units of one vector core."""
        return self.units // ARCH.vector_cores if self.needs.vector_slices else self.units

    @property
    def span(self) -> int:
        """Columns of a part of the gate gradients: the whole fractals and whole widths that cover the hidden units."""
        return round_up(self.variant.config.hidden, lcm(self.width, FRACTAL))

    @property
    def pieces(self) -> int:
        return self.span // self.width

    @property
    def layers_abreast(self) -> int:
        return self.variant.config.layers if self.wavefront else 1

    @cached_property
    def least_cores(self) -> int:
        return self.slices * self.layers_abreast

    @property
    def step_barrier(self) -> bool:
        """Whether all blocks meet at each step."""
        return self.slices > 1 or (self.wavefront and not self.chunk_clock)

    @property
    def chunk_clock(self) -> bool:
        """Whether the layers of a wavefront keep time by chunks, as they can where the cube cores only project."""
        return self.wavefront and not (self.needs.cube_product or self.variant.features.backward)

    @property
    def layer_ring(self) -> bool:
        """Whether only a few steps of a lower layer's output are kept. A tape keeps them all."""
        features = self.variant.features
        return self.variant.can_form_wavefront and not (features.tape or features.backward)

    @cached_property
    def shares(self) -> int:
        """How many groups of rows a job has."""
        return self.turns * (1 if self.needs.vector_slices else ARCH.vector_cores)

    @property
    def turns(self) -> int:
        """Of a vector core in one step."""
        return self.halves * self.groups

    @property
    def load_slots(self) -> int:
        """With one turn and the cube's product, a vector core has time to load while it waits."""
        return 1 if self.needs.cube_product and self.turns == 1 else 2

    @property
    def product_slots(self) -> int:
        """A vector core that works alone is done with one product before it starts the next."""
        return self.load_slots if self.needs.exchange else 1

    @property
    def rows_per_line(self) -> int:
        """Of y, where they may be those of different vector cores that run alone."""
        config = self.variant.config
        apart = config.batch_first or self.variant.features.backward or self.needs.exchange
        return 1 if apart else max(ARCH.gm_line // (self.variant.output_width * self.variant.element_bytes), 1)

    @property
    def job_rows(self) -> int:
        return self.shares * self.rows

    @property
    def plane(self) -> int:
        """An odd number of repeats, so that neighbouring planes start in opposite halves of UB's banks."""
        return (divide_up(self.rows * self.width, LANES) | 1) * LANES

    @property
    def sent_parts(self) -> int:
        """Vectors that go into the exchange for each batch row: h, or a gradient for each gate."""
        return GATE_COUNT if self.variant.features.backward else 1

    @property
    def operand_pitch(self) -> int:
        return self.rows * self.variant.terms | 1

    @property
    def gate_columns(self) -> int:
        return GATE_COUNT * self.units

    @cached_property
    def product(self) -> Tile:
        """The whole recurrent matmul of one block and one half."""
        variant = self.variant
        rows = self.job_rows // self.halves * variant.terms
        if variant.features.backward:
            return Tile(rows, self.units, variant.padded_gates)
        return Tile(rows, self.gate_columns, variant.padded_hidden)

    def chunk_steps(self, chunk_rows: int, rows: int) -> int:
        """Of a job with so many rows in a group. In a wavefront they set the lag, so they are the same for all jobs."""
        if self.wavefront:
            return self.wave_steps or chunk_rows // max(self.job_rows, _LEAST_STEP_ROWS)
        return chunk_rows // (self.shares * rows)

    @cached_property
    def most_teams(self) -> int:
        """For each layer."""
        return self.variant.config.cores // self.least_cores

    def split(self, batch: int, most_teams: int = 0) -> RowSplit:
        """As few rounds as the teams can hold, with the rows spread evenly. By default, as for a long call."""
        least_rows = 1 if most_teams else min(divide_up(min(batch, self.rows_per_line), _MOST_WRITERS), self.rows)
        config, most_teams = self.variant.config, most_teams or self.most_teams
        shares = self.shares // self.groups
        rounds = divide_up(config.directions * divide_up(batch, self.job_rows), most_teams)
        groups, rows = self.grouped(divide_up(batch, shares * (rounds * most_teams // config.directions)))
        rows = max(rows, least_rows)
        jobs = config.directions * divide_up(batch, shares * groups * rows)
        teams = min(most_teams, jobs)
        return RowSplit(teams, divide_up(jobs, teams), groups, rows)

    def grouped(self, rows: int) -> tuple[int, int]:
        """The fewest groups that hold so many rows of a vector core's half, and the rows of each."""
        groups = divide_up(rows, self.rows)
        return groups, divide_up(rows, groups)

    def running(self, split: RowSplit) -> "Team":
        """With only the groups that a launch uses, which is how the estimates see it."""
        return self if split.groups == self.groups else replace(self, groups=split.groups)


def tiling_of(team: Team, cube: CubeTiling) -> PlainTiling:
    """The overrides that ask for this very tiling."""
    product = cube.product
    return PlainTiling(
        schedule=team.schedule,
        cores=team.variant.config.tiling.cores,
        units=team.units,
        rows=team.rows,
        halves=team.halves,
        groups=team.groups if team.needs.cube_product else None,
        wavefront=team.wavefront if team.variant.can_form_wavefront else None,
        tile_n=product.n if product else None,
        tile_k=product.k if product else None,
        chunk_rows=cube.projection.m if cube.projection and not team.variant.features.backward else None,
    )
