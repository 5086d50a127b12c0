"""Every private name of torch's that we use. Any release may drop one, and that must break only what needs it."""

from functools import reduce
from importlib import import_module
from typing import Any, NoReturn

import torch

from ..errors import UnsupportedError

missing: dict[str, str] = {}
"""Each name that this torch lacks, and the feature that needs it."""


def _lacking(name: str) -> UnsupportedError:
    return UnsupportedError(f"torch {torch.__version__} lacks {name}, which gru_codegen needs for {missing[name]}")


def _find(feature: str, module: str, name: str) -> Any:
    """The object, or else a class that can be derived from, and raises when it is called or applied."""
    try:
        return reduce(getattr, name.split("."), import_module(module))
    except (ImportError, AttributeError):
        missing[f"{module}.{name}"] = feature

    def refuse(*arguments: Any, **keywords: Any) -> NoReturn:
        raise _lacking(f"{module}.{name}")

    return type(name, (), {"__new__": refuse, "apply": refuse})


_OPERATOR = "a call through torch.ops, as under torch.compile, a mode or the profiler"
below_autograd = _find(_OPERATOR, "torch._C", "_AutoDispatchBelowAutograd")

_GRADIENTS = f"the gradients of {_OPERATOR}"
SingleLevelFunction = _find(_GRADIENTS, "torch.autograd.function", "_SingleLevelFunction")
single_level_functions = _find(_GRADIENTS, "torch._functorch.utils", "enable_single_level_autograd_function")
set_forward_gradients = _find(_GRADIENTS, "torch.autograd.forward_ad", "_set_fwd_grad_enabled")
compiled_autograd_key = _find("compiled autograd", "torch.autograd", "Function._compiled_autograd_key")

_SUBCLASS = "a tensor subclass, as under torch.compile"
_is_fake = _find(_SUBCLASS, "torch._subclasses.fake_tensor", "is_fake")
FakeTensor = _find(_SUBCLASS, "torch._subclasses.fake_tensor", "FakeTensor")
FunctionalTensor = _find(_SUBCLASS, "torch._subclasses.functional_tensor", "FunctionalTensor")

_DYNAMO = "keeping torch.compile out of our Python"
FrameAction = _find(_DYNAMO, "torch._C._dynamo.eval_frame", "_FrameAction")
FrameStrategy = _find(_DYNAMO, "torch._C._dynamo.eval_frame", "_FrameExecStrategy")
set_frame_strategy = _find(_DYNAMO, "torch._C._dynamo.eval_frame", "set_code_exec_strategy")
has_frame_strategies = _DYNAMO not in missing.values()

unsafe_view = _find("a cell with gradients, or through torch.ops", "torch", "ops.aten._unsafe_view.default")

tree_leaves = _find("vmap", "torch.utils._pytree", "tree_leaves")
tree_map = _find("vmap", "torch.utils._pytree", "tree_map")

_OLD_VMAP = "is_grads_batched"
is_old_batched = _find(_OLD_VMAP, "torch._C._functorch", "is_legacy_batchedtensor")
enter_old_vmap = _find(_OLD_VMAP, "torch._C", "_vmapmode_increment_nesting")
leave_old_vmap = _find(_OLD_VMAP, "torch._C", "_vmapmode_decrement_nesting")
add_batch_axis = _find(_OLD_VMAP, "torch", "_add_batch_dim")
remove_batch_axis = _find(_OLD_VMAP, "torch", "_remove_batch_dim")

tracing_state = _find("the TorchScript exporter of ONNX", "torch._C", "_get_tracing_state")
set_tracing_state = _find("the TorchScript exporter of ONNX", "torch._C", "_set_tracing_state")

TorchDispatchMode = _find("precompile()", "torch.utils._python_dispatch", "TorchDispatchMode")

_PACKED_ON_AN_NPU = "the gradient of a sequence that was packed on an NPU"
running_node = _find(_PACKED_ON_AN_NPU, "torch._C", "_current_autograd_node")
_packed_shape = _find(_PACKED_ON_AN_NPU, "torch._C", "_functions.PackPaddedSequenceBackward0._saved_input_sym_sizes")
_packed_order = _find(_PACKED_ON_AN_NPU, "torch._C", "_functions.PackPaddedSequenceBackward0._saved_batch_first")

SWITCH = "enable()"
destroy_library = _find(SWITCH, "torch.library", "Library._destroy")
pack_padded = _find(SWITCH, "torch", "ops.aten._pack_padded_sequence")
_find(SWITCH, "torch", "ops.aten._pad_packed_sequence")
_find(SWITCH, "torch", "ops.aten.gru.input.py_kernels")
_find(SWITCH, "torch", "ops.aten.gru.input._dispatch_cache")
_find(SWITCH, "torch.autograd.forward_ad", "_current_level")


def require(feature: str) -> None:
    """For a feature that must not stop half way."""
    for name, needed_by in missing.items():
        if needed_by == feature:
            raise _lacking(name)


def packed_input(node: Any) -> tuple[tuple[int, ...], bool]:
    """The shape of what autograd's node for pack_padded_sequence was given, and its `batch_first`."""
    require(_PACKED_ON_AN_NPU)
    return _packed_shape.__get__(node), _packed_order.__get__(node)


def has_tangents() -> bool:
    """Whether forward-mode differentiation is under way."""
    return torch.autograd.forward_ad._current_level >= 0


def set_tracers_kernel(operator: Any, key: torch.DispatchKey, *, is_dispatchers: bool) -> None:
    """Tracers have a table of kernels of their own. Point its entry at the dispatcher's kernel, or remove it."""
    if is_dispatchers:
        operator.py_kernels[key] = key
    else:
        operator.py_kernels.pop(key, None)
    operator._dispatch_cache.clear()


def is_fake(tensor: torch.Tensor) -> bool:
    return type(tensor) not in (torch.Tensor, torch.nn.Parameter) and bool(_is_fake(tensor))
