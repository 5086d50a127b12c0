"""The exceptions of this package. Bad arguments raise `ValueError` or `TypeError`, or a subclass."""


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
