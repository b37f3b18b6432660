"""What import-linter's layers cannot say about the source."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"


def module_name(path):
    return ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): ast.parse(path.read_bytes()) for path in SOURCE.rglob("*.py")}


def imports_of(tree):
    """Late and type-only imports count too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in MODULES else node.module


def test_no_imports_form_a_circle():
    graph = {name: MODULES.keys() & set(imports_of(tree)) for name, tree in MODULES.items()}
    # A circle raises an error that lists its modules.
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("toolkind.errors") < order.index("toolkind.session")


def test_no_class_name_stands_twice_outside_the_namespaces():
    trees = [tree for name, tree in MODULES.items() if not name.startswith("toolkind.namespaces")]
    counts = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []
