"""What `toolkind` exports is complete, documented, and checked by type checkers."""

import re
import subprocess
import sys
from pathlib import Path

import griffe
import pytest

import toolkind

PROJECT = Path(__file__).parents[1]
PAGE = (PROJECT / "docs/reference/api.md").read_text("utf-8")

# Most hosts only pass these on. Whoever implements one finds the types of its members in its module.
OPAQUE = {"Analysis", "Context", "Engine", "FileTree", "Hunk", "Runner", "WriteRecord"}
# Only a session makes these, so their constructors are not public.
MADE_BY_SESSION = {"Names", "Pending", "RecentChange", "Turn"}


@pytest.fixture(scope="module")
def package():
    return griffe.load("toolkind", search_paths=[PROJECT / "src"])


def target(found):
    return found.final_target if found.is_alias else found


def own_members(parent):
    return [member for name, member in parent.members.items() if not member.is_alias and not name.startswith("_")]


@pytest.fixture(scope="module")
def public(package):
    """Every export, each member of an exported class, and the functions and classes of the other public modules."""
    found = [target(package[name]) for name in toolkind.__all__]
    found += [target(package[path]) for path in re.findall(r"^::: toolkind\.(\S+\.\S+)$", PAGE, re.MULTILINE)]
    classes = [each for each in found if each.is_class and each.name not in OPAQUE]
    return found + [member for each in classes for member in own_members(each)]


def parameters_of(found):
    if found.is_class and found.name not in OPAQUE | MADE_BY_SESSION and "__init__" in found.members:
        found = found["__init__"]
    given = found.parameters if found.is_function else []
    return [each for each in given if each.name not in ("self", "cls") and not each.name.startswith("_")]


def named_types(found):
    expressions = [parameter.annotation for parameter in parameters_of(found)]
    if found.is_class:
        expressions += found.bases
    else:
        is_type_alias = found.is_attribute and found.parent.is_module
        expressions.append(found.value if is_type_alias else found.annotation)
    parts = [part for each in expressions if isinstance(each, griffe.Expr) for part in each.iterate(flat=True)]
    return {part.canonical_path for part in parts if isinstance(part, griffe.ExprName)}


def is_described_elsewhere(found):
    """An enum's member is its own description, and a method that implements a base's has the base's."""
    if not found.parent.is_class:
        return False
    if found.name.isupper() or found.name == "model_config" or found.parent.name == "SessionToolset":
        return True
    return any(found.name in base.members for base in found.parent.resolved_bases)


def test_the_lazy_exports_are_those_that_checkers_see(package):
    seen = {name: each.target_path for name, each in package.members.items() if each.is_alias and not each.runtime}
    assert sorted(seen) == sorted(toolkind.__all__)
    for name, path in seen.items():
        assert getattr(toolkind, name) is getattr(sys.modules[path.rpartition(".")[0]], name)


def test_every_export_loads_without_the_extras():
    extras = ["PIL", "agents", "httpx", "langchain", "lxml", "mcp", "pydantic_ai", "pypdfium2", "quickjs"]
    code = f"import sys; sys.modules.update(dict.fromkeys({extras})); from toolkind import *"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_type_in_a_public_signature_is_exported(package, public):
    exported = {target(package[name]).path for name in toolkind.__all__}
    missing = {}
    for found in public:
        for path in named_types(found):
            if path.startswith("toolkind."):
                named = target(package[path.removeprefix("toolkind.")])
                if named.path not in exported and "TypeVar(" not in str(getattr(named, "value", "")):
                    missing[named.path] = found.path
    assert missing == {}


def test_everything_public_has_a_docstring_that_covers_its_parameters(public):
    faults = []
    for found in public:
        if is_described_elsewhere(found):
            continue
        text = found.docstring.value if found.docstring else ""
        if not text.endswith((".", '."')):
            faults.append(found.path)
        if found.name == "prepare" and "targets" in found.parent.members:
            continue  # `Action.prepare` describes the parameters.
        for parameter in parameters_of(found):
            is_field = found.is_class and parameter.name in found.members
            if not is_field and not re.search(rf"`{parameter.name}`|^ +{parameter.name}: ", text, re.MULTILINE):
                faults.append(f"{found.path}({parameter.name})")
    assert faults == []


def test_the_api_page_shows_every_export():
    assert set(toolkind.__all__) - set(re.findall(r"\w+", PAGE)) == set()


@pytest.mark.timeout(600)  # Without its cache, mypy takes a while over the SDKs.
@pytest.mark.parametrize(("checker", "options"), [("mypy", []), ("pyright", ["--pythonpath", sys.executable])])
def test_a_checker_finds_each_planted_mistake_and_nothing_else(checker, options):
    pytest.importorskip(checker)
    program = PROJECT / "tests/typed/host.py"
    done = subprocess.run(
        [sys.executable, "-m", checker, *options, program], cwd=PROJECT, capture_output=True, text=True
    )
    found = {int(number) for number in re.findall(r"host\.py:(\d+):.* error: ", done.stdout)}
    lines = enumerate(program.read_text("utf-8").splitlines(), 1)
    assert found == {number for number, line in lines if line.endswith("# mistake")}, done.stdout + done.stderr
