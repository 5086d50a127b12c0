"""The exceptions of this package. Bad arguments raise `ValueError` or `TypeError`, or a subclass."""


class ArgumentError(ValueError, RuntimeError):
    """A tensor has the wrong shape, device or values. nn.GRU raises RuntimeError for these."""


class ArgumentTypeError(TypeError, ValueError, RuntimeError):
    """A tensor has the wrong dtype or layout. nn.GRU raises ValueError for its input and RuntimeError for the rest."""


class NotATensorError(TypeError, AttributeError):
    """Something else stands where a tensor belongs. nn.GRU fails on a missing attribute."""


class UnsupportedError(NotImplementedError):
    """One of PyTorch's tools needs what a fused kernel cannot give."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]}. gru_codegen.revert(model) puts PyTorch's own modules back, "
            "and after enable() the switch's disable() puts its operators back"
        )


class ConfigError(ValueError):
    """A config, a config file or an emitted folder is not valid."""


class TilingError(ConfigError):
    """A tiling does not fit the chip."""


class BuildError(RuntimeError):
    """A library could not be compiled, found or loaded."""


class LaunchError(RuntimeError):
    """A kernel could not be launched."""


class SimulatorFault(RuntimeError):
    """The simulator stopped a kernel that broke one of the chip's rules."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.args[1]}"
