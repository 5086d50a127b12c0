"""A step's scalar work on a cube core: what the model charges, and what compiled code executes."""

import ctypes
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.baseline import native
from benchmarks.baseline.memory import Memory
from benchmarks.baseline.recurrence import Layer, launch_recurrence
from benchmarks.scalar_work.compiled import Counter, build
from benchmarks.shapes import Shape
from gru_codegen.chip.socs import SOCS
from gru_codegen.emit.render import render
from gru_codegen.plan import make_plan
from gru_codegen.runtime.kernel import Kernel, Launch
from gru_codegen.runtime.simulation import model_time
from gru_codegen.simulator import Options, Report, Session
from gru_codegen.spec.variant import Sizes

Constants = Mapping[str, float] | None
SHORT, LONG = 4, 16


class Work(NamedTuple):
    """For one step."""

    instructions: float
    charged_cycles: float

    @property
    def ratio(self) -> float:
        return self.charged_cycles / self.instructions


def ours(shape: Shape, constants: Constants = None, **features: bool) -> Work:
    sources = render(make_plan(shape.variant(**features), shape.batch))
    kernel, manifest = Kernel(sources, "sim"), sources.manifest
    library = build(manifest.name, sources.files, manifest.units)

    def launch(steps: int) -> Launch:
        return Launch(kernel, Sizes(steps, shape.batch, steps * shape.batch))

    def executed(steps: int) -> int:
        counter, call, address = Counter(), launch(steps), ctypes.c_void_p
        tensors = (address * len(manifest.arguments))(*[counter.stream] * len(manifest.arguments))
        size, stream = ctypes.c_uint64(call.workspace_size), address(counter.stream)
        kernel.check(library.gru_launch(ctypes.byref(call.problem), tensors, stream, size, stream), call.problem)
        return counter.instructions.value

    return _per_step(shape, executed, lambda steps: model_time(launch(steps), constants=constants))


def baseline(shape: Shape, constants: Constants = None) -> Work:
    """Of its first layer, on all cores."""
    config, soc = shape.config, SOCS[shape.config.soc]
    layer = Layer(soc, config.dtype, 1, shape.batch, config.input, config.hidden)
    files = {path.name: path.read_text() for path in native.KERNEL_DIR.iterdir()}
    library = build("gru_baseline", files, ["launchers.cpp"])

    def launch(session: Session | Counter, steps: int) -> None:
        memory = Memory(session)
        tensors = {name: memory.buffer(name, 1 << 28) for name in ("x", "weight_ih", "weight_hh", "states", "y")}
        launch_recurrence(memory, replace(layer, steps=steps), soc.cube_cores, reverse=False, **tensors)

    def executed(steps: int) -> int:
        counter = Counter()
        with patch.object(native, "_library", lambda: library):
            launch(counter, steps)
        return counter.instructions.value

    def modelled(steps: int) -> Report:
        with Session(soc, Options(arithmetic=False, hazards=False, timing=True, constants=constants or {})) as session:
            launch(session, steps)
            return session.finish()

    return _per_step(shape, executed, modelled)


def _per_step(shape: Shape, executed: Callable[[int], int], modelled: Callable[[int], Report]) -> Work:
    def charged(steps: int) -> float:
        timing = modelled(steps).timing
        assert timing
        return timing.pipe_busy["AIC.S"] * timing.modelled_us * SOCS[shape.config.soc].clock_mhz

    return Work(*((count(LONG) - count(SHORT)) / (LONG - SHORT) for count in (executed, charged)))
