"""The debug prints, the rules of Tanh and Sigmoid, and calls that the simulator lacks."""

import numpy as np
import pytest

from gru_codegen import BuildError, SimulatorFault, jit
from gru_codegen.simulator import kernel_request
from tests.simulator.harness import SOC, run

ONES = ", ".join(["1.000000"] * 8)


@pytest.mark.parametrize(
    ("case", "data", "printed"),
    [
        (0, None, "-3 7 ff 1.500000 0.250000 ok 0 100%\n"),
        (1, None, f"DumpTensor: desc=5, addr=0x0, data_type=float32, position=UB, dump_size=10\n[{ONES}, ?, ?]\n"),
        (
            2,
            np.arange(-1, 7, dtype=np.int32),
            "DumpTensor: desc=6, addr=0x0, data_type=int32, position=GM, dump_size=4\n[[-1, 0, 1],\n[2, -, -]]\n",
        ),
    ],
)
def test_a_print_shows_only_in_a_run_with_values(capfd, case, data, printed):
    run("prints", case, data=data)
    run("prints", case, data=data, arithmetic=False, hazards=False, timing=True)
    assert capfd.readouterr().out == printed


@pytest.mark.parametrize(
    ("kernel", "case", "cause"),
    [
        ("prints", 3, "printf.*no width or precision"),
        ("prints", 4, "argument 1 with %f"),
        ("prints", 5, "takes 2 arguments, but there are 1"),
        ("prints", 6, "dumpSize is 8000"),
        ("activations", 0, "Sigmoid.*TPipe"),
        ("activations", 1, "Tanh.*in place"),
        ("activations", 2, "sharedTmpBuffer overlaps"),
        ("activations", 3, "only 64 bytes"),
    ],
)
def test_what_the_page_forbids_is_a_fault(kernel, case, cause):
    with pytest.raises(SimulatorFault, match=rf"editing\.cpp:\d+.*{cause}"):
        run(kernel, case)


@pytest.mark.parametrize(
    ("statement", "lacking"),
    [
        ("Erf(t, t, 8);", "Erf"),
        ("AscendC::Gelu(t, t, 8);", "Gelu"),
        ("AscendC::TPipe pipe;", "TPipe"),
        ("t.SetValue(0, 1.0f);", "SetValue"),
        ("Add(t, t, t);", "this form of Add"),
        ("count = 1;", None),
    ],
)
def test_a_call_that_the_simulator_lacks_is_named(statement, lacking):
    text = f'#include "kernel_operator.h"\nusing namespace AscendC;\nvoid F(LocalTensor<float> t) {{ {statement} }}\n'
    with pytest.raises(BuildError) as caught:
        jit.build(kernel_request("lacking", {"k.cpp": text}, ["k.cpp"], SOC.name), "sim")
    said = str(caught.value)
    assert f"the simulator does not have {lacking} (k.cpp:3:" in said if lacking else "does not have" not in said
