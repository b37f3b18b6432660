import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import lay_out, patch, snapshot

import toolkind

EDIT = json.dumps({"file_path": "a.txt", "old_string": "one", "new_string": "two"})


@pytest.fixture
def run(root, tmp_path):
    lay_out(root, {"a.txt": "one\n"})

    def run(program, *arguments, stdin=b"", **variables):
        done = subprocess.run(
            [Path(sys.executable).with_name(program), *arguments],
            cwd=root,
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), **variables},
            capture_output=True,
        )
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return run


def test_version_help_and_wrong_usage(run):
    assert run("toolkind", "--version") == (0, f"toolkind {toolkind.__version__}\n", "")
    assert "examples:" in run("toolkind", "call", "--help")[1]
    wrong = (
        ("tools", "-n", "cursor"),
        ("tools", "-C", "missing"),
        ("tools", "--provider", "x"),
        ("history", "--limit=-1"),
    )
    for arguments in ((), *wrong):
        code, out, err = run("toolkind", *arguments)
        assert (code, out, "Traceback" in err) == (2, "", False)


def test_tools_as_a_table_and_as_json(run):
    rows = [line.split() for line in run("toolkind", "tools", "-n", "opencode")[1].splitlines()]
    assert ["read", "read", "yes", "filePath", "[offset]", "[limit]"] in rows
    exported = json.loads(run("toolkind", "tools", "--tools", "Read, Bash(git diff:*)", "--provider", "anthropic")[1])
    assert [tool["name"] for tool in exported] == ["Read", "Bash"]


def test_calls_follow_each_other_through_a_state_file(run, root):
    write = ("call", "--state", "../s.json", "Write", '{"file_path": "a.txt", "content": "new"}')
    code, out, err = run("toolkind", *write)
    assert (code, out, "not read it" in err) == (1, "", True)
    assert (
        run("toolkind", "call", "--state", "../s.json", "Read", "-", stdin='{"file_path": "a.txt"}')[1]
        == "1\tone\n2\t\n"
    )
    assert run("toolkind", *write)[0] == 0
    assert (root / "a.txt").read_text() == "new"


def test_a_file_that_is_no_state_is_left_alone(run, root):
    assert run("toolkind", "call", "--state", "a.txt", "Edit", EDIT)[0] == 2
    assert (root / "a.txt").read_text() == "one\n"


def test_a_dry_run_shows_the_diff(run, root):
    assert run("toolkind", "call", "--dry-run", "Edit", EDIT)[1].endswith("-one\n+two\n")
    assert "\x1b[32m+two" in run("toolkind", "call", "--dry-run", "Edit", EDIT, FORCE_COLOR="1")[1]
    assert (root / "a.txt").read_text() == "one\n"


def test_a_call_that_asks_needs_yes(run):
    assert json.loads(run("toolkind", "call", "--mode", "ask", "--json", "Edit", EDIT)[1])["code"] == "not_approved"
    assert run("toolkind", "call", "--mode", "ask", "--yes", "Edit", EDIT)[0] == 0


def test_check_names_the_rule_and_its_file(run, root):
    assert run("toolkind", "check", "Edit", EDIT)[0] == 0
    lay_out(root, {".claude/settings.json": '{"permissions": {"deny": ["Edit(*.txt)"]}}'})
    code, out, _ = run("toolkind", "check", "Edit", EDIT)
    assert (code, out[:5], "Edit(*.txt)" in out, ".claude/settings.json" in out) == (1, "deny:", True, True)
    assert (root / "a.txt").read_text() == "one\n"


def test_explain(run, root):
    files = {
        ".cursor/rules/text.mdc": "---\nglobs: *.txt\n---\nShort lines.",
        ".cursor/rules/code.mdc": "---\nglobs: *.(py|rs)\n---\nTypes.",
        ".claude/settings.json": '{"permissions": {"allow": ["Bash(make)"], "deny": ["Read(.env)"]}}',
    }
    lay_out(root, files)
    facts = json.loads(run("toolkind", "explain", "a.txt", "--json")[1])
    assert {Path(entry["path"]).name: entry["brought"] for entry in facts["files"]} == {
        "text.mdc": True,
        "code.mdc": False,
    }
    assert {rule["text"]: rule["in_force"] for rule in facts["rules"]} == {"Bash(make)": False, "Read(.env)": True}
    assert ".cursor/rules/code.mdc:2" in run("toolkind", "explain")[1]


def test_apply_patch_takes_an_argument_or_standard_input(run, root):
    first = patch("*** Update File: a.txt", "@@", "-one", "+två", "*** Add File: ../b.txt", "+b")
    assert run("apply_patch", first) == (0, "Success. Updated the following files:\nA ../b.txt\nM a.txt\n", "")
    second = patch("*** Update File: a.txt", "@@", "-två", "+three").replace("\n", "\r\n")
    assert run("apply_patch", stdin=second.encode("utf-8-sig"))[0] == 0
    assert (root / "a.txt").read_text() == "three\n"


@pytest.mark.parametrize(
    ("arguments", "code", "start"),
    [
        ((), 2, "Usage:"),
        (("a", "b"), 2, "Usage:"),
        (("junk",), 1, "Invalid patch: "),
        ((patch("*** Copy File: a.txt"),), 1, "Invalid patch hunk on line 2: "),
        ((patch("*** Add File: b", "+b", "*** Update File: a.txt", "@@", "-seven", "+eight"),), 1, "a.txt: "),
        ((patch("*** Add File: a.txt", "+blind"),), 1, "a.txt: "),
        ((patch("*** Add File: b", "+caf").encode().replace(b"caf", b"caf\xe9"),), 1, "Invalid patch: "),
    ],
)
def test_apply_patch_fails_whole(run, root, arguments, code, start):
    before = snapshot(root)
    status, out, err = run("apply_patch", *arguments)
    assert (status, out, err[: len(start)], snapshot(root)) == (code, "", start, before)


def test_apply_patch_loads_no_heavy_library(run):
    imports = run("apply_patch", patch("*** Update File: a.txt", "@@", "-one", "+two"), PYTHONPROFILEIMPORTTIME="1")[2]
    assert "toolkind.patch" in imports
    assert not [name for name in ("pydantic", "rapidfuzz", "dataclasses") if name in imports]


def test_a_dry_run_can_be_json(run, root):
    code, output, _ = run("toolkind", "call", "--dry-run", "--json", "Edit", EDIT)
    assert (code, json.loads(output)["decision"], "+two" in json.loads(output)["diff"]) == (0, "allow", True)
    assert (root / "a.txt").read_text() == "one\n"


def test_an_unknown_name_among_the_tools_is_reported(run):
    assert "codebase" in run("toolkind", "tools", "--tools", "Read,codebase")[2]


def test_text_is_utf_8_whatever_the_locale(run):
    ascii_locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    run("toolkind", "call", "Write", '{"file_path": "b.txt", "content": "café"}', **ascii_locale)
    assert run("toolkind", "call", "Read", '{"file_path": "b.txt"}', **ascii_locale) == (0, "1\tcafé\n", "")


def test_a_system_without_fcntl_is_told_to_use_wsl():
    script = "import sys; sys.modules['fcntl'] = None; from toolkind import Session"
    assert "inside WSL" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr


def test_a_bad_host_is_wrong_usage(root):
    command = [Path(sys.executable).with_name("toolkind"), "tools", "--no-home", "--allow-host", "https://a.example"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode == 2 and "is not a host" in done.stderr
