"""The rules of docs/architecture.md that import-linter cannot state."""

import ast
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
STUBS = sorted((ROOT / "idps").rglob("__init__.pyi"))


def nodes(path, kind):
    return [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, kind)]


def imports(path):
    """Each imported module's name, and each `module.name` that might be one."""
    for node in nodes(path, ast.Import):
        yield from (alias.name for alias in node.names)
    for node in nodes(path, ast.ImportFrom):
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_a_package_is_used_through_its_init():
    exported = {
        ".".join((*stub.parent.relative_to(ROOT).parts, alias.name))
        for stub in STUBS
        for node in nodes(stub, ast.ImportFrom)
        if not node.module
        for alias in node.names
    }
    reaching_in = [
        f"{path.relative_to(ROOT)} imports {module}"
        for path in (ROOT / "idps").rglob("*.py")
        for module in imports(path)
        if module.startswith("idps.") and module.count(".") > 1 and module not in exported
        if module.split(".")[1] != path.relative_to(ROOT).parts[1]
        if (ROOT / f"{module.replace('.', '/')}.py").is_file()
    ]
    assert not reaching_in


def test_no_exported_name_hides_a_module():
    for stub in STUBS:
        modules = {path.stem for path in stub.parent.iterdir()}
        named = [node for node in nodes(stub, ast.ImportFrom) if node.module]
        assert not modules & {alias.name for node in named for alias in node.names}, stub


def test_a_class_name_means_one_thing():
    counts = Counter(
        node.name
        for package in ("ava", "classifiers", "fitting", "idps", "vessel")
        for path in (ROOT / package).rglob("*.py")
        for node in nodes(path, ast.ClassDef)
    )
    assert not [name for name, count in counts.items() if count > 1 and name[0] != "_"]


def test_tests_import_no_benchmark():
    for path in (ROOT / "tests").rglob("*.py"):
        assert not any(module.startswith("benchmarks") for module in imports(path)), path
