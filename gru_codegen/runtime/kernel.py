"""Builds a variant's sources and calls their C entry points. Knows addresses, not tensors."""

import ctypes
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from .. import jit, simulator
from ..emit.abi import ABI_VERSION, Status
from ..emit.manifest import Sources
from ..emit.render import render
from ..errors import BuildError, LaunchError
from ..jit.cann import find_cann
from ..spec.flags import flags_of
from ..spec.variant import Sizes, Variant
from .planning import PLANNER


class Problem(ctypes.Structure):
    """GruProblem of gru_api.h."""

    _fields_ = (
        ("steps", ctypes.c_int64),
        ("batch", ctypes.c_int64),
        ("tokens", ctypes.c_int64),
        ("cores", ctypes.c_int32),
        ("dropout_scale", ctypes.c_float),
    )


def build_request(sources: Sources, target: jit.Target) -> jit.BuildRequest:
    manifest = sources.manifest
    if target == "sim":
        request = simulator.kernel_request(manifest.name, sources.files, manifest.units, manifest.config.soc)
    else:
        request = jit.BuildRequest(manifest.name, sources.files, manifest.units, manifest.config.soc)
    flags = "--sources DIR" if sources.edited else f"{flags_of(manifest.variant)} --batch {manifest.planned_batch}"
    recipe = f"python -m gru_codegen build {flags} --target {target}"
    return replace(request, purpose=f"batch class {manifest.planned_batch}", recipe=recipe)


def default_target() -> jit.Target:
    """npu where a CANN toolkit is named or found."""
    try:
        jit.find_toolchain("npu")
    except BuildError:
        return "npu" if os.environ.get("ASCEND_HOME_PATH") else "sim"
    return "npu"


def precompile(sources: Sources, target: jit.Target) -> Path:
    """Put all that a launch will load into the cache."""
    if target == "sim":
        simulator.build_runtime()
    elif os.environ.get("ASCEND_HOME_PATH"):
        find_cann()  # or a wrong path would pass for as long as the cache holds some other toolkit's build
    return jit.build(build_request(sources, target), target)


class Kernel:
    """A built and loaded variant."""

    def __init__(self, sources: Sources, target: jit.Target) -> None:
        self.manifest = sources.manifest
        library = jit.load(build_request(sources, target), target)
        try:
            abi = library.gru_abi_version()
            self._workspace_size, self._launch = library.gru_get_workspace_size, library.gru_launch
        except AttributeError as error:
            raise BuildError(f"{self.manifest.name} lacks an entry point: {error}") from None
        if abi != ABI_VERSION:
            raise BuildError(f"{self.manifest.name} has C API version {abi}; this gru_codegen calls {ABI_VERSION}")
        problem, address, size = ctypes.POINTER(Problem), ctypes.c_void_p, ctypes.c_uint64
        self._workspace_size.argtypes = (problem, ctypes.POINTER(size))
        self._launch.argtypes = (problem, address, address, size, address)
        self._last_error = getattr(library, "gru_last_error", None)  # the first release's folders have none
        # GruTensors holds nothing but pointers, in the order of the manifest's arguments.
        self._tensors = address * len(self.manifest.arguments)

    @property
    def entry_points(self) -> tuple[int, int, int]:
        """The addresses of gru_get_workspace_size, gru_launch and gru_last_error, with 0 for one that is absent."""
        size, launch, error = (
            ctypes.cast(function or 0, ctypes.c_void_p).value or 0
            for function in (self._workspace_size, self._launch, self._last_error)
        )
        return size, launch, error

    def workspace_size(self, problem: Problem) -> int:
        size = ctypes.c_uint64()
        self.check(self._workspace_size(problem, size), problem)
        return size.value

    def launch(self, problem: Problem, addresses: Sequence[int], workspace: int, size: int, stream: int) -> int:
        """Queue the kernel and return its status. An absent tensor has address 0."""
        status: int = self._launch(problem, self._tensors(*addresses), workspace, size, stream)
        return status

    def check(self, status: int, problem: Problem) -> None:
        if status != Status.SUCCESS:
            cause = next((known.name for known in Status if known == status), status)
            need = f"; it needs {self.manifest.least_cores} or more" if status == Status.TOO_FEW_CORES else ""
            raise LaunchError(
                f"{self.manifest.name} returned GRU_{cause} for {problem.steps} steps, a batch of "
                f"{problem.batch} and {problem.cores} cores{need}"
            )


class Launch:
    """A kernel with the run-time values of a call, ready to be repeated."""

    def __init__(self, kernel: Kernel, sizes: Sizes, cores: int | None = None, dropout: float = 0.0) -> None:
        self.kernel = kernel
        self.sizes = sizes
        scale = 0.0 if dropout == 1 else 1 / (1 - dropout)
        cores = cores or kernel.manifest.config.cores
        self.problem = Problem(sizes.steps, sizes.batch, sizes.tokens, cores, scale)
        self.workspace_size = kernel.workspace_size(self.problem)


_batch_class = lru_cache(maxsize=1024)(PLANNER.batch_class)


def load_kernel(variant: Variant, batch: int, target: jit.Target) -> Kernel:
    """Plan, render, build and load, each only if this process has not done so before."""
    return load_class(variant, _batch_class(variant, batch), target)


@cache
def load_class(variant: Variant, planned: int, target: jit.Target) -> Kernel:
    return Kernel(render(PLANNER.plan_for_class(variant, planned)), target)
