"""For torchair's graph engine: turns gru_codegen::gru into FusedGru, which `export --format cann-op` packages.

Left to itself, torchair would look for an operator named Gru, which is the vendor's.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from ...spec.fused_gru import ATTRIBUTES, INPUTS, OPERATOR, OUTPUTS, direction_attribute
from ..launch.call import Inputs, Settings, by_name, options_in_use
from ..launch.config_text import recurrence_in

_FOR_INFERENCE = "it is for inference, so call the model in eval() mode under torch.no_grad()"
# The mask and the tape are what count. The exported operator brings its own precision and tiling.
_WITHOUT_EFFECT = ("dropout", "tape_format", "config")
_REFUSED_AS = {
    "tape": f"gradients: {_FOR_INFERENCE}",
    "dropout_mask": f"dropout: {_FOR_INFERENCE}",
    "batch_sizes": "a PackedSequence: pass padded input with lengths=",
    "gates": "the gates of gru_with_gates",
    "sources": "sources=: leave it out, and export the operator with --sources",
}


def convert_forward(inputs: Inputs, settings: Settings) -> tuple[Any, Any, list[Any]]:
    """`inputs` holds the graph's tensors in place of torch's."""
    call = by_name(inputs, settings)
    for option in options_in_use(settings, inputs):
        if option not in (*INPUTS, *ATTRIBUTES, *_WITHOUT_EFFECT):
            raise _refusal(_REFUSED_AS.get(option, f"{option}="))
    call["direction"] = direction_attribute(settings.direction, recurrence_in(settings.config))
    ge = import_module("torchair").ge
    operands = {name: call[name] for name in INPUTS}
    if operands["lengths"] is not None and operands["lengths"].dtype != ge.DataType.DT_INT64:
        operands["lengths"] = ge.Cast(operands["lengths"], dst_type=ge.DataType.DT_INT64)
    attributes = {
        name: (ge.attr.Str if isinstance(default, str) else ge.attr.Bool)(call[name])
        for name, default in ATTRIBUTES.items()
    }
    y, hn = ge.custom_op(OPERATOR, inputs=operands, outputs=list(OUTPUTS), attrs=attributes)
    return y, hn, []


def convert_backward(*arguments: Any, **keywords: Any) -> None:
    raise _refusal(_REFUSED_AS["tape"])


def _refusal(what: str) -> NotImplementedError:
    return NotImplementedError(
        f"in torchair's graph engine a GRU runs as {OPERATOR}, which cannot serve {what}. "
        "Or use another backend, or go back to PyTorch's GRU with gru_codegen.revert(model)"
    )


def attach(operator: Any, converter: Callable[..., Any]) -> None:
    """All that torchair's register_fx_node_ge_converter does, without importing torchair, which is slow to load."""
    vars(converter)["require_meta"] = False
    operator._ge_converter = converter
