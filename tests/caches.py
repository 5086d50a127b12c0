"""For a test that needs a cache of its own, and should not pay for the libraries that every process needs."""

import shutil

from gru_codegen import simulator
from gru_codegen.device.native import build as native


def seed(cache):
    """Copies the simulator and the native operator from the run's cache. Each takes as long as ten kernels."""
    for library in (simulator.build_runtime(), native.precompile()):
        shutil.copytree(library.parent, cache / library.parent.name)
