"""Text that is no file content is refused once, by every tool that writes."""

import json
import os
import subprocess
import sys

import pytest
from support import NAMESPACES, edit_call, patch, read_call, write_call

from toolkind.text.non_content import find_non_content

OLD = "alpha = 1\nbeta = 2\ngamma = 3\ndelta = 4\n"
OMISSIONS = [
    "# ... rest of the file unchanged ...",
    "\t// ... existing code ...",
    "/* … other methods … */",
    "<!-- ... rest of the page ... -->",
    "{/* ... keep existing JSX ... */}",
    "-- rest of the code remains the same",
    "# (previous imports unchanged)",
    "// Existing code here",
    "def f():  # ... same as before ...",
    "[... remaining sections omitted for brevity ...]",
    "// ...",
]
MARKS = ["x = 'aaa... [line cut]", "(Showing lines 1-2 of 9. Use offset=3 to continue.)", "[... 900 chars] tail"]
NUMBERED = ["{}\t", "{:6}\t", "{}: ", "L{}: ", "{}→", "{}:abc:def→", "{} | "]
CONTENT = [
    "# The rest of the arguments go to the child.",
    "# Keep existing rows, since the caller holds them.",
    "print('# ... existing code ...')",
    "// Loading...",
    "...",
    "def f(): ...",
    "sep = 'a\\nb\\nc\\nd'",
    "codes = {\n    1: 'a',\n    2: 'b',\n}",
]


@pytest.mark.parametrize("line", OMISSIONS + MARKS)
def test_the_line_is_named_unless_the_old_text_has_it(line):
    assert line.strip()[-10:-5] in find_non_content(OLD, f"alpha = 9\n{line}\n")
    assert find_non_content(f"{OLD}{line}\n", f"alpha = 9\n{line}\n") is None


@pytest.mark.parametrize("prefix", NUMBERED)
def test_line_numbers(prefix):
    new = "".join(f"{prefix.format(n)}{line}\r\n" for n, line in enumerate(OLD.replace("2", "7").split("\n"), 8))
    assert "line numbers" in find_non_content(OLD, new)


def test_a_table_has_numbers_of_its_own():
    assert find_non_content("1\tred\n2\tblue\n", "1\tred\n2\tgreen\n3\tblue\n") is None
    assert find_non_content("1\tred\n2\tblue\n", "1\t1\tred\n2\t2\tblue\n")


@pytest.mark.parametrize("new", CONTENT)
def test_real_content_passes(new):
    assert find_non_content(OLD, new) is None


def test_a_comment_that_replaces_nothing_passes():
    assert find_non_content(OLD, OLD + "# ... existing code ...\n") is None


@pytest.mark.parametrize("namespace", NAMESPACES)
@pytest.mark.parametrize("text", ["alpha = 9\n# ... rest unchanged ...\n", OLD.replace("\n", "\\n") + "\n"])
def test_a_write_goes_through_when_it_is_sent_again(open_session, root, namespace, text):
    session = open_session(namespace, {"a.py": OLD})
    session.call(*read_call(namespace, "a.py"))
    call = write_call(namespace, "a.py", text)
    assert session.prepare(*call).decision == "deny"  # The model has not heard of this refusal.
    assert session.call(*call).code == "not_content"
    assert (root / "a.py").read_text() == OLD
    session = open_session(namespace, state=json.loads(json.dumps(session.state())))
    assert not session.call(*call).is_error
    assert (root / "a.py").read_text() == text


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_so_does_an_edit(open_session, namespace):
    session = open_session(namespace, {"a.py": OLD})
    call = edit_call(session, "a.py", "beta = 2", "# ... existing code ...")
    assert session.call(*call).code == "not_content"
    assert not session.call(*call).is_error


def test_and_a_patch_for_the_command(root, tmp_path):
    (root / "a.py").write_text(OLD)
    program = "import sys; from toolkind.cli.apply_patch import main; sys.exit(main())"
    command = [sys.executable, "-c", program, patch("*** Update File: a.py", "-beta = 2", "+# ... existing code ...")]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    first, second = (subprocess.run(command, cwd=root, env=environment, capture_output=True) for _ in range(2))
    assert (first.returncode, second.returncode) == (1, 0)
    assert b"existing code" in first.stderr


def test_a_patch_may_come_as_the_words_of_a_command(open_session, root):
    session = open_session("codex", {"a.py": OLD})
    words = ["apply_patch", patch("*** Update File: a.py", "-beta = 2")]
    assert not session.call("apply_patch", {"command": words}).is_error
    assert "beta" not in (root / "a.py").read_text()
