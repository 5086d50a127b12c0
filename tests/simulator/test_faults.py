"""Each kind of fault has kernels that trigger it, and each of those has a twin that passes."""

import re

import numpy as np
import pytest

from gru_codegen.errors import SimulatorFault
from gru_codegen.simulator import SOURCE_DIR
from tests.simulator.harness import KERNEL_DIR, compute, run

BROKEN, FIXED = 1, 0

# For each kind: a kernel, and part of its message.
ONE_BLOCK = {
    "out_of_range": {
        "past_the_tensor": "4 bytes past the end of its tensor",
        "into_reserved_ub": "may use only 188416",
        "past_l0a": "of L0A",
        "past_the_buffer": "bytes 16356..16388 of GM buffer 'input'",
        "null_pointer": "GM address 0x0",
        "tensor_without_address": "no address",
    },
    "misaligned": {
        "misaligned_in_ub": "byte 16 of UB ('tile' + 16) is not aligned to 32",
        "misaligned_in_gm": "aligned to 4",
        "misaligned_in_l0b": "aligned to 512",
    },
    "parameter": {
        "wide_mask": "the mask is 65, outside 0..64",
        "many_blocks": "blockCount is 4096",
        "zero_block_stride": "block stride is 0",
        "wrapped_row_pitch": "srcDValue is 0",
        "wide_padding": "rightPadding is 9",
        "reserved_event": "event id is 6",
        "reserved_flag": "flag id is 11",
    },
    "illegal_instruction": {
        "bfloat_arithmetic": "does not take bfloat16_t",
        "narrowing_without_a_mode": "CAST_NONE",
        "widening_with_a_mode": "CAST_RINT",
        "l0c_to_ub": "no path from L0C to UB",
        "padded_copy_to_l1": "no path from GM to L1",
        "vector_work_on_a_cube": "an AIC has no pipe V",
        "ub_on_a_cube": "an AIC has no UB",
        "missing_pipe_pair": "SetFlag<FIX_MTE2>",
        "scalar_barrier": "PIPE_S",
        "flag_outside_a_mix_kernel": "__mix__",
        "transposing_floats_plainly": "ifTranspose",
        "fixpipe_without_its_mode": "quantPre",
    },
    "unsupported": {"integer_arithmetic": "integer"},
    "overlap": {
        "shifted_in_place": "without being the same elements",
        "repeat_reads_a_result": "reads what an earlier one wrote",
        "folding_through_the_first_source": "reads what an earlier one wrote",
        "folding_a_multiply_add": "reads what an earlier one wrote",
        "widening_in_place": "without being the same elements",
        "broadcast_in_place": "cannot work in place",
        "copy_onto_itself": "both reads and writes byte 32",
        "rows_on_top_of_each_other": "twice",
    },
    "uninitialized": {
        "computing_on_fresh_ub": "byte 252 of UB",
        "computing_on_a_copy_of_fresh_ub": "byte 1056 of UB",
        "computing_on_unset_padding": "byte 20 of UB",
        "multiplying_a_stale_row": "byte 160 of L0A",
        "multiplying_a_stale_column": "byte 160 of L0B",
        "multiplying_a_stale_tail": "byte 496 of L0A",
        "adding_to_fresh_l0c": "adds to byte 0 of L0C",
    },
    "write_to_input": {"storing_to_an_input": "'input'"},
    "missing_init": {"no_init": "InitSocState"},
    "missing_barrier": {"no_closing_barrier": "PIPE_ALL"},
    "runaway": {"endless_loop": "more than 10000 calls"},
}
TWO_BLOCKS = {
    "hazard": {
        "read_before_load": "write by AIV.MTE2",
        "load_over_a_read": "read by AIV.MTE3",
        "event_set_too_early": "write by AIV.MTE2",
        "dependent_vector_instructions": "write by AIV.V Duplicate",
        "two_loads_to_one_place": "writes byte 32 of UB",
        "two_stores_to_one_place": "write by AIV.MTE3",
        "small_products_without_a_barrier": "write by AIC.M Mmad",
        "products_just_too_small": "write by AIC.M Mmad",
        "fixpipe_before_mmad": "reads byte 0 of L0C",
        "cores_share_two_bytes": "byte 6 of GM buffer 'workspace'",
        "flag_from_the_wrong_pipe": "on AIV 0",
        "no_flag_at_all": "'workspace'",
        "overwriting_what_another_block_reads": "AIC.FIX Fixpipe",
        "sets_from_two_pipes": "can overtake",
        "one_id_in_two_modes": "another mode",
        "scalar_read_of_the_workspace": "cache",
    },
    "event_set_twice": {
        "event_set_while_set": "still set",
        "event_set_before_its_wait_is_known": "nothing tells MTE2 that V has consumed",
    },
    "flag_left_set": {"event_never_awaited": "SetFlag<V_MTE2>(0)", "one_vector_core_never_waits": "never waits"},
    "flag_overflow": {"producer_without_a_back_signal": "within 15 sets"},
    "deadlock": {
        "event_never_set": "no earlier SetFlag",
        "one_vector_core_never_sets": "CrossCoreWaitFlag(0) on AIC 0",
        "cubes_skip_the_barrier": "on AIV 0",
    },
}
CASES = [
    pytest.param(kind, kernel, text, blocks, id=kernel)
    for blocks, table in ((1, ONE_BLOCK), (2, TWO_BLOCKS))
    for kind, kernels in table.items()
    for kernel, text in kernels.items()
]


def fault_of(*arguments, **options):
    with pytest.raises(SimulatorFault) as caught:
        run(*arguments, **options)
    return caught.value


@pytest.mark.parametrize(("kind", "kernel", "text", "blocks"), CASES)
def test_the_broken_kernel_faults_and_its_twin_passes(kind, kernel, text, blocks):
    for seed in range(8):
        fault = fault_of(kernel, BROKEN, blocks=blocks, seed=seed, instruction_limit=10_000)
        assert fault.kind == kind, str(fault)
        assert text in str(fault)
        assert re.match(rf"{kind}: (\./)?\w+\.cpp:\d+: .* on AI[CV] \d: ", str(fault))
        assert run(kernel, FIXED, blocks=blocks, seed=seed, instruction_limit=10_000).launches == 1


def test_every_kind_is_tested():
    kinds = set(re.findall(r'char k\w+\[\] = "(\w+)"', (SOURCE_DIR / "fault.h").read_text()))
    assert kinds == {*ONE_BLOCK, *TWO_BLOCKS, "output_unwritten", "launch", "stopped", "host_memory"}


def test_a_hazard_names_both_lines_with_their_pipes_and_the_buffer():
    lines = (KERNEL_DIR / "ordering.cpp").read_text().splitlines()
    earlier, later = (
        next(number for number, line in enumerate(lines, 1) if mark in line)
        for mark in ("the earlier access", "the later access")
    )
    assert str(fault_of("read_before_load", BROKEN)) == (
        f"hazard: ordering.cpp:{later}: AIV.V Exp on AIV 0: reads byte 64 of UB ('tile' + 64), and nothing "
        f"orders that against the write by AIV.MTE2 DataCopy at ordering.cpp:{earlier} on AIV 0"
    )


def test_an_output_must_be_wholly_written_with_real_values():
    assert (compute("store_output", 5, 5, shape=5) == 1).all()
    fault = fault_of("store_output", 5, 4, output=np.empty(5, np.float32))
    assert str(fault) == "output_unwritten: no launch wrote byte 16 of GM buffer 'output'"
    assert fault_of("store_output", 4, 5, output=np.empty(5, np.float32)).kind == "uninitialized"


@pytest.mark.parametrize(("kernel", "blocks"), [("sets_from_two_pipes", 21), ("reserved_flag", 41), ("no_init", 0)])
def test_block_counts_that_the_chip_cannot_run(kernel, blocks):
    assert fault_of(kernel, FIXED, blocks=blocks, cores=20).kind == "launch"
    assert run(kernel, FIXED, blocks=abs(blocks - 1), cores=20).launches == 1


def test_ranges_are_checked_even_with_everything_off():
    assert fault_of("past_the_buffer", BROKEN, arithmetic=False, hazards=False).kind == "out_of_range"


def test_hazards_can_be_checked_without_arithmetic_and_the_reverse():
    assert fault_of("read_before_load", BROKEN, arithmetic=False).kind == "hazard"
    assert fault_of("computing_on_fresh_ub", BROKEN, arithmetic=False).kind == "uninitialized"
    assert run("read_before_load", BROKEN, hazards=False).launches == 1
