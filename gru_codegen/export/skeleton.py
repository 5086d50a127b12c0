"""Reads the files that an export is made of."""

from collections.abc import Container
from pathlib import Path
from typing import Any

from ..emit.render import render_template

PACKAGE = Path(__file__).parents[1]
TEMPLATES = PACKAGE / "templates"


def copied(folder: Path, prefix: str = "") -> dict[str, str]:
    """The text of each file under `folder`, by its relative path after `prefix`."""
    return {
        prefix + path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8")
        for path in sorted(folder.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }


def rendered(skeleton: str, context: dict[str, Any], without: Container[str] = ()) -> dict[str, str]:
    """A folder of templates/export, with each .j2 file rendered and the others as they are."""
    files = {name: text for name, text in copied(TEMPLATES / "export" / skeleton).items() if name not in without}
    for name in [name for name in files if name.endswith(".j2")]:
        del files[name]
        files[name.removesuffix(".j2")] = render_template(f"export/{skeleton}/{name}", context)
    return files
