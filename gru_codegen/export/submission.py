"""A cann-bench submission: the benchmark's `gru` over a private copy of the generator."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from gru_codegen.config import parse_config
from gru_codegen.export.folder import PACKAGE, TEMPLATES, copied, rendered
from gru_codegen.simulator import INCLUDE_DIR, SOURCE_DIR

_COPY = "cann_bench._codegen"
_COPY_FOLDER = "cann_bench/_codegen/"
# The benchmark installs the wheel with --no-deps, and its image lacks these packages.
_STOOD_IN_FOR = re.compile(r"^(\s*from )(?:pydantic|platformdirs)(?= import )", re.MULTILINE)
_OWN_IMPORT = re.compile(r"^(\s*from )gru_codegen\b", re.MULTILINE)


def submission(precision: str | None = None) -> dict[str, str]:
    """The submission's files by relative path."""
    config = parse_config({"hidden": 1, "precision": precision or "exact"})
    files = rendered("cann_bench", {"precision": config.precision})
    _add_imported_modules(files)
    files = {name: _with_private_imports(text) if name.endswith(".py") else text for name, text in files.items()}
    templates = {name: text for name, text in copied(TEMPLATES).items() if not name.startswith("export/")}
    return {
        **files,
        **{f"{_COPY_FOLDER}templates/{name}": text for name, text in templates.items()},
        **copied(INCLUDE_DIR, f"{_COPY_FOLDER}simulator/include/"),
        **copied(SOURCE_DIR, f"{_COPY_FOLDER}simulator/src/"),
    }


def _add_imported_modules(files: dict[str, str]) -> None:
    """Copy each module of ours that `files` import, directly or not, unless they hold one in its place."""
    unread = [text for name, text in files.items() if name.endswith(".py")]
    while unread:
        for path in _imported_files(unread.pop()):
            name = _COPY_FOLDER + path.relative_to(PACKAGE).as_posix()
            if name not in files:
                files[name] = path.read_text(encoding="utf-8")
                unread.append(files[name])


def _imported_files(text: str) -> Iterator[Path]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == "gru_codegen":
            for imported in node.names:
                path = PACKAGE
                for part in f"{node.module}.{imported.name}".split(".")[1:]:
                    path /= part
                    yield from filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py")))


def _with_private_imports(text: str) -> str:
    return _OWN_IMPORT.sub(rf"\1{_COPY}", _STOOD_IN_FOR.sub(rf"\1{_COPY}.stand_ins", text))
