"""How much a file may ask of a reader, and what its library's errors mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import ConfigError

MAX_DEPTH = 100
"""Of dicts, groups or graphs inside one another."""
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep, which is the limit"
_MIB = 2**20
_FREE_BYTES = 256 * _MIB
# Exporters cut and join a stored weight several times, and may widen it to fp32.
_BYTES_FOR_EACH_STORED = 16


class Budget:
    """A few bytes can declare a tensor of any size, so each one is counted before it is made."""

    def __init__(self, path: Path) -> None:
        self._limit, self._spent = _FREE_BYTES, 0
        self.add_file(path)

    def add_file(self, path: Path) -> None:
        self._limit += _BYTES_FOR_EACH_STORED * path.stat().st_size

    def spend(self, size: int, what: str) -> None:
        if self._spent + size > self._limit:
            raise ConfigError(
                f"{what} would take {size / _MIB:,.0f} MiB, which passes the limit on memory: "
                f"{_FREE_BYTES // _MIB} MiB, and {_BYTES_FOR_EACH_STORED} times the size of the file"
            )
        self._spent += size


def summary(error: Exception) -> str:
    reason = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {reason:.200}"


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """The formats' libraries raise many types of exception for a damaged file."""
    try:
        yield
    except ConfigError:
        raise
    except RecursionError:
        raise ConfigError(TOO_DEEP) from None
    except Exception as error:
        raise ConfigError(f"it is damaged, or is not {what} ({summary(error)})") from None
