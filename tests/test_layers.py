"""Imports go up the table in docs/internals/source.md, and one module holds torch's private names."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "gru_codegen"


def rows():
    """The row of each part, by its module name."""
    table = (ROOT / "docs/internals/source.md").read_text().split("| In `gru_codegen/` |")[1].split("\n\n")[0]
    return {
        "gru_codegen." + path.removesuffix(".py").strip("/").replace("/", "."): row
        for row, line in enumerate(table.splitlines()[2:])
        for path in re.findall(r"`(.+?)`", line.split("|")[1])
    }


def part_of(module, parts):
    return max((part for part in parts if f"{module}.".startswith(f"{part}.")), key=len, default=None)


def imports():
    """Each module with each name that it imports from the package, inside functions too."""
    for path in PACKAGE.rglob("*.py"):
        *folders, name = path.relative_to(ROOT).with_suffix("").parts
        if len(folders) == 1 and name in ("__init__", "__main__"):
            continue
        package = ".".join(folders)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                is_from = isinstance(node, ast.ImportFrom)
                prefix = resolve_name("." * node.level + (node.module or ""), package) + "." if is_from else ""
                for each in node.names:
                    if (prefix + each.name).split(".")[0] == "gru_codegen":
                        yield f"{package}.{name}", prefix + each.name


def test_the_table_lists_each_part_of_the_package():
    found = {f"gru_codegen.{path.stem}" for path in PACKAGE.glob("[!_]*.py")}
    found |= {f"gru_codegen.{path.parent.name}" for path in PACKAGE.glob("*/__init__.py")}
    found |= {f"gru_codegen.ops.{path.parent.name}" for path in PACKAGE.glob("ops/*/__init__.py")}
    assert found == set(rows())


def test_imports_go_up_the_table():
    row = rows()
    pairs = [(module, part_of(module, row), name, part_of(name, row)) for module, name in imports()]
    assert len(pairs) > 100
    wrong = [
        f"{module} imports {name}"
        for module, importer, name, imported in pairs
        if imported is None or (imported != importer and row[imported] >= row[importer])
    ]
    assert not wrong


def test_one_module_holds_the_private_names_of_torch():
    def dotted_names(path):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute):
                yield ast.unparse(node)
            elif isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                yield from (".".join(filter(None, [getattr(node, "module", ""), each.name])) for each in node.names)

    is_private = re.compile(r"torch(\.\w+)*\._[A-Za-z]").match
    holders = {path for path in PACKAGE.rglob("*.py") if any(map(is_private, dotted_names(path)))}
    assert holders == {PACKAGE / "device/private.py"}
