"""What GRU and GRUCell share: their options, and how PyTorch's tools see them."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import torch
from torch import nn
from torch.compiler import is_dynamo_compiling
from torch.nn.utils.parametrize import type_before_parametrizations

from ..config import GRUConfig, Recurrence, parse_config
from ..errors import UnsupportedError
from ..weights.mark import Function
from .interop.fx import tracer_of
from .launch.call import Settings
from .launch.checks import check_agreement
from .launch.config_text import config_text
from .launch.folders import Folders, open_folders, paths_in
from .marked import MarkedModule

_ANY_INPUTS_STATE = (None, torch.float32)
_OWN_ARGUMENTS = ("hidden", "input", "dtype", "layers", "bias", "batch_first")


class KernelModule(MarkedModule):
    """Comes ahead of nn.GRU or nn.GRUCell among a class's bases."""

    state_dtype: torch.dtype | None = None
    config: GRUConfig | None = None
    _recurrence: Recurrence | None = None
    """None until a recurrence is given, or a config that has one. A config may then not change it."""
    _sources_text: str = ""
    # What a call needs of the config and the recurrence, made when either is set.
    _config_text: str = ""
    _is_reverse: bool = False

    def _take_options(
        self,
        state_dtype: torch.dtype | None,
        config: GRUConfig | None,
        recurrence: Recurrence | None,
        sources: Folders | None,
    ) -> None:
        self._configure(config, recurrence)
        check_options(self, state_dtype, config)
        self.state_dtype, self.sources = state_dtype, sources

    def _configure(self, config: GRUConfig | None, recurrence: Recurrence | None) -> None:
        text = config_text(config, recurrence, with_dtype=False, with_layout=False)
        if recurrence is None and config and config.recurrence.plain().given():
            recurrence = config.recurrence
        is_reverse = config is not None and config.direction == "reverse"
        vars(self).update(config=config, _recurrence=recurrence, _config_text=text, _is_reverse=is_reverse)
        self._renew_mark()

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "config":
            self._configure(value, self._recurrence)
        else:
            super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of an earlier release has only the config."""
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        self._configure(self.config, self._recurrence)

    @property
    def recurrence(self) -> Recurrence:
        return self._recurrence or Recurrence()

    @recurrence.setter
    def recurrence(self, recurrence: Recurrence | None) -> None:
        self._configure(self.config, recurrence)

    @property
    def sources(self) -> tuple[Path, ...] | None:
        """Setting it reads the folders, so set it again after an edit."""
        return paths_in(self._sources_text) if self._sources_text else None

    @sources.setter
    def sources(self, folders: Folders | None) -> None:
        self._sources_text = "" if folders is None else open_folders(folders)

    def _function(self) -> Function:
        """One step has no direction."""
        return Function(self._is_reverse and isinstance(self, nn.GRU), self.recurrence)

    def _settings(self, direction: str, batch_first: bool, dropout: float) -> Settings:
        fp32_state = self.state_dtype is torch.float32
        return Settings(
            direction, batch_first, dropout, fp32_state, config=self._config_text, sources=self._sources_text
        )

    def _may_be_warm(self) -> bool:
        """Whether `direct` may see a call unchecked. A 16-bit state_dtype must first be compared with the input."""
        return not is_dynamo_compiling() and self.state_dtype in _ANY_INPUTS_STATE

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """torch.fx records a call of one of PyTorch's own modules as one node. So it does for ours."""
        if tracer := tracer_of(args, kwargs):
            return tracer.create_proxy("call_module", tracer.path_of_module(self), args, kwargs)
        if len(args) > 2 and torch.onnx.is_in_onnx_export():
            # The TorchScript exporter passes every parameter of a model's forward by position, keywords too.
            parameters = inspect.signature(self.forward).parameters.values()
            named = {
                each.name: value
                for each, value in zip(parameters, args, strict=False)
                if each.kind is each.KEYWORD_ONLY
            }
            args, kwargs = args[: len(args) - len(named)], kwargs | named
        return super().__call__(*args, **kwargs)

    def __prepare_scriptable__(self) -> NoReturn:
        raise UnsupportedError(f"torch.jit.script cannot compile {self._get_name()}; torch.export and jit.trace can")

    def _get_name(self) -> str:
        is_ours = KernelModule in type_before_parametrizations(self).__bases__
        return f"gru_codegen.{type(self).__name__}" if is_ours else type(self).__name__

    def extra_repr(self) -> str:
        recurrence = self.recurrence.plain()
        options = {
            "state_dtype": self.state_dtype,
            "config": self.config and _chosen(self.config),
            "recurrence": recurrence.given() and recurrence,
            "sources": self.sources and list(map(str, self.sources)),
        }
        return ", ".join([super().extra_repr(), *(f"{name}={value}" for name, value in options.items() if value)])


def sizes_of(module: Any) -> dict[str, Any]:
    """A GRU's or a GRUCell's shape and direction, as fields of a config."""
    is_cell = isinstance(module, nn.GRUCell)
    one_way = "reverse" if isinstance(module, KernelModule) and module._is_reverse else "forward"
    return {
        "hidden": module.hidden_size,
        "input": module.input_size,
        "layers": 1 if is_cell else module.num_layers,
        "direction": "bidirectional" if not is_cell and module.bidirectional else one_way,
        "bias": bool(module.bias),
        "batch_first": not is_cell and bool(module.batch_first),
    }


def refuse_oversized(order: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    """Before PyTorch fills gigabytes with random weights. Other mistakes in these arguments are its own to report."""
    given = {**dict(zip(order, args, strict=False)), **kwargs}
    fields = {"input": given.get("input_size"), "hidden": given.get("hidden_size"), "layers": given.get("num_layers")}
    parse_config(
        {"hidden": 1, "input": 1} | {name: size for name, size in fields.items() if isinstance(size, int) and size > 1}
    )


def check_options(module: nn.Module, state_dtype: torch.dtype | None, config: GRUConfig | None) -> None:
    if state_dtype not in (None, torch.float32, torch.float16, torch.bfloat16):
        raise TypeError(f"state_dtype must be None, torch.float32 or the module's dtype, got {state_dtype!r}")
    found = sizes_of(module)
    if found["hidden"] or config:  # nn.GRUCell may have no units, and then needs no kernel
        parse_config(found)
    if config:
        check_agreement(config.plain(), found, "module")


def _chosen(config: GRUConfig) -> dict[str, Any]:
    """What a config adds to the module's own arguments."""
    return config.model_dump(exclude={*_OWN_ARGUMENTS, "recurrence"}, exclude_defaults=True)
