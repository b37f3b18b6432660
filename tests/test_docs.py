"""The manual and the quickstart are run, so that they cannot drift."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import lay_out

PROJECT = Path(__file__).parent.parent
PAGES = [PROJECT / "README.md", PROJECT / "CONTRIBUTING.md", *sorted(PROJECT.glob("docs/**/*.md"))]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def run(*arguments, cwd):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if python_blocks(page)], ids=lambda page: page.name)
def test_the_python_blocks_of_a_page_run(page, tmp_path):
    lay_out(tmp_path, {"my/repo/app.py": 'print("hello")\n', "page.py": "\n".join(python_blocks(page))})
    run("page.py", cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_index_lists_every_page():
    docs = PROJECT / "docs"
    index = (docs / "index.md").read_text("utf-8")
    unlisted = [page.name for page in docs.rglob("*.md") if f"({page.relative_to(docs)})" not in index]
    assert unlisted == ["index.md"]


def test_the_table_of_namespaces_is_current(tmp_path):
    table = run(PROJECT / "scripts/namespace_table.py", cwd=tmp_path)
    assert table in (PROJECT / "docs/reference/namespaces.md").read_text("utf-8")


def test_the_quickstart(tmp_path):
    output = run(PROJECT / "examples/quickstart.py", cwd=tmp_path)
    assert (output.count("\n+++ b/json/"), output.splitlines()[-1]) == (8, "Every byte is as it was.")
    assert "\n+        self.line = lineno\n" in output
