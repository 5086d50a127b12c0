"""Builds an exported CANN operator against the stand-ins in cann_op/, and calls it as aclnn would, on the simulator."""

import ctypes
import os
import re
import subprocess
from collections import namedtuple
from ctypes import byref, c_bool, c_char_p, c_int64, c_uint64, c_void_p
from pathlib import Path

import torch

from gru_codegen.chip.socs import DEFAULT_SOC, SOCS
from gru_codegen.simulator import INCLUDE_DIR, Session
from gru_codegen.spec.fused_gru import ATTRIBUTES, INPUTS, LISTS
from tests.doubles.vendor import acl_headers

DOUBLES = Path(__file__).parent
INCLUDES = [f"-I{folder}" for folder in (DOUBLES / "cann_op", DOUBLES.parent / "standin/include", INCLUDE_DIR)]
DTYPES = {torch.float32: 0, torch.float16: 1, torch.int32: 3, torch.int64: 9, torch.bfloat16: 27}
SYSTEM_WORKSPACE = 16 << 20

# A tensor without memory, whose shape may hold the -1 and -2 of a graph.
Described = namedtuple("Described", "shape dtype")
Tiled = namedtuple("Tiled", "executor workspace key blocks schedule_mode")


class Refused(Exception):
    """Holds the aclnn status."""


def build(project, *, kernels=True):
    """As CANN does: the host files as C++11, and the kernel file once for each combination of dtypes."""
    flags = ["g++", "-fPIC", "-Wall", "-Wextra", "-Werror", f"-I{project}", *INCLUDES, f"-I{acl_headers()}"]
    (project / "host.cpp").write_text("".join(f'#include "{each}"\n' for each in project.glob("op_host/*.cpp")))
    units = {"host.o": ["-std=c++11", "host.cpp"], "executor.o": ["-std=c++17", DOUBLES / "cann_op/executor.cpp"]}
    pairs = re.findall(r"X == (\w+) && ORIG_DTYPE_HN == (\w+)", (project / "op_kernel/fused_gru.cpp").read_text())
    for x, hn in set(pairs) if kernels else ():
        dtypes = [f"-DORIG_DTYPE_X={x}", f"-DORIG_DTYPE_HN={hn}"]
        units[f"{x}_{hn}.o"] = ["-std=c++17", *dtypes, DOUBLES / "cann_op/wrapper.cpp"]
    for name, arguments in units.items():
        subprocess.run([*flags, "-c", *arguments, "-o", name], cwd=project, check=True)
    # Two packages in one process must not share their tables.
    subprocess.run(["g++", "-shared", "-Wl,-Bsymbolic", *units, "-o", "libcust_opapi.so"], cwd=project, check=True)
    return Operator(project / "libcust_opapi.so")


class Operator:
    """A call is given by the operator's input and attribute names. The chip has STANDIN_CORES cores."""

    def __init__(self, path):
        self.path, self._library = path, ctypes.CDLL(str(path))
        self._library.aclCreateTensor.restype = self._library.aclCreateTensorList.restype = c_void_p

    def infer(self, **call):
        outputs = [self._tensor(Described((), torch.int32)) for _ in range(2)]
        self._first_stage(call, outputs, None, None)
        names, found = {code: dtype for dtype, code in DTYPES.items()}, []
        for output in outputs:
            numbers = (c_int64 * 9)()
            rank = self._library.fake_describe_tensor(output, numbers)
            found.append(Described(tuple(numbers[1 : 1 + rank]), names[numbers[0]]))
        return found

    def tile(self, outputs=None, **call):
        size, executor, numbers = c_uint64(), c_void_p(), (c_int64 * 3)()
        self._first_stage(call, map(self._tensor, outputs or self.infer(**call)), byref(size), byref(executor))
        self._library.fake_describe_launch(executor, numbers)
        return Tiled(executor, size.value, *numbers)

    def __call__(self, **call):
        outputs = [torch.empty(shape, dtype=dtype) for shape, dtype in self.infer(**call)]
        tiled = self.tile(outputs, **call)
        memory = torch.empty(tiled.workspace + 512, dtype=torch.uint8)
        workspace = memory.data_ptr() + -memory.data_ptr() % 512
        with Session(SOCS[DEFAULT_SOC], cores=int(os.environ["STANDIN_CORES"])) as session:
            for name in INPUTS:
                for tensor in call.get(name, []) if name in LISTS else [call.get(name)]:
                    if tensor is not None:
                        session.add_buffer(name, tensor.data_ptr(), tensor.nbytes, "input")
            for tensor in outputs:
                session.add_buffer("output", tensor.data_ptr(), tensor.nbytes, "output")
            # CANN's own part is left out, so that a kernel that touches it faults.
            session.add_buffer("ours", workspace + SYSTEM_WORKSPACE, tiled.workspace - SYSTEM_WORKSPACE, "workspace")
            launch = c_void_p(workspace), c_uint64(tiled.workspace), tiled.executor, c_void_p(session.stream)
            assert self._library.aclnnFusedGru(*launch) == 0
            session.finish()
        return outputs

    def _first_stage(self, call, outputs, size, executor):
        inputs = [self._list(call.get(name, [])) if name in LISTS else self._tensor(call.get(name)) for name in INPUTS]
        values = [call.get(name, default) for name, default in ATTRIBUTES.items()]
        attributes = [c_char_p(value.encode()) if isinstance(value, str) else c_bool(value) for value in values]
        if status := self._library.aclnnFusedGruGetWorkspaceSize(*inputs, *attributes, *outputs, size, executor):
            raise Refused(status)

    def _list(self, tensors):
        members = (c_void_p * len(tensors))(*map(self._tensor, tensors))
        return c_void_p(self._library.aclCreateTensorList(members, c_uint64(len(tensors))))

    def _tensor(self, tensor):
        if tensor is None:
            return None
        dims, rank = (c_int64 * len(tensor.shape))(*tensor.shape), c_uint64(len(tensor.shape))
        address = c_void_p(tensor.data_ptr() if isinstance(tensor, torch.Tensor) else 0)
        dtype = DTYPES[tensor.dtype]
        return c_void_p(self._library.aclCreateTensor(dims, rank, dtype, None, c_int64(0), 2, dims, rank, address))
