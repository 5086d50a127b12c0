"""Where Python and C++ must both hold a number, they agree."""

import ctypes
import re
from itertools import product

import pytest

from gru_codegen import jit, simulator
from gru_codegen.chip.arch import ARCH
from gru_codegen.emit.render import render
from gru_codegen.plan import make_plan
from gru_codegen.runtime.kernel import Problem
from tests.kernels.variants import variant

SPLIT = """
#include "gru_tiling.h"
extern "C" GRU_EXPORT void split(const GruProblem* problem, int64_t* found) {
    NAME::GruTiling tiling{};
    found[0] = ComputeTiling(*problem, tiling);
    found[1] = tiling.teams;
    found[2] = tiling.rounds;
    found[3] = tiling.groups;
    found[4] = tiling.rowsPerVector;
}
"""


@pytest.mark.parametrize(
    ("keys", "planned"),
    [
        ({"hidden": 16}, 256),
        ({"hidden": 128, "direction": "bi", "soc": "910b4"}, 4),
        ({"hidden": 1024}, 256),
        ({"hidden": 256, "layers": 3, "wavefront": True}, 16),
        ({"hidden": 256, "backward": True}, 1),
        ({"hidden": 40, "layers": 2, "wavefront": True, "backward": True}, 64),
    ],
)
def test_the_planner_splits_the_rows_as_the_launcher_does(keys, planned):
    plan = make_plan(variant(**keys), planned)
    sources, config = render(plan), plan.variant.config
    files = {**sources.files, "split.cpp": SPLIT.replace("NAME", plan.variant.name)}
    library = jit.load(jit.BuildRequest("split", files, ("split.cpp", "gru_tiling.cpp"), config.soc), "sim")
    found = (ctypes.c_int64 * 5)()
    for steps, batch in product((1, 5, 70, 3000), (*range(1, 70), 255, 256, 257, 1000, 5001)):
        library.split(ctypes.byref(Problem(steps, batch, steps * batch, config.cores, 1)), found)
        split = plan.sharing.fastest(steps, batch)
        teams = plan.sharing.launched_teams(steps, batch) * plan.team.layers_abreast
        assert list(found) == [0, teams, split.rounds, split.groups, split.rows]
        assert found[1] * plan.team.slices <= config.cores


def test_the_simulator_has_the_planners_architecture():
    text = (simulator.SOURCE_DIR / "arch.h").read_text()
    memories = re.findall(r'\{"(UB|L\w+)", \(?(\d+) << 10(?:\) - (\d+))?,', text)
    assert {name: 1024 * int(kib) - int(less or 0) for name, kib, less in memories} == ARCH.capacity
    constants = {name: int(value) for name, value in re.findall(r"constexpr uint32_t (\w+) = (\d+);", text)}
    found = [constants[name] for name in ("kBlockBytes", "kLineBytes", "kFractalRows", "kRepeatBlocks")]
    assert found == [ARCH.granule, ARCH.gm_line, ARCH.fractal, 4 * ARCH.lanes // ARCH.granule]
