"""Every constant of the timing model. The planner's cost estimates read the same table.

A `measured` value was published by someone who had a device, or is our fit to such figures. A `vendor` value
is from Huawei's documents or its own models. An `assumed` one has no source. Where sources differ, a
measurement beats a vendor figure, and otherwise the slower wins. docs/internals/timing-model.md names the sources.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Literal

from .measured import WithMeasured

Label = Literal["measured", "vendor", "assumed"]


@dataclass(frozen=True)
class Constant:
    value: float
    unit: str
    label: Label
    source: str


def _vector(
    name: str, fixed: tuple[float, Label, str], fp32: float, fp16: float, label: Label, source: str
) -> dict[str, Constant]:
    """An instruction's latency, and its cost per repeat of 256 bytes when no UB banks conflict."""
    return {
        f"{name}_fixed_cycles": Constant(fixed[0], "cycles", fixed[1], fixed[2]),
        f"{name}_fp32_cycles": Constant(fp32, "cycles/repeat", label, source),
        f"{name}_fp16_cycles": Constant(fp16, "cycles/repeat", label, source),
    }


_REDUCE_FIXED: tuple[float, Label, str] = (79, "measured", "REDUCE, fitted to three BlockReduceSums")

CONSTANTS: dict[str, Constant] = {
    # Launch
    "vector_launch_ns": Constant(804, "ns", "measured", "PROF, fitted to Add on 1 to 38 cores"),
    "cube_launch_ns": Constant(2780, "ns", "measured", "PROF, the shortest mixed kernel, work included"),
    "launch_per_core_ns": Constant(74, "ns", "measured", "PROF, fitted to Add on 1 to 38 cores"),
    # Issue and synchronisation
    "issue_cycles": Constant(2.2, "cycles", "measured", "ADD case 1: 26 cycles for a pass of 12 calls"),
    "operand_cycles": Constant(2.5, "cycles", "assumed", "for each tensor of a vector core's call"),
    "copy_setup_cycles": Constant(10, "cycles", "assumed", "to work out and pack the fields of a vector core's copy"),
    "cube_fields_cycles": Constant(8, "cycles", "assumed", "to pack a cube core's call; fitted to compiled code"),
    "cube_operator_cycles": Constant(1, "cycles", "assumed", "each operator or member in a cube core's code; likewise"),
    "mask_cycles": Constant(1, "cycles", "vendor", "DOC, for each write of the mask or its mode"),
    "queue_depth": Constant(32, "calls", "assumed", "no figure found"),
    "sync_cycles": Constant(1, "cycles", "vendor", "PTO's charge for a wait or a barrier"),
    "scalar_miss_cycles": Constant(241, "cycles", "vendor", "SIM, L2 read latency"),
    "cross_core_hop_ns": Constant(340, "ns", "measured", "PP, AIV to AIC: half a round less its copies"),
    "fixpipe_visible_ns": Constant(330, "ns", "measured", "PP, AIC to AIV: a round less its copies and two hops"),
    "barrier_ns": Constant(500, "ns", "assumed", "no measurement of mode 0 found; PP's upper bound for one hop"),
    # The cube, for each 16 x 16 x 16 block
    "mmad_fixed_cycles": Constant(23, "cycles", "measured", "KPP 910B3"),
    "mmad_gap_cycles": Constant(10, "cycles", "measured", "asc-devkit's tuned matmul: 522 for each Mmad of 512 blocks"),
    "mmad_16bit_cycles": Constant(1, "cycles/block", "measured", "KPP"),
    "mmad_hf32_cycles": Constant(2.03, "cycles/block", "measured", "PROF"),
    "mmad_fp32_cycles": Constant(4, "cycles/block", "vendor", "DOC, TS"),
    # Vector instructions
    "vector_min_cycles": Constant(3, "cycles", "measured", "KPP, shortest back-to-back instruction"),
    "count_form_cycles": Constant(18, "cycles", "measured", "PTO, counter mask of a binary instruction"),
    **_vector("add", (24, "measured", "PTO 910B3"), 1, 1, "measured", "ADD case 6"),
    **_vector("mul", (25, "measured", "PTO 910B3"), 1, 1, "assumed", "as Add, which it equals in DOC and KPP"),
    **_vector("muls", (26, "measured", "PTO 910B3"), 1, 1, "measured", "KPP"),
    **_vector("exp", (31, "measured", "PTO 910B3"), 2, 3.9, "measured", "KPP"),
    **_vector("div", (31, "measured", "PTO 910B3"), 4, 4.1, "measured", "KPP"),
    **_vector("cast", (32, "vendor", "TS"), 1, 1, "measured", "KPP"),
    **_vector("axpy", (36, "vendor", "TS"), 2, 2, "measured", "KPP"),
    **_vector("mul_add_dst", (36, "assumed", "as Axpy"), 6, 6, "measured", "KPP"),
    **_vector("brcb", (18, "vendor", "TS"), 1, 1, "measured", "KPP"),
    **_vector("block_reduce", _REDUCE_FIXED, 1, 7, "measured", "KPP"),
    **_vector("whole_reduce", _REDUCE_FIXED, 3, 7, "measured", "KPP"),
    **_vector("move", (26, "assumed", "as Muls"), 1, 1, "assumed", "as Muls"),
    "transpose_cycles": Constant(16, "cycles", "assumed", "one row a cycle"),
    # One core's copies
    "copy_interval_ns": Constant(11, "ns", "measured", "COPY, independent loads of 128 bytes"),
    "gm_to_ub_latency_ns": Constant(106, "ns", "measured", "KPP 910B3"),
    "gm_to_ub_bytes_per_ns": Constant(225, "B/ns", "measured", "KPP 910B3"),
    "ub_to_gm_latency_ns": Constant(55, "ns", "measured", "KPP 910B1"),
    "ub_to_gm_bytes_per_ns": Constant(136, "B/ns", "measured", "KPP 910B1"),
    "gm_to_l1_latency_ns": Constant(101, "ns", "measured", "KPP"),
    "gm_to_l1_bytes_per_ns": Constant(275, "B/ns", "measured", "KPP"),
    "nd2nz_latency_ns": Constant(450, "ns", "measured", "KPP 910B1"),
    "nd2nz_bytes_per_ns": Constant(283, "B/ns", "measured", "KPP 910B1"),
    "fixpipe_min_ns": Constant(52, "ns", "measured", "KPP 910B1, up to 9 KiB"),
    "fixpipe_bytes_per_ns": Constant(210, "B/ns", "measured", "KPP 910B1"),
    "line_read_bytes_per_cycle": Constant(110, "B/cycle", "vendor", "INI l2_read_rate, for a line read in part"),
    "line_from_ub_bytes_per_cycle": Constant(64, "B/cycle", "vendor", "INI ub_to_l2_rate, for a line written in part"),
    "line_from_fixpipe_bytes_per_cycle": Constant(86, "B/cycle", "vendor", "INI l2_write_rate, likewise"),
    "l1_latency_cycles": Constant(24, "cycles", "assumed", "no figure found; as a vector instruction"),
    "l1_to_l0a_bytes_per_cycle": Constant(237, "B/cycle", "measured", "KPP, 439 GB/s at 1850 MHz"),
    "l1_to_l0b_bytes_per_cycle": Constant(119, "B/cycle", "measured", "KPP, 220 GB/s at 1850 MHz"),
    # What the cores share
    "l2_miss_latency_ns": Constant(200, "ns", "measured", "ADD case 1: 379 ns for two cold loads, less a hit"),
    "l2_vector_bytes_per_ns": Constant(6000, "B/ns", "measured", "COPY, all vector cores, L2 hits"),
    "l2_cube_bytes_per_ns": Constant(5000, "B/ns", "measured", "COPY, all cube cores, L2 hits"),
    "hbm_vector_bytes_per_ns": Constant(1480, "B/ns", "measured", "COPY, all vector cores, L2 misses"),
    "hbm_cube_bytes_per_ns": Constant(1390, "B/ns", "measured", "COPY, all cube cores, L2 misses"),
    "same_address_bytes_per_ns": Constant(624, "B/ns", "measured", "COPY: 26 on 24 cores, 13 on 48"),
    "same_address_row_bytes": Constant(128, "B", "assumed", "COPY's rows; a shorter one is a request all the same"),
    "line_write_turn_cycles": Constant(96, "cycles", "vendor", "SIM, L2 write latency; DOC says that they are serial"),
}


def constant_values(overrides: Mapping[str, float] | None = None) -> Mapping[str, float]:
    """The table's values, with those that the user measured and then the overrides in their place."""
    values = {name: constant.value for name, constant in CONSTANTS.items()}
    for name, value in (overrides or {}).items():
        if name not in CONSTANTS:
            raise ValueError(f"unknown timing constant {name!r}: expected one of {', '.join(CONSTANTS)}")
        may_be_zero = CONSTANTS[name].unit.startswith(("ns", "cycles"))
        if not isfinite(value) or value < 0 or (value == 0 and not may_be_zero):
            raise ValueError(f"timing constant {name} cannot be {value}")
        values[name] = value
    return WithMeasured(values, overrides or {})
