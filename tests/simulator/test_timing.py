"""The timing model, on kernels whose time can be worked out by hand."""

import json
from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from pytest import approx

from gru_codegen.chip.timing import constant_values
from gru_codegen.simulator import Options, Session
from tests.simulator.harness import SOC, launch, run

C = constant_values()
CYCLE_NS = 1000 / SOC.clock_mhz
COPY_CALL_NS = (2 * C["operand_cycles"] + C["copy_setup_cycles"]) * CYCLE_NS
TILE_FLOATS, TILE_BYTES = 8192, 32768


def timing(kernel, *parameters, blocks=1, launches=1, base=1 << 40, **options):
    """The buffers have no memory behind them, so touching one would crash."""
    with Session(SOC, Options(arithmetic=False, hazards=False, timing=True, **options)) as session:
        session.add_buffer("input", base, 1 << 30, "input")
        session.add_buffer("output", 2 * base, 1 << 20, "output")
        session.add_buffer("workspace", 3 * base, 1 << 20, "workspace")
        for _ in range(launches):
            launch(session, kernel, [base, 2 * base, 3 * base], *parameters, blocks=blocks)
        return session.finish().timing


def work_ns(*arguments, **options):
    """Without the launch."""
    result = timing(*arguments, **options)
    return 1000 * (result.modelled_us - dict(result.critical_path)["launch"])


def test_an_instruction_added_to_a_loop_costs_its_latency_each_pass():
    added = work_ns("exp_loop", 100, 3, 4, 1) - work_ns("exp_loop", 100, 2, 4, 1)
    cycles = C["mask_cycles"] + C["exp_fixed_cycles"] + 4 * C["exp_fp32_cycles"] + C["sync_cycles"]
    assert added == approx(100 * cycles * CYCLE_NS)


def test_independent_instructions_overlap_their_latencies():
    added = work_ns("exp_loop", 100, 3, 4, 0) - work_ns("exp_loop", 100, 2, 4, 0)
    assert added == approx(100 * (C["mask_cycles"] + 4 * C["exp_fp32_cycles"]) * CYCLE_NS)


def test_slow_scalar_issue_starves_a_pipe():
    slow = work_ns("exp_loop", 1000, 1, 4, 0, constants={"issue_cycles": 50})
    assert slow == approx(1000 * (50 + C["mask_cycles"] + 2 * C["operand_cycles"]) * CYCLE_NS, rel=0.01)


def test_setting_the_mask_costs_the_scalar_unit():
    added = work_ns("mask_setting", 1000, 1) - work_ns("mask_setting", 1000, 0)
    assert added == approx(1000 * C["mask_cycles"] * CYCLE_NS, rel=0.01)


def test_a_cube_core_pays_for_the_arithmetic_between_its_calls():
    added = work_ns("address_arithmetic", 1000, 1, blocks=3) - work_ns("address_arithmetic", 1000, 0, blocks=3)
    assert added == approx(1000 * 4 * C["cube_operator_cycles"] * CYCLE_NS)


@pytest.mark.parametrize(
    ("row", "gap", "whole", "partial"), [(512, 512, 128, 0), (64, 448, 0, 128), (64, 0, 16, 0), (512, 256, 64, 128)]
)
def test_a_row_pays_for_each_line_that_it_touches(row, gap, whole, partial):
    line_ns = 512 / C["line_read_bytes_per_cycle"] * CYCLE_NS
    added = work_ns("row_loads", 200, row, gap) - work_ns("row_loads", 100, row, gap)
    assert added == approx(100 * (whole * 512 / C["gm_to_ub_bytes_per_ns"] + partial * line_ns))


@pytest.mark.parametrize(("columns", "whole", "partial"), [(112, 56, 0), (192, 96, 0), (176, 0, 208)])
def test_nd2nz_joins_rows_only_of_some_sizes(columns, whole, partial):
    line_ns = 512 / C["line_read_bytes_per_cycle"] * CYCLE_NS
    added = work_ns("dense_nd2nz", 200, columns) - work_ns("dense_nd2nz", 100, columns)
    assert added == approx(100 * (whole * 512 / C["nd2nz_bytes_per_ns"] + partial * line_ns))


def test_cores_that_write_one_line_take_turns():
    added = work_ns("short_stores", 8, blocks=16) - work_ns("short_stores", 128, blocks=16)
    assert added == approx(15 * C["line_write_turn_cycles"] * CYCLE_NS, rel=0.01)


@pytest.mark.parametrize(("second", "block_stride", "cycles"), [(0x10000, 1, 2), (0x10100, 0, 1), (0x10100, 16, 8)])
def test_bank_conflicts(second, block_stride, cycles):
    added = work_ns("add_in_banks", second, block_stride) - work_ns("add_in_banks", 0x10100, 1)
    assert added == approx(64 * (cycles - 1) * CYCLE_NS)


def test_pipes_run_side_by_side_unless_an_event_joins_them():
    load = C["gm_to_ub_latency_ns"] + C["l2_miss_latency_ns"] + 16384 / C["gm_to_ub_bytes_per_ns"]
    exp = (C["exp_fixed_cycles"] + 128 * C["exp_fp32_cycles"]) * CYCLE_NS
    assert work_ns("load_beside_exp", 0) == approx(load + COPY_CALL_NS, abs=3)
    assert work_ns("load_beside_exp", 1) == approx(load + COPY_CALL_NS + exp, abs=3)


def test_two_short_mmads_take_longer_than_one_long_one():
    added = work_ns("half_mmads", 200, 64) - work_ns("half_mmads", 100, 128)
    assert added == approx(100 * C["mmad_gap_cycles"] * CYCLE_NS, rel=0.01)


def test_mmad_rates():
    added = work_ns("float_mmad", 0) - work_ns("float_mmad", 1)
    assert added == approx(4 * 4 * 8 * (C["mmad_fp32_cycles"] - C["mmad_hf32_cycles"]) * CYCLE_NS)


@pytest.mark.parametrize(
    ("blocks", "step", "apart", "total_rate"),
    [
        (1, TILE_FLOATS, 0, C["gm_to_ub_bytes_per_ns"]),
        (48, TILE_FLOATS, 400 * TILE_FLOATS, C["hbm_vector_bytes_per_ns"]),
        (48, 0, TILE_FLOATS, C["l2_vector_bytes_per_ns"]),
        (48, TILE_FLOATS, 0, C["same_address_bytes_per_ns"]),
    ],
    ids=["one core", "HBM", "L2", "one address"],
)
def test_bandwidth(blocks, step, apart, total_rate):
    assert blocks * 400 * TILE_BYTES / work_ns("loads", 400, step, apart, blocks=blocks) == approx(total_rate, rel=0.05)


@pytest.mark.parametrize(("tiles", "rate"), [(100, "l2_vector_bytes_per_ns"), (200, "hbm_vector_bytes_per_ns")])
def test_a_second_launch_finds_in_l2_only_what_fits(tiles, rate):
    arguments = ("loads", tiles, TILE_FLOATS, tiles * TILE_FLOATS)
    second = work_ns(*arguments, blocks=48, launches=2) - work_ns(*arguments, blocks=48)
    assert 48 * tiles * TILE_BYTES / second == approx(C[rate], rel=0.05)


@pytest.mark.parametrize("hop", [C["cross_core_hop_ns"], 1500])
def test_a_round_trip_takes_two_hops(hop):
    path = timing("ping_pong", 10, blocks=24, constants={"cross_core_hop_ns": hop}).critical_path
    assert path[0] == ("cross-core hop", approx(20 * hop / 1000))


def test_a_flag_waits_until_a_fixpipe_is_visible():
    added = work_ns("flag_after_fixpipe", 1) - work_ns("flag_after_fixpipe", 0)
    own_barrier = C["issue_cycles"] * CYCLE_NS
    assert added == approx(
        own_barrier + C["cube_fields_cycles"] * CYCLE_NS + C["fixpipe_min_ns"] + C["fixpipe_visible_ns"]
    )


def test_launches_add_up():
    one, three = timing("exp_loop", 10, 1, 4, 1, blocks=5), timing("exp_loop", 10, 1, 4, 1, blocks=5, launches=3)
    assert dict(one.critical_path)["launch"] == approx((C["vector_launch_ns"] + 5 * C["launch_per_core_ns"]) / 1000)
    assert three.modelled_us == approx(3 * one.modelled_us)


def test_time_depends_on_neither_seed_nor_addresses_nor_checks():
    first = timing("ring_sums", 20, blocks=48)
    assert timing("ring_sums", 20, blocks=48, seed=7, base=(1 << 41) + 64) == first
    assert run("ring_sums", 20, output=np.empty((48, 8), np.float32), blocks=48, timing=True).timing == first


def test_the_critical_path_of_a_long_run_is_exact():
    """Long enough for the model to compact its history many times."""
    rounds = 5000
    result = timing("ring_sums", rounds, blocks=48)
    times = [us for _, us in result.critical_path]
    assert times == sorted(times, reverse=True)
    assert sum(times) == approx(result.modelled_us)
    assert result.critical_path[0] == ("all-core barrier", approx(rounds * C["barrier_ns"] / 1000))
    (add,) = (us for name, us in result.critical_path if name.startswith("AIV.V Add (ordering.cpp:"))
    cycles = C["add_fixed_cycles"] + C["count_form_cycles"] + C["vector_min_cycles"] + 4 * C["mask_cycles"]
    assert add == approx(rounds * cycles * CYCLE_NS / 1000)


def test_the_trace_agrees_with_the_busy_shares():
    result = timing("ring_sums", 3, blocks=2, trace=True)
    events = json.loads(json.dumps(result.trace_events))
    names = {(event["pid"], event.get("tid")): event["args"]["name"] for event in events if event["ph"] == "M"}
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[names[event["pid"], None], names[event["pid"], event["tid"]]].append(event)
    assert [event["name"] for event in tracks["AIV 1", "V"]] == ["Add"] * 3
    assert tracks["AIV 1", "V"][0]["args"]["source"].startswith("ordering.cpp:")
    assert sum(event["dur"] for event in tracks["AIV 1", "V"]) == approx(
        result.pipe_busy["AIV.V"] * result.modelled_us, rel=1e-3
    )
    for track in tracks.values():
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in pairwise(track))
    assert timing("ring_sums", 3, blocks=2).trace_events == []
