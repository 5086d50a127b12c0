"""The file to attach to a bug report."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..errors import ConfigError
from ..files.writing import replace_file
from .finding import Finding

_TITLE = "gru_codegen doctor report"
# A fixed list, since the rest of the environment may hold secrets.
_VARIABLES = (
    "ASCEND_HOME_PATH",
    "ASCEND_LAUNCH_BLOCKING",
    "ASCEND_RT_VISIBLE_DEVICES",
    "CXX",
    "GRU_CODEGEN_CACHE_DIR",
    "GRU_CODEGEN_NO_COMPILE",
    "GRU_CODEGEN_NPU_FLAGS",
    "GRU_CODEGEN_TIMING",
    "LD_LIBRARY_PATH",
    "TASK_QUEUE_ENABLE",
    "TORCH_DEVICE_BACKEND_AUTOLOAD",
)


def write_report(path: Path, findings: Sequence[Finding], summary: str) -> None:
    if path.is_file() and path.stat().st_size and not path.read_bytes().startswith(_TITLE.encode()):
        raise ConfigError(f"{path} is not an earlier report, so it is left alone. Choose another --report")
    variables = [f"{name}={os.environ[name]}" for name in _VARIABLES if name in os.environ]
    parts = [
        _TITLE,
        "\n".join(map(str, findings)),
        summary,
        "\n".join(["== environment", *variables]),
        *(f"== {each.topic}\n{each.details.strip()}" for each in findings if each.details.strip()),
    ]
    replace_file(path, ("\n\n".join(parts) + "\n").encode(errors="backslashreplace"))
