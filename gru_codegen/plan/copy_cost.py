"""What the estimates are made of: the timing model's constants, and the time of a copy."""

from functools import lru_cache
from math import gcd
from typing import NamedTuple

from ..chip.arch import ARCH
from ..chip.socs import SOCS
from ..chip.timing import constant_values
from .layout import divide_up
from .team import RowSplit, Team

COST = constant_values()
# Many tilings of a team share most of their estimate.
remembered = lru_cache(maxsize=1024)
_PARTIAL_LINE_RATES = {"ub_to_gm": "line_from_ub", "fixpipe": "line_from_fixpipe"}


def cycle_ns(team: Team) -> float:
    return 1000 / SOCS[team.variant.config.soc].clock_mhz


def block_cycles(element_bytes: int) -> float:
    """Of the cube, for 16 x 16 x 16 products."""
    return COST["mmad_fp32_cycles" if element_bytes == 4 else "mmad_16bit_cycles"]


def busy_cores(team: Team, split: RowSplit) -> int:
    return split.teams * team.least_cores


class Copy(NamedTuple):
    """Rows in GM, and how they travel."""

    path: str
    rows: float
    row_bytes: int
    pitch: int = 0
    """Bytes, or 0 if each row starts a line."""
    readers: float = 1
    calls: int = 1

    @property
    def _rows_join(self) -> bool:
        """As in the timing model."""
        size = self.row_bytes
        return size % ARCH.granule == 0 and (self.path != "nd2nz" or size <= 256 or size == 384 or size % 256 == 0)

    @property
    def lines(self) -> tuple[float, float]:
        """How many the rows use wholly, and how many in part."""
        line = ARCH.gm_line
        if self.pitch == self.row_bytes and self._rows_join:
            return self.rows * self.row_bytes // line, self.calls * (self.rows * self.row_bytes % line > 0)
        step = gcd(self.pitch, self.row_bytes, line) if self.pitch else line
        if step < line:  # the mean over the places in a line where a row may start
            touched, whole = 1 + (self.row_bytes - step) / line, max(self.row_bytes + step - line, 0) / line
        else:
            touched, whole = divide_up(self.row_bytes, line), self.row_bytes // line
        return self.rows * whole, self.rows * (touched - whole)

    def ns(self, team: Team, cores: int = 1) -> float:
        """How long it holds its pipe, while `cores` cube cores do the like."""
        whole, partial = self.lines
        partial_rate = COST[f"{_PARTIAL_LINE_RATES.get(self.path, 'line_read')}_bytes_per_cycle"] / cycle_ns(team)
        moving = ARCH.gm_line * (whole / COST[f"{self.path}_bytes_per_ns"] + partial / partial_rate)
        requested = max(self.rows * self.row_bytes, (whole + partial) * COST["same_address_row_bytes"])
        sharing = requested * self.readers / COST["same_address_bytes_per_ns"]
        return max(self.calls * COST["copy_interval_ns"], moving, sharing, self.traffic_ns(cores))

    def traffic_ns(self, cores: int) -> float:
        """How long it holds L2, if `cores` cube cores do the like."""
        return ARCH.gm_line * sum(self.lines) * cores / COST["l2_cube_bytes_per_ns"]
