"""One variant as a CMake project with an example program and the simulator's sources."""

import re
from typing import TYPE_CHECKING

from ..chip.socs import SOCS
from ..emit.manifest import Sources, fingerprint
from ..errors import ConfigError
from ..files.folder import folder_texts
from ..jit.toolchain import NPU_FLAGS
from ..simulator import INCLUDE_DIR, SOURCE_DIR, runtime_unit
from ..spec.gates import GATE_OUTPUTS
from ..spec.variant import DTYPE_BYTES
from .c_names import DEFAULT_NAME, functions_in, renamed
from .folder import Edited
from .skeleton import copied, rendered

if TYPE_CHECKING:
    from ..weights import TrainedGru

# The example's reference has no backward pass, so it could not check these.
_TRAINING_FEATURES = ("backward", "tape", "dropout")
_API = "gru_api.h"
_CMAKE_SYNTAX = re.compile(r'["$;\\\[\]#]')


def c_project(
    sources: Sources, name: str = DEFAULT_NAME, trained: "TrainedGru | None" = None
) -> dict[str, str | bytes]:
    """The project's files by relative path."""
    _check(sources)
    variant, simulator, weights = sources.manifest.variant, _simulator(), None
    if trained:
        from .c_weights import c_weights  # it needs torch

        weights = c_weights(trained, variant)
    functions = functions_in(sources.files[_API])
    context = {
        "name": name,
        "renames": {old: renamed(old, name) for old in functions if name != DEFAULT_NAME},
        "has_last_error": "gru_last_error" in functions,  # the first release's folders have none
        "weights": weights,
        "variant": variant,
        "config": variant.config,
        "features": variant.features,
        "manifest": sources.manifest,
        "kernel_files": list(sources.files),
        "state_bytes": DTYPE_BYTES[variant.state_dtype],
        "soc": SOCS[variant.config.soc],
        "gate_names": GATE_OUTPUTS,
        "npu_flags": NPU_FLAGS,
        "simulator_fingerprint": fingerprint("".join(simulator.values()).encode()),
    }
    optional = {"example/trained.h.j2": weights, "checked_launch.cpp.j2": weights and weights.state_rows}
    own = rendered("c", context, without=[path for path, is_needed in optional.items() if not is_needed])
    if name != DEFAULT_NAME:
        own[f"model/{_API}"] = sources.files[_API]
    # The templates at the top level place the name themselves, because CMake's variables keep their GRU_.
    files: dict[str, str | bytes] = {
        renamed(path, name): renamed(text, name) if "/" in path else text for path, text in own.items()
    }
    if weights:
        files |= {f"model/{name}_weights.bin": weights.file(), f"example/{name}_recorded.bin": weights.recording}
    edited = sources.edited
    if name != DEFAULT_NAME and _API in edited:
        files[f"model/{renamed(_API, name)}"] = Edited(renamed(sources.files[_API], name))
    kernel = {
        f"kernel/{path}": Edited(text) if path in edited else text for path, text in folder_texts(sources).items()
    }
    return {**files, **kernel, **simulator}


def _check(sources: Sources) -> None:
    for feature in _TRAINING_FEATURES:
        if getattr(sources.manifest.features, feature):
            raise ConfigError(
                f"a C project is for inference, so it cannot serve --feature {feature}; "
                "`emit` writes that kernel with the same C API"
            )
    if _API not in sources.files:
        raise ConfigError(f"the sources have no {_API}")
    for path in filter(_CMAKE_SYNTAX.search, sources.files):
        raise ConfigError(f"CMake cannot build a file named {path!r}, so rename it")


def _simulator() -> dict[str, str]:
    runtime = runtime_unit("src/")
    return {
        **copied(INCLUDE_DIR, "simulator/include/"),
        **copied(SOURCE_DIR, "simulator/src/"),
        "simulator/runtime.cpp": f"// The simulator as one unit, which compiles faster than many.\n{runtime}",
    }
