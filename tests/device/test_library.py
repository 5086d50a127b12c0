"""What a kernel's C library asks of CANN's runtime: the stream's cores, and batch mode."""

import ctypes

import pytest
import torch

from gru_codegen import GRUConfig, jit
from gru_codegen.config import variant_of
from gru_codegen.emit.abi import Status
from gru_codegen.emit.render import render
from gru_codegen.plan import make_plan
from gru_codegen.runtime.kernel import Problem, build_request
from tests.doubles.cann import FakeCann
from tests.standin import install_runtime

pytestmark = [pytest.mark.npu, pytest.mark.filterwarnings("error::RuntimeWarning")]
WITH_BARRIER = GRUConfig(hidden=32, tiling={"schedule": "split", "units": 16})
WITHOUT_BARRIER = GRUConfig(hidden=8, tiling={"schedule": "vector"})


class Client:
    """Calls the library as a C program does, with zeros for every tensor."""

    def __init__(self, config):
        sources = render(make_plan(variant_of(config), 1))
        self._library = ctypes.CDLL(str(jit.build(build_request(sources, "npu"), "npu")))
        self._library.gru_last_error.restype = ctypes.c_char_p
        self._memory = torch.zeros(len(sources.manifest.arguments) + 1, 2**18).npu()

    def launch(self, cores):
        """The status, and the reason."""
        *tensors, workspace = (ctypes.c_void_p(row.data_ptr()) for row in self._memory)
        given = ctypes.byref(Problem(2, 1, 2, cores, 1)), (ctypes.c_void_p * len(tensors))(*tensors)
        stream = ctypes.c_void_p(torch.npu.current_stream().npu_stream)
        status = self._library.gru_launch(*given, workspace, ctypes.c_uint64(self._memory[0].nbytes), stream)
        torch.npu.synchronize()
        return Status(status), self._library.gru_last_error().decode()


@pytest.mark.parametrize(("cube", "vector", "allowed"), [(24, 48, 24), (4, 48, 4), (24, 7, 3)])
def test_more_cores_than_the_stream_may_use_get_a_status_and_no_launch(runtime, cube, vector, allowed):
    client, side = Client(WITH_BARRIER), torch.npu.Stream()
    torch.npu.set_stream_limit(side, cube_num=cube, vector_num=vector)
    try:
        with torch.npu.stream(side), runtime.recorded() as calls:
            refused, accepted = client.launch(allowed + 1), client.launch(allowed)
    finally:
        torch.npu.reset_stream_limit(side)
    reason = f"cores is {allowed + 1}, but the stream may use {allowed}: it has {cube} cube and {vector} vector cores"
    assert (refused, accepted) == ((Status.TOO_MANY_CORES, reason), (Status.SUCCESS, ""))
    assert [call.name for call in calls].count("kernel") == 1


def use_toolkit(version, folder, monkeypatch):
    install_runtime(FakeCann(folder, version).home / "lib64")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(folder))


@pytest.mark.parametrize("version", ["8.5.0", "9.0.0"])
def test_a_kernel_with_a_barrier_gets_batch_mode_and_no_other_does(runtime, tmp_path, monkeypatch, capfd, version):
    use_toolkit(version, tmp_path / "cann", monkeypatch)
    with runtime.recorded() as calls:
        for config in (WITH_BARRIER, WITHOUT_BARRIER):
            assert Client(config).launch(2) == (Status.SUCCESS, "")
    assert [call.batch_mode for call in calls if call.name == "kernel"] == [True, False]
    assert "batch mode" not in capfd.readouterr().err


def test_a_toolkit_with_neither_way_to_batch_mode_is_reported_once(runtime, monkeypatch, capfd):
    monkeypatch.setenv("GRU_CODEGEN_NPU_FLAGS", "-DSTANDIN_WITHOUT_KEYWORD")
    client = Client(WITH_BARRIER)
    assert [client.launch(2)[0] for _ in range(2)] == [Status.SUCCESS] * 2
    assert capfd.readouterr().err.count("no batch mode") == 1
