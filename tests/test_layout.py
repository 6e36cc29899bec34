"""Rules of the code's layout that the import contracts in `pyproject.toml` cannot state."""

import ast
import graphlib
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("revi", "reproduce", "theory")
NAMEDTUPLE_METHODS = {"_replace", "_asdict", "_fields"}
# `kernels/runtime` is the one place for Numba's private names.
FILES = [
    file
    for package in PACKAGES
    for file in sorted((ROOT / package).rglob("*.py"))
    if file.parent.name != "runtime"
]


def test_no_import_goes_in_a_circle():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > len(FILES) / 2


def foreign_private_names(source):
    """Return the private names that some code imports, or reads and does not itself define."""
    nodes = list(ast.walk(ast.parse(source)))
    imported = {
        alias.name for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names
    }
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    read = {node.attr for node in attributes if ast.unparse(node.value) not in ("self", "super()")}
    own = {node.attr for node in attributes if ast.unparse(node.value) == "self"}
    own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    names = imported | (read - own - NAMEDTUPLE_METHODS)
    return {name for name in names if name.startswith("_") and not name.startswith("__")}


@pytest.mark.parametrize("package", PACKAGES)
def test_no_module_uses_anothers_private_names(package):
    assert foreign_private_names("from a import _b\nc._d") == {"_b", "_d"}
    files = [file for file in FILES if file.is_relative_to(ROOT / package)]
    found = {file.name: foreign_private_names(file.read_text(encoding="utf-8")) for file in files}
    assert {name: used for name, used in found.items() if used} == {}
