"""convert() and revert(): swap PyTorch's modules in a model for ours, and back."""

import inspect
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import TypeVar

import torch
from torch import nn
from torch.ao.nn.quantized import dynamic as quantized
from torch.nn.utils.parametrize import type_before_parametrizations

from ..config import GRUConfig, Recurrence
from ..device.dtypes import DTYPE_NAMES
from ..errors import ConfigError
from ..files.config_file import load_config
from .base import KernelModule, check_options, sizes_of
from .cell import GRUCell
from .module import GRU

Model = TypeVar("Model", bound=nn.Module)
Config = GRUConfig | str | os.PathLike[str]
_OURS: Mapping[type, type] = {nn.GRU: GRU, nn.GRUCell: GRUCell}
_STOCK = {ours: stock for stock, ours in _OURS.items()}
_MUST_MATCH = ("hidden", "input", "layers", "direction")


def convert(
    model: Model,
    *,
    state_dtype: torch.dtype | None = None,
    cells: bool = False,
    configs: Config | Iterable[Config] = (),
) -> Model:
    """Turn every nn.GRU in `model`, or `model` itself, into a GRU, and return `model`.

    The modules stay the same objects, so their parameters, hooks and any optimiser carry on. `cells=True` also
    turns each nn.GRUCell into a GRUCell. Each module takes the one of `configs`, or of those files, that has its
    sizes and its function, which never changes. Modules that are ours already take the options that are given.
    After an error nothing has changed.
    """
    tuned = _loaded(configs)
    found, notes = {}, []
    for name, module in _named_modules(model):
        if reason := _why_passed_by(module, cells=cells):
            notes.append(f"convert() passed by {name}: {reason}")
        elif isinstance(module, tuple(_OURS)):
            found[name] = module

    chosen = {}
    for name, module in found.items():
        try:
            chosen[name] = _config_for(module, tuned)
            check_options(module, state_dtype, chosen[name])
        except ConfigError as error:
            raise ConfigError(f"cannot convert {name}: {error}") from None
    if not found and not notes:
        notes.append("convert() found no nn.GRU in the model, and changed nothing")
    for config in tuned:
        if not any(_matches(config, module) for module in found.values()):
            sizes = ", ".join(f"{field}={getattr(config, field)}" for field in _MUST_MATCH)
            notes.append(f"convert() found no module for the config with {sizes} and {config.recurrence.plain()}")
    for note in notes:
        warnings.warn(note, stacklevel=2)

    for name, module in found.items():
        if not isinstance(module, KernelModule):
            _set_class(module, _OURS[type_before_parametrizations(module)])
        for option, value in {"state_dtype": state_dtype, "config": chosen[name]}.items():
            if value is not None:
                setattr(module, option, value)
    return model


def revert(model: Model) -> Model:
    """The inverse of `convert`: PyTorch's own modules again, with the same parameter objects. Returns `model`."""
    found = []
    for name, module in _named_modules(model):
        if not isinstance(module, KernelModule):
            continue
        if type_before_parametrizations(module) not in _STOCK:
            warnings.warn(f"revert() passed by {name}: {type(module).__name__} is a class of your own", stacklevel=2)
        elif reason := _why_not_stock(module):
            raise ConfigError(f"cannot revert {name}: {reason}")
        else:
            found.append(module)
    for module in found:
        _set_class(module, _STOCK[type_before_parametrizations(module)])
        for option in inspect.get_annotations(KernelModule):
            vars(module).pop(option, None)
        if isinstance(module, nn.GRU):
            with torch.no_grad():  # a parametrised weight with a history would stop deepcopy
                module._init_flat_weights()
    return model


def _named_modules(model: nn.Module) -> list[tuple[str, nn.Module]]:
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, got {type(model).__name__}")
    return [(f"model.{name}" if name else "model", module) for name, module in model.named_modules()]


def _why_passed_by(module: nn.Module, *, cells: bool) -> str | None:
    if isinstance(module, torch.jit.ScriptModule) and getattr(module, "original_name", None) in ("GRU", "GRUCell"):
        return "it is compiled to TorchScript"
    if isinstance(module, (quantized.GRU, quantized.GRUCell)):
        return "it is quantised"
    if isinstance(module, KernelModule) or not isinstance(module, tuple(_OURS)):
        return None
    if (kind := type_before_parametrizations(module)) not in _OURS:
        return (
            f"{kind.__name__} is a subclass, which may compute something else. Derive it from gru_codegen's class, "
            "or call gru_codegen.enable()"
        )
    if "forward" in vars(module):
        return "its forward has been replaced, and would go on calling PyTorch's. Convert before that is done"
    return "it is a GRUCell, which needs cells=True" if kind is nn.GRUCell and not cells else None


def _why_not_stock(module: KernelModule) -> str | None:
    """What the module computes that PyTorch's class would not."""
    if not (function := module._function()).is_plain:
        return f"it computes {function}, which PyTorch's module cannot"
    for name in module._stored_names() if isinstance(module, GRU) else ():
        return f"PyTorch's module would not use its {name}. Pass that in each call, and delete it from the module first"
    if module.sources:
        return "it runs the kernels of its sources, which may compute something else. Set sources to None first"
    return None


def _set_class(module: nn.Module, kind: type) -> None:
    if type(module) is not type_before_parametrizations(module):
        # torch made a class to hold the module's parametrisations. Copies of the module share it, so it must stay.
        kind = type(type(module).__name__, (kind,), dict(vars(type(module))))
    module.__class__ = kind


def _loaded(configs: Config | Iterable[Config]) -> list[GRUConfig]:
    is_one = isinstance(configs, (GRUConfig, str, os.PathLike, Mapping)) or not isinstance(configs, Iterable)
    given: list[object] = [configs] if is_one else list(configs)  # type: ignore[arg-type]
    found = []
    for each in given:
        if not isinstance(each, (GRUConfig, str, os.PathLike)):
            raise TypeError(f"configs must hold GRUConfigs or paths of config files, got {type(each).__name__}")
        found.append(each if isinstance(each, GRUConfig) else load_config(os.fspath(each)))
    return found


def _matches(config: GRUConfig, module: nn.Module) -> bool:
    sizes = sizes_of(module)
    recurrence = module.recurrence if isinstance(module, KernelModule) else Recurrence()
    is_same_function = config.recurrence.plain() == recurrence.plain()
    return is_same_function and all(getattr(config, field) == sizes[field] for field in _MUST_MATCH)


def _config_for(module: nn.Module, configs: Iterable[GRUConfig]) -> GRUConfig | None:
    """A tiling does not depend on the layout, and yields where it does not fit, so the rest need not match."""
    sizes, dtype = sizes_of(module), DTYPE_NAMES.get(next(module.parameters(), torch.empty(0)).dtype)
    fits = {
        config: (config.dtype == dtype, config.bias == sizes["bias"], config.batch_first == sizes["batch_first"])
        for config in configs
        if _matches(config, module)
    }
    best = [config for config, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise ConfigError(f"{len(best)} of the configs match it equally well; pass one, or set the module's config")
    return best[0].replace(**sizes) if best else None
