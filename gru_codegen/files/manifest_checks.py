"""Refuses a manifest that disagrees with itself or with its sources. Tensors are allocated from what it says."""

from dataclasses import replace
from itertools import zip_longest
from pathlib import PurePath

from ..chip.arch import ARCH
from ..emit.abi import ABI_VERSION
from ..emit.manifest import Manifest, Sources
from ..errors import ConfigError
from ..spec.gates import TAPE_FORMAT
from ..spec.variant import Argument, Variant

_UNIT_SUFFIXES = (".asc", ".cpp", ".cc", ".cxx")
_FIRST_TAPE_PLANES = 5


def check_manifest(manifest: Manifest) -> None:
    variant = manifest.variant
    if manifest.abi != ABI_VERSION:
        raise ConfigError(f"abi is {manifest.abi}, but this gru_codegen calls version {ABI_VERSION} of the C API")
    if manifest.name != variant.name:
        raise ConfigError(
            f"name is {manifest.name!r:.200}, but config and features describe {variant.name}. "
            "To change the variant, emit it again"
        )
    if not 1 <= manifest.least_cores <= variant.config.cores:
        raise ConfigError(f"least_cores is {manifest.least_cores}, but config allows 1 to {variant.config.cores}")
    if manifest.planned_batch < 1:
        raise ConfigError(f"planned_batch is {manifest.planned_batch}, which is not a batch size")
    if manifest.tiling.schedule is None:
        raise ConfigError("tiling names no schedule")
    _check_arguments(manifest)
    _check_memory(manifest)
    _check_files(manifest)


def check_sources(sources: Sources) -> None:
    """A variant's name holds all of its sizes, and is its namespace in the sources."""
    name = sources.manifest.name
    if not any(name in text.replace("::", " ").split() for text in sources.files.values()):
        raise ConfigError(f"it describes {name}, but the sources beside it are of another variant")


def _check_arguments(manifest: Manifest) -> None:
    if not 1 <= manifest.tape_format <= TAPE_FORMAT:
        raise ConfigError(f"tape_format is {manifest.tape_format}, but this gru_codegen knows 1 to {TAPE_FORMAT}")
    needed = _with_first_tape(manifest.variant) if manifest.tape_format == 1 else manifest.variant.arguments()
    for index, (found, expected) in enumerate(zip_longest(manifest.arguments, needed)):
        if found != expected:
            raise ConfigError(f"argument {index} is {_described(found)}, but config needs {_described(expected)}")


def _with_first_tape(variant: Variant) -> tuple[Argument, ...]:
    """The arguments in folders of the first release, whose tape is fp32 in every dtype."""
    config = variant.config
    shape = (config.layers * config.directions, "tokens", _FIRST_TAPE_PLANES, config.hidden)
    return tuple(
        replace(each, dtype="fp32", shape=shape) if each.name == "tape" else each for each in variant.arguments()
    )


def _described(argument: Argument | None) -> str:
    if argument is None:
        return "nothing"
    role = f"optional {argument.role}" if argument.optional else argument.role
    return f"the {role} {argument.label!r} of {argument.dtype!r} {list(argument.shape)}"


def _check_memory(manifest: Manifest) -> None:
    for name, size in vars(manifest.workspace).items():
        if size < 0:
            raise ConfigError(f"workspace.{name} is {size}, which is not a size")
    for buffer in manifest.buffers:
        capacity = ARCH.capacity[buffer.memory]
        if not buffer.name.isprintable():
            raise ConfigError(f"{buffer.name!r} is not the name of a buffer")
        if not 0 <= buffer.offset <= buffer.offset + buffer.size <= capacity:
            raise ConfigError(
                f"buffer {buffer.name!r}, {buffer.size} bytes at {buffer.offset}, "
                f"is not inside the {capacity} bytes of {buffer.memory}"
            )


def _check_files(manifest: Manifest) -> None:
    for name in manifest.files:
        if PurePath(name).name != name or not name.isprintable() or name.startswith(("-", "@")):
            raise ConfigError(f"files lists {name!r}, which is not a plain file name")
    if not manifest.units or len(set(manifest.units)) < len(manifest.units):
        raise ConfigError(f"units must list each file to compile once, got {list(manifest.units)}")
    for unit in manifest.units:
        if unit not in manifest.files or not unit.endswith(_UNIT_SUFFIXES):
            raise ConfigError(f"units lists {unit!r}, which is not a C++ or Ascend C source in files")
