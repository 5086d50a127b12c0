"""The two doubles together: a `<<<>>>` launch is recorded, computes, and fails where a device would."""

import ctypes

import pytest
import torch

from gru_codegen import jit
from gru_codegen.chip.socs import DEFAULT_SOC, SOCS
from gru_codegen.device import npu
from gru_codegen.errors import SimulatorFault
from gru_codegen.simulator import Session
from tests.doubles.npu import Device

SOURCE = """
#include "kernel_operator.h"
using namespace AscendC;

__global__ __mix__(1, 2) void copy_kernel(GM_ADDR from, GM_ADDR to) {
    InitSocState();
    if ASCEND_IS_AIV {
        GlobalTensor<float> src, dst;
        src.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(from) + 8 * GetBlockIdx());
        dst.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(to) + 8 * GetBlockIdx());
        LocalTensor<float> ub(TPosition::VECCALC, 0, 8);
        DataCopy(ub, src, 8);
        PipeBarrier<PIPE_ALL>();
        DataCopy(dst, ub, 8);
    }
    PipeBarrier<PIPE_ALL>();
}

extern "C" __attribute__((visibility("default"))) void copy(uint8_t* from, uint8_t* to, void* stream) {
    const uint32_t blocks = 2;
    copy_kernel<<<blocks, nullptr, stream>>>(
        from, to);
}
"""
VALUES = torch.arange(32.0)


@pytest.fixture
def copy(fake_cann):
    function = jit.load(jit.BuildRequest("copy", {"copy.asc": SOURCE}, ("copy.asc",)), "npu").copy
    function.argtypes = [ctypes.c_void_p] * 3
    return function


def test_a_launch_is_recorded_and_computes(fake_npu, copy):
    device, side = Device(1), fake_npu.new_stream(1)
    with fake_npu.on_stream(side), npu.guard(device):
        source = npu.plain(fake_npu.tensor(VALUES.reshape(8, 4), 1).t())
        result = npu.empty((4, 8), torch.float32, device)
        copy(source.data_ptr(), result.data_ptr(), npu.stream(device))
    assert torch.equal(fake_npu.cpu(result), VALUES.reshape(8, 4).t())
    assert fake_npu.kinds() == ["set_device", "op", "empty", "drain", "launch", "set_device"]

    (launch,) = fake_npu.details("launch")
    assert (launch.stream, launch.blocks, len(launch.storages)) == (side.handle, 2, 2)
    del source, result
    assert [storage() for storage in launch.storages] == [None, None]


@pytest.mark.parametrize(
    ("source_index", "stream_index", "error", "cause"),
    [(1, 0, SimulatorFault, r"copy\.asc:12"), (0, 1, RuntimeError, "not a stream of npu:0")],
)
def test_memory_or_a_stream_of_another_device_faults(fake_npu, copy, source_index, stream_index, error, cause):
    source, result = fake_npu.tensor(VALUES, source_index), npu.empty((32,), torch.float32, Device(0))
    copy(source.data_ptr(), result.data_ptr(), npu.stream(Device(stream_index)))
    with pytest.raises(error, match=cause):
        fake_npu.cpu(result)


def test_without_the_double_of_torch_npu_the_stream_is_a_session(copy):
    result = torch.zeros(32)
    with Session(SOCS[DEFAULT_SOC]) as session:
        session.add_buffer("from", VALUES.data_ptr(), VALUES.nbytes, "input")
        session.add_buffer("to", result.data_ptr(), result.nbytes, "output")
        copy(VALUES.data_ptr(), result.data_ptr(), session.stream)
        assert session.finish().launches == 1
    assert torch.equal(result, VALUES)
