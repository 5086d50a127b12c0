"""Sessions: many cores, many launches, skipped synchronisation, threads, and use without Python."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gru_codegen import jit
from gru_codegen.errors import SimulatorFault
from gru_codegen.simulator import INCLUDE_DIR, Options, Session, build_runtime
from tests.simulator.harness import KERNEL_DIR, SOC, add_buffers, compute, launch, run

CORES, ROUNDS = 48, 40


def ring_start():
    return np.random.default_rng(0).normal(size=(CORES, 8)).astype(np.float32)


def ring_sums(seed):
    return compute("ring_sums", ROUNDS, data=ring_start(), shape=(CORES, 8), blocks=CORES, seed=seed)


def test_results_do_not_depend_on_the_seed_or_on_other_threads():
    expected = ring_start()
    for _ in range(ROUNDS):
        expected += np.roll(expected, -1, axis=0)
    np.testing.assert_array_equal(ring_sums(0), expected)
    with ThreadPoolExecutor(4) as threads:
        for result in threads.map(ring_sums, range(1, 13)):
            np.testing.assert_array_equal(result, expected)


def test_the_seed_changes_the_order_of_the_cores():
    last = {compute("store_index", 0, shape=1, blocks=8, seed=seed, hazards=False)[0] for seed in range(16)}
    assert len(last) > 3


def test_core_identities():
    expected = [[index, index % 2, 3] for index in range(6)]
    np.testing.assert_array_equal(compute("identities", shape=(6, 3), blocks=3), expected)


def test_blocks_without_flags_may_outnumber_the_cores():
    np.testing.assert_array_equal(compute("store_index", 1, shape=100, blocks=100, cores=4), np.arange(100))
    with pytest.raises(SimulatorFault, match="hazard"):
        compute("store_index", 0, shape=1, blocks=100, cores=4)


def test_launches_are_ordered_and_on_chip_memory_does_not_carry_over():
    with Session(SOC) as session:
        addresses = add_buffers(session, output=np.empty(5, np.float32))
        assert launch(session, "store_output", addresses, 5, 5) == 0
        assert launch(session, "store_output", addresses, 5, 5) == 0
        assert launch(session, "store_output", addresses, 4, 5) != 0
        assert launch(session, "store_output", addresses, 5, 5) != 0
        with pytest.raises(SimulatorFault, match="uninitialized"):
            session.finish()


def ring_groups(**options):
    return run("ring_sums", 3, output=np.empty((4, 8), np.float32), blocks=4, **options).sync_groups


def test_sync_groups_join_sets_with_their_waits():
    assert {tuple(sorted(site.what for site in group)) for group in ring_groups()} == {
        ("AIV PipeBarrier<PIPE_ALL>",),
        ("AIV CrossCoreSetFlag<0, PIPE_MTE3>(3)", "AIV CrossCoreWaitFlag(3)"),
        *((f"AIV SetFlag<{pair}>(0)", f"AIV WaitFlag<{pair}>(0)") for pair in ("MTE2_MTE3", "MTE2_V", "V_MTE3")),
    }
    assert ring_groups(seed=1) == ring_groups(seed=2)


def test_skipping_a_needed_group_is_reported():
    kinds = []
    for group in ring_groups():
        with pytest.raises(SimulatorFault) as caught:
            ring_groups(skip_syncs=group)
        kinds.append(caught.value.kind)
    assert sorted(kinds) == ["hazard"] * 4 + ["missing_barrier"]


def test_a_needless_group_can_be_skipped():
    groups = run("scalar_barrier", 0).sync_groups
    (needless,) = (group for group in groups if "PIPE_V" in min(group).what)
    assert set(run("scalar_barrier", 0, skip_syncs=needless).sync_groups) == set(groups) - {needless}


def test_bad_arguments_name_their_cause():
    with Session(SOC) as session:
        session.add_buffer("a", 4096, 64, "input")
        session.add_buffer("alias", 4096, 32, "input")
        with pytest.raises(ValueError, match="'b' overlaps"):
            session.add_buffer("b", 4096 + 62, 64, "output")
        with pytest.raises(ValueError, match="unknown role 'scratch'"):
            session.add_buffer("c", 0, 0, "scratch")
        with pytest.raises(ValueError, match="-1 bytes"):
            session.add_buffer("d", 0, -1, "input")
        with pytest.raises(ValueError, match="unknown memory 'L2'"):
            session.name_region("L2", 0, 32, "tile")
    with pytest.raises(ValueError, match="closed"):
        session.finish()
    with pytest.raises(ValueError, match="0 cube cores"):
        Session(SOC, cores=0)
    with pytest.raises(ValueError, match="unknown timing constant 'hop'"):
        Session(SOC, Options(timing=True, constants={"hop": 1}))
    with pytest.raises(ValueError, match="nd2nz_bytes_per_ns cannot be 0"):
        Session(SOC, Options(timing=True, constants={"nd2nz_bytes_per_ns": 0}))


def test_the_package_does_not_import_torch():
    check = "import sys, gru_codegen.simulator; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "False"


PROGRAM = """
#include <cstdio>
#include "ascend_sim_runtime.h"
#include "ordering.cpp"

int main() {
    for (uint32_t blocks = 3; blocks > 1; --blocks) {
        const AscendSimOptions options = ascend_sim_default_options();
        void* const session = ascend_sim_create(&options);
        float output[3] = {};
        ascend_sim_add_buffer(session, "y", output, sizeof(output), ASCEND_SIM_OUTPUT);
        const Arguments arguments{nullptr, reinterpret_cast<uint8_t*>(output), nullptr, {1}};
        store_index(session, blocks, &arguments);
        const int status = ascend_sim_finish(session);
        std::printf("%d %g [%s]\\n", status, output[2], ascend_sim_fault_kind(session));
        ascend_sim_destroy(session);
    }
}
"""


def test_the_runtime_works_without_python(tmp_path):
    (tmp_path / "main.cpp").write_text(PROGRAM)
    toolchain = jit.find_toolchain("sim")
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{INCLUDE_DIR}", f"-I{KERNEL_DIR}"]
    subprocess.run(
        [toolchain.compiler, *toolchain.arguments, *flags, "main.cpp", build_runtime()], cwd=tmp_path, check=True
    )
    assert subprocess.check_output([tmp_path / "a.out"], text=True) == "0 2 []\n1 0 [output_unwritten]\n"


OUT_OF_MEMORY = """
import os, resource
from tests.simulator.test_session import compute, ring_start, ring_sums

compute("ring_sums", 1, data=ring_start()[:1], shape=(1, 8), blocks=1)  # loads the libraries
with open("/proc/self/statm") as statm:
    in_use = int(statm.read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**24, -1))
try:
    ring_sums(0)
except MemoryError as error:
    print(error)
resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
print(ring_sums(0).shape)
"""


def test_the_hosts_memory_running_out_is_not_blamed_on_the_kernel():
    printed = subprocess.run([sys.executable, "-c", OUT_OF_MEMORY], capture_output=True, text=True, check=True).stdout
    assert printed.startswith("this machine ran out of memory while simulating, which is no fault of the kernel")
    assert printed.endswith("(48, 8)\n")
