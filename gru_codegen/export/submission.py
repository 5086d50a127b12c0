"""A cann-bench submission: the benchmark's `gru` over a private copy of the generator."""

import ast
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import PurePosixPath

from ..config import parse_config
from ..device.native import build as native
from ..simulator import INCLUDE_DIR, SOURCE_DIR
from .skeleton import PACKAGE, TEMPLATES, copied, rendered

_COPY_FOLDER = "cann_bench/_codegen/"


def submission(precision: str | None = None) -> dict[str, str]:
    """The submission's files by relative path."""
    config = parse_config({"hidden": 1, "precision": precision or "exact"})
    files = rendered("cann_bench", {"precision": config.precision})
    _add_imported_modules(files)
    templates = {name: text for name, text in copied(TEMPLATES).items() if not name.startswith("export/")}
    return {
        **files,
        **{f"{_COPY_FOLDER}templates/{name}": text for name, text in templates.items()},
        **copied(INCLUDE_DIR, f"{_COPY_FOLDER}simulator/include/"),
        **copied(SOURCE_DIR, f"{_COPY_FOLDER}simulator/src/"),
        **copied(native.SOURCE_DIR, f"{_COPY_FOLDER}device/native/src/"),
    }


def _add_imported_modules(files: dict[str, str]) -> None:
    """Copy each module of ours that `files` import, directly or not, unless they hold one in its place.

    The benchmark's image lacks pydantic and platformdirs, so the few modules that need them have such stand-ins.
    """
    unread = [name for name in files if name.endswith(".py")]
    while unread:
        importer = unread.pop()
        for name in _imported_files(importer, files[importer]):
            source = PACKAGE / name.removeprefix(_COPY_FOLDER)
            if name.startswith(_COPY_FOLDER) and name not in files and source.is_file():
                files[name] = source.read_text(encoding="utf-8")
                unread.append(name)


def _imported_files(importer: str, text: str) -> Iterator[str]:
    """The files that may stand behind the relative imports at the head of a module."""
    package = ".".join(PurePosixPath(importer).parent.parts)
    for node in ast.parse(text).body:
        if isinstance(node, ast.ImportFrom) and node.level:
            module = resolve_name("." * node.level + (node.module or ""), package)
            for imported in node.names:
                path = PurePosixPath(*module.split("."), imported.name)
                for folder in (path, *path.parents):
                    yield from (f"{folder}.py", f"{folder}/__init__.py")
