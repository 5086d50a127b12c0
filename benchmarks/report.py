"""What the benchmarks share: running on all cores, and printing Markdown."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_all(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Modelled times do not depend on the host's load, so the runs may share it."""
    with ProcessPoolExecutor() as pool:
        return list(track(pool.map(work, items), total=len(items), console=Console(stderr=True), transient=True))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---", *["--:"] * (len(header) - 1)], *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)
