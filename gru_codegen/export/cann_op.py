"""A custom-operator project for CANN, whose operator FusedGru holds the kernels of one or more variants.

Each kernel's body and tiling arithmetic are cut out of the sources of its direct launch, so the text is the same.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import groupby

from ..chip.socs import SOCS
from ..emit.manifest import Sources
from ..emit.render import render, render_template
from ..errors import ConfigError, TilingError
from ..plan import batch_classes, batch_range, make_plan
from ..spec.fused_gru import ATTRIBUTES, FEATURES, INPUTS, LISTS, OUTPUTS, direction_attribute
from ..spec.variant import Variant
from .c_project import c_project
from .folder import Edited
from .skeleton import rendered

_FEWEST_CORES = min(soc.cube_cores for soc in SOCS.values())
# The parts of the C project's example that make inputs, reach the device and judge a result.
_EXAMPLE = (
    "comparison.h",
    "device.h",
    "device_npu.cpp",
    "inputs.h",
    "numbers.h",
    "recurrence.h",
    "reference.h",
    "sizes.h",
)
_CUT_FROM_SOURCES = ("op_kernel/kernel_", "op_kernel/fused_gru_tiling.h", "op_host/kernels.cpp")
_GE_TYPES = {"fp32": "DT_FLOAT", "fp16": "DT_FLOAT16", "bf16": "DT_BF16"}


@dataclass(frozen=True)
class _Kernel:
    sources: Sources
    most_batch: int
    """The largest batch that it is chosen for, or 0 for any."""

    @property
    def variant(self) -> Variant:
        return self.sources.manifest.variant

    @property
    def dtypes(self) -> tuple[str, str]:
        """Of the data and of the state."""
        return _GE_TYPES[self.variant.config.dtype], _GE_TYPES[self.variant.state_dtype]

    @property
    def direction(self) -> str:
        return direction_attribute(self.variant.config.direction, self.variant.config.recurrence)

    @property
    def has_barrier(self) -> bool:
        return "__schedmode__(1)" in self.sources.files["gru_kernel.asc"]

    @property
    def fields(self) -> dict[str, list[int | None]]:
        """The members of its `Tensors`, each with its sublayers."""
        groups = groupby(self.sources.manifest.arguments, lambda argument: argument.name)
        return {name: [argument.sublayer for argument in group] for name, group in groups}

    def namespace_in(self, file: str) -> str:
        name = self.sources.manifest.name
        body = _cut(self.sources, file, rf"^namespace {name} \{{$.*^\}}  // namespace {name}$")
        return self.sources.expanded(body)


def cann_operator(variants: Sequence[Variant], batch: int | None = None) -> dict[str, str | bytes]:
    """The project's files by relative path. Without `batch`, each variant gets a kernel for every batch class."""
    _check(variants)
    served = _with_and_without_lengths(variants)
    return _project([kernel for variant in served for kernel in _kernels_of(variant, batch)])


def edited_cann_operator(sources: Sources) -> dict[str, str | bytes]:
    """The project around the one kernel of an emitted folder."""
    _check([sources.manifest.variant])
    if "RunGru(" not in sources.files.get("gru_kernel.asc", ""):
        raise ConfigError("the kernel has no function RunGru for the operator to call; emit it again with this version")
    files = _project([_Kernel(sources, 0)])
    if not sources.edited:
        return files
    return {name: Edited(text) if name.startswith(_CUT_FROM_SOURCES) else text for name, text in files.items()}


def _check(variants: Sequence[Variant]) -> None:
    for variant in variants:
        for feature, wanted in asdict(variant.features).items():
            if wanted and feature not in FEATURES:
                raise ConfigError(
                    f"FusedGru cannot serve --feature {feature}, only {' and '.join(FEATURES)}; "
                    "`emit` writes that kernel"
                )
    # What a call's tensors and attributes show is all that can choose between variants.
    calls = [replace(variant, config=replace(variant.config, precision="exact")).name for variant in variants]
    for call in calls:
        if calls.count(call) > 1:
            raise ConfigError(
                f"two configs serve the same calls, those of {call}. "
                "One operator cannot hold configs that differ only in precision, soc or tiling"
            )


def _with_and_without_lengths(variants: Sequence[Variant]) -> Iterator[Variant]:
    """The operator's `lengths` is optional, and a kernel's is not. The example calls the very first."""
    for variant in variants:
        yield variant
        yield replace(variant, features=replace(variant.features, lengths=not variant.features.lengths))


def _kernels_of(variant: Variant, batch: int | None) -> list[_Kernel]:
    """In the order in which the operator's tiling tries them. Batch classes with the same kernel share it."""
    by_class = [list(_sources_for(variant, each)) for each in ([batch] if batch else batch_classes(variant))]
    *bounded, last = [list(same)[-1] for _, same in groupby(by_class, _texts)]
    limits = [batch_range(variant, choices[0].manifest.planned_batch)[1] for choices in bounded]
    served = zip([*bounded, last], [*limits, None], strict=True)
    return [_Kernel(sources, most or 0) for choices, most in served for sources in choices]


def _sources_for(variant: Variant, batch: int) -> Iterator[Sources]:
    """The planner's kernel and, if some chips have too few cores for it, one for them."""
    sources = render(make_plan(variant, batch))
    yield sources
    if sources.manifest.least_cores > _FEWEST_CORES:
        with suppress(TilingError):  # a tiling that the user fixed may need all the cores
            yield render(make_plan(variant.with_tiling(replace(variant.config.tiling, cores=_FEWEST_CORES)), batch))


def _texts(choices: Sequence[Sources]) -> list[object]:
    return [sources.files for sources in choices]


def _project(kernels: Sequence[_Kernel]) -> dict[str, str | bytes]:
    first = kernels[0].sources
    context = {
        "kernels": kernels,
        "dtypes": list(dict.fromkeys(kernel.dtypes for kernel in kernels)),
        "inputs": INPUTS,
        "lists": LISTS,
        "outputs": OUTPUTS,
        "attributes": ATTRIBUTES,
        "status_type": _cut(first, "gru_api.h", r"^typedef enum \{[^{}]*\} GruStatus;"),
        "problem_type": _cut(first, "gru_api.h", r"^typedef struct \{[^{}]*\} GruProblem;"),
    }
    bodies = {
        f"op_kernel/kernel_{key}.h": render_template("export/cann_op_kernel.h.j2", {"key": key, "kernel": kernel})
        for key, kernel in enumerate(kernels, 1)
    }
    direct = c_project(first)
    example = {f"example/{name}": direct[f"example/{name}"] for name in _EXAMPLE}
    return {**rendered("cann_op", context), **bodies, **example}


def _cut(sources: Sources, file: str, pattern: str) -> str:
    found = re.search(pattern, sources.files.get(file, ""), re.MULTILINE | re.DOTALL)
    if found is None:
        raise ConfigError(
            f"{file} of {sources.manifest.name} has lost the first or last line of its namespace or of a type, "
            "by which the export finds the text to copy"
        )
    return found[0]
