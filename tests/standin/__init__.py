"""The real torch_npu over our own stand-in for CANN, with kernels on the simulator.

    python -m tests.standin -m pytest -m npu      runs `python -m pytest -m npu` on it

docs/internals/launch.md says what it models.
"""

from .control import Call, Runtime
from .installation import chip_variables, environment, install_runtime

__all__ = ["Call", "Runtime", "chip_variables", "environment", "install_runtime"]
