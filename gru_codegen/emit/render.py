"""Turns a plan into source text. Writes nothing."""

import json
import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..chip.arch import ARCH
from ..plan import Plan
from ..plan.team import tiling_of
from ..spec.gates import GATE_OUTPUTS, GATES, TAPE_FORMAT, TAPE_PLANES
from ..spec.variant import Argument
from .abi import ABI_VERSION, Status
from .abreast import Abreast
from .hooks import Hooks
from .manifest import Manifest, Region, Sources, WorkspaceSizes, fingerprint

_TEMPLATES = {
    "gru_kernel.asc": "kernel.asc.j2",
    "gru_helpers.h": "helpers.h.j2",
    "gru_schedule.h": "schedule.h.j2",
    "gru_launch.asc": "host/launch.asc.j2",
    "gru_tiling.cpp": "host/tiling.cpp.j2",
    "gru_tiling.h": "host/tiling.h.j2",
    "gru_error.cpp": "host/error.cpp.j2",
    "gru_api.h": "host/api.h.j2",
}
_UNITS = ("gru_launch.asc", "gru_tiling.cpp", "gru_error.cpp")
_C_TYPES = {
    "fp32": "float",
    "fp16": "half",
    "bf16": "bfloat16_t",
    "int32": "int32_t",
    "int64": "int64_t",
    "bool": "uint8_t",
}
_ONES = {"fp32": "0x3F800000", "fp16": "0x3C003C00", "bf16": "0x3F803F80"}
_ROUNDING = {"fp16": "F322F16", "bf16": "F322BF16"}  # the modes of Fixpipe
_LIST_WIDTH = 104


def render(plan: Plan) -> Sources:
    variant, context, per = plan.variant, template_context(plan), plan.workspace.per
    files = {name: render_template(template, context) for name, template in _TEMPLATES.items()}
    manifest = Manifest(
        abi=ABI_VERSION,
        name=variant.name,
        config=variant.config,
        features=variant.features,
        planned_batch=plan.batch,
        tiling=tiling_of(plan.team, plan.cube),
        reason=plan.reason,
        least_cores=plan.team.least_cores,
        workspace=WorkspaceSizes(per("block"), per("team") + per("call"), per("token")),
        buffers=tuple(Region(each.name, each.memory, each.offset, each.size) for each in plan.buffers),
        arguments=variant.arguments(),
        units=_UNITS,
        files={name: fingerprint(text.encode()) for name, text in files.items()},
        tape_format=TAPE_FORMAT,
    )
    return Sources(manifest, files)


def render_template(template: str, context: dict[str, Any]) -> str:
    return _environment().get_template(template).render(context, template=template)


def template_context(plan: Plan) -> dict[str, Any]:
    variant, arguments = plan.variant, plan.variant.arguments()
    groups: dict[str, list[Argument]] = {}
    for argument in arguments:
        groups.setdefault(argument.name, []).append(argument)
    addresses = [f"Address(tensors->{argument.label})" for argument in arguments]
    parameters = [f"GM_ADDR {_parameter(argument)}" for argument in arguments]
    return {
        "plan": plan,
        "has": plan.has,
        "kernel_name": _kernel_name(plan),
        "team": plan.team,
        "cube": plan.cube,
        "variant": variant,
        "config": variant.config,
        "features": variant.features,
        "gates": GATES,
        "gate_outputs": GATE_OUTPUTS,
        "tape_planes": TAPE_PLANES,
        "arithmetic": plan.team.arithmetic,
        "parts": plan.team.arithmetic.templates,
        "arch": ARCH,
        "abi_version": ABI_VERSION,
        "statuses": list(Status),
        "tensors": [
            {"name": name, "extent": "" if group[0].sublayer is None else "[kSublayers]"}
            for name, group in groups.items()
        ],
        "argument_groups": groups,
        "launch_arguments": _wrapped([*addresses, "Address(workspace)", "tiling"]),
        "kernel_parameters": _wrapped([*parameters, "GM_ADDR workspace"]),
        "kernel_tensors": _wrapped([*map(_initialiser, groups.values()), "workspace"]),
    }


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parents[1] / "templates"),
        undefined=StrictUndefined,
        extensions=[Hooks, Abreast],
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(ctype=_C_TYPES.__getitem__, ones=_ONES.__getitem__, rounding=_ROUNDING.__getitem__)
    environment.filters.update(packed=_packed, shapes=_shapes, camel=_camel, pascal=_pascal)
    environment.filters.update(uncapitalized=lambda name: name[0].lower() + name[1:])
    return environment


def _kernel_name(plan: Plan) -> str:
    """One process may load several tilings of a variant, and CANN's runtime is told each kernel's name."""
    team, cube = plan.team, plan.cube
    numbers = json.dumps([team.units, team.halves, team.groups, team.rows, team.wavefront, team.wave_steps, cube])
    return f"{plan.variant.name}_{team.schedule}_{fingerprint(numbers.encode())[:6]}"


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def _packed(fields: Sequence[int], bits: int) -> str:
    """With the first in the lowest bits."""
    return hex(sum(field << index * bits for index, field in enumerate(fields)))


def _pascal(name: str) -> str:
    return _camel(f"_{name}")


def _parameter(argument: Argument) -> str:
    return _camel(argument.name) + ("" if argument.sublayer is None else str(argument.sublayer))


def _initialiser(group: Sequence[Argument]) -> str:
    names = ", ".join(map(_parameter, group))
    return names if group[0].sublayer is None else f"{{{names}}}"


def _shapes(group: Sequence[Argument]) -> str:
    shapes = dict.fromkeys(argument.shape for argument in group)
    return " in layer 0, then ".join("".join(f"[{size}]" for size in shape) for shape in shapes)


def _wrapped(items: Iterable[str]) -> str:
    """A comma-separated list that breaks only after its commas."""
    text = ", ".join(item.replace("GM_ADDR ", "GM_ADDR\0") for item in items)
    return textwrap.fill(text, _LIST_WIDTH, break_on_hyphens=False).replace("\0", " ")
