"""A function is called once for each round trip, so counting its calls counts them."""

import os
from pathlib import Path

import pytest
from support import NAMESPACES, edit_call, lay_out, patch, read_call, write_call

from toolkind import RemoteBackend

RULE = "---\nglobs: '*.py'\n---\nRule number {}."
FILES = {
    "AGENTS.md": "Be brief.",
    ".cursorignore": "hidden/\n",
    ".claude/settings.json": '{"permissions": {"deny": ["Read(secret/**)"]}}',
    ".cursor/rules/python.mdc": RULE.format(1),
    "src/AGENTS.md": "Mind the source.",
    "Makefile": "all:\n",
    "v1.2/old.py": "",
    "src/a.py": "one\ntwo\n",
    "src/deep/er/b c.py": "three\n",
    "secret/key.py": "two SECRET\n",
}


class Counter:
    def __init__(self, function):
        self.function, self.outputs = function, []

    def __call__(self, command):
        self.outputs.append(self.function(command))
        return self.outputs[-1]

    def trips(self, session, *call):
        self.outputs.clear()
        result = session.call(*call)
        assert not result.is_error, result.text
        return len(self.outputs)


@pytest.fixture
def far(function):
    return Counter(function)


@pytest.fixture
def warm(open_session, far):
    def open_(namespace="claude"):
        session = open_session(namespace, FILES, backend=RemoteBackend(far))
        session.tools()
        session.call(*read_call(namespace, "src/a.py"))
        return session

    return open_


def needs_search(session):
    if any(problem.source == "backend" for problem in session.problems()):
        pytest.skip("ripgrep is not installed")
    return session


def test_a_read_takes_one_and_a_change_two(warm, far):
    session = warm()
    for number, namespace in enumerate(NAMESPACES):
        session.switch(namespace)
        session.call(*read_call(namespace, "src/a.py"))
        assert far.trips(session, *read_call(namespace, "src/a.py")) == 1, namespace
        assert far.trips(session, *read_call(namespace, "src/deep/er/b c.py")) == 1, namespace
        assert far.trips(session, *edit_call(session, "src/a.py", "one" + "!" * number, "one!" + "!" * number)) == 2
        assert far.trips(session, *write_call(namespace, f"{namespace}/folder/c.py", "new\n")) == 2, namespace


def test_a_patch_and_its_undo_take_two_each_for_any_number_of_files(warm, far):
    lines = ["*** Update File: src/a.py", "*** Move to: lib/a.py", "@@", "-one", "+1"]
    lines += ["*** Delete File: src/deep/er/b c.py", "*** Add File: é/d e.py", "+new"]
    session = warm("codex")
    assert far.trips(session, "apply_patch", patch(*lines)) == 2
    assert (session.undo().is_error, len(far.outputs)) == (False, 4)


def test_a_search_takes_two(warm, far):
    session = needs_search(warm())
    session.call("Grep", {"pattern": "one"})
    for namespace, *call in [
        ("claude", "Grep", {"pattern": "two"}),
        ("claude", "Grep", {"pattern": "t", "path": "src/deep", "output_mode": "content"}),
        ("claude", "Grep", {"pattern": "two", "path": "src/a.py", "output_mode": "content"}),
        ("claude", "Grep", {"pattern": "all", "path": "Makefile"}),
        ("claude", "Glob", {"pattern": "*.py", "path": "v1.2"}),
        ("codex", "grep_files", {"pattern": "two"}),
        ("opencode", "glob", {"pattern": "*.py", "path": "src"}),
        ("grok_build", "list_dir", {"target_directory": "."}),
    ]:
        session.switch(namespace)
        assert far.trips(session, *call) == 2, call


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_a_search_takes_two_however_its_path_is_spelled(warm, far, root, namespace):
    session = needs_search(warm(namespace))
    tool = {"claude": "Grep", "codex": "grep_files", "grok_build_hashline": "hashline_grep"}.get(namespace, "grep")
    session.call(tool, {"pattern": "one"})
    lay_out(root, {"link": Path("src"), "link.py": Path("src/a.py"), "new/v2.0/LICENSE": "two\n"})
    session.call(tool, {"pattern": "one", "path": "link.py"})  # The ignore files above its target are not foreseen.
    for path in (".", "link", "link.py", "src/deep/..", "new/v2.0", "new/v2.0/LICENSE", '"src"'):
        assert far.trips(session, tool, {"pattern": "two", "path": path}) == 2, path


def test_anchors_come_with_a_search_and_agree_with_local_ones(warm, open_session, far, root):
    session = needs_search(warm("grok_build_hashline"))
    session.call("hashline_grep", {"pattern": "one"})
    lay_out(root, {"a|./b": "\ufeffhit\r\n", "large": "filler\n" * 100_000 + "hit\n", "it's/é": "x\nhit"})
    call = "hashline_grep", {"pattern": "hit", "-B": 1}
    assert far.trips(session, *call) == 2
    assert session.call(*call).text == open_session("grok_build_hashline").call(*call).text


def test_an_anchored_search_that_stops_at_its_limit_takes_two(warm, far, root):
    session = needs_search(warm("grok_build_hashline"))
    session.call("hashline_grep", {"pattern": "one"})
    lay_out(root, {f"many/{number}": f"hit {'x' * 150}\n" * 3 for number in range(200)})
    assert far.trips(session, "hashline_grep", {"pattern": "hit", "head_limit": 20}) == 2


def test_a_search_whose_output_is_cut_says_so(warm, root, monkeypatch):
    session = needs_search(warm())
    session.call("Grep", {"pattern": "one"})
    lay_out(root, {"many": "hit\n" * 200})
    monkeypatch.setattr("toolkind.backend.remote.calls.MAX_STREAM_BYTES", 500)
    assert session.call("Grep", {"pattern": "hit", "output_mode": "content"}).code == "too_large"


def test_hidden_files_do_not_use_up_an_anchored_search(warm, root):
    session = needs_search(warm("grok_build_hashline"))
    lay_out(root, {f"hidden/{number}": "hit\n" for number in range(40)} | {"src/deep/shown": "hit\n"})
    text = session.call("hashline_grep", {"pattern": "hit", "head_limit": 2}).text
    assert "Found 1 matching" in text and "src/deep/shown\n1:" in text


def test_suggestions_for_a_missing_path_take_one_more(warm, far):
    session = warm()
    far.outputs.clear()
    assert "src/deep/er/b c.py?" in session.call("Read", {"file_path": "b c.py"}).text
    assert len(far.outputs) == 2


def test_a_read_in_a_new_folder_brings_its_rules_along(warm, far, root):
    session = warm("grok_build")
    lay_out(root, {"lib/AGENTS.md": "Mind it.", "lib/x/.cursor/rules/more/a.mdc": RULE.format(5), "lib/x/a.py": "x"})
    far.outputs.clear()
    text = session.call("read_file", {"target_file": "lib/x/a.py"}).text
    assert ("Mind it." in text, "Rule number 5." in text, len(far.outputs)) == (True, True, 1)


def test_a_folder_is_read_in_one_and_a_link_is_learned(warm, far, root):
    session = warm("opencode")
    lay_out(root, {"lib/link": Path("../src"), "lib/dangling": Path("nowhere")})
    assert far.trips(session, "read", {"filePath": "lib"}) == 1
    session.call("read", {"filePath": "lib/link/a.py"})
    assert far.trips(session, "read", {"filePath": "lib/link/a.py"}) == 1


def test_only_the_changed_part_of_a_large_file_is_sent(warm, far, root):
    lay_out(root, {"large": "before\n" * 200_000 + "old\n" + "after\n" * 1000})
    assert far.trips(warm(), "Edit", {"file_path": "large", "old_string": "old", "new_string": "new"}) == 3
    assert (root / "large").read_text() == "before\n" * 200_000 + "new\n" + "after\n" * 1000


def test_rule_files_load_in_batches(open_session, far):
    files = {f".cursor/rules/{number % 3}/{number}.mdc": RULE.format(number) for number in range(30)}
    files |= {f".claude/skills/s{number}/SKILL.md": "---\ndescription: A skill.\n---\nDo." for number in range(10)}
    session = open_session("grok_build", files | {"a.py": "x\n"}, backend=RemoteBackend(far))
    assert session.call("read_file", {"target_file": "a.py"}).text.count("Rule number") == 30
    assert len(far.outputs) < 20


def test_a_changed_rule_is_noticed_by_the_next_read(warm, root):
    session = warm("grok_build")
    lay_out(root, {".cursor/rules/python.mdc": RULE.format(2)})
    assert "Rule number 2." in session.call("read_file", {"target_file": "src/a.py"}).text


def test_a_search_shows_only_what_the_guard_allows(warm, root):
    session = needs_search(warm())
    lay_out(root.parent, {"outside/x.py": "two OUTSIDE\n"})
    lay_out(root, {"out": Path("../outside"), "alias": Path("secret"), "out.py": Path("../outside/x.py")})
    os.mkfifo(root / "pipe.py")

    def grep(path):
        return session.call("Grep", {"pattern": "two", "path": path, "output_mode": "content"})

    codes = dict.fromkeys(["out", "out.py", "alias", "secret/key.py"], "denied")
    codes |= {"missing": "not_found", "missing.py": "not_found", "pipe.py": "wrong_file_type", "Makefile": None}
    assert {path: grep(path).code for path in codes} == codes
    assert "a.py" in grep(".").text
    lay_out(root, {".cursorignore": "a.py\n"})
    assert "a.py" not in grep(".").text


def test_a_file_outside_is_never_sent(warm, far, root):
    session = warm()
    lay_out(root.parent, {"outside": "x" * 100_000})
    lay_out(root, {"link": Path("../outside")})
    far.outputs.clear()
    assert session.call("Read", {"file_path": "link"}).code == "denied"
    assert session.call("Grep", {"pattern": "x", "path": "link", "output_mode": "content"}).is_error
    assert max(map(len, far.outputs)) < 50_000


def test_a_huge_file_is_fetched_only_as_far_as_it_is_read(warm, far, root):
    session = warm()
    lay_out(root, {"huge": b"".join(b"%099d\n" % number for number in range(1, 200_001))})
    assert far.trips(session, "Read", {"file_path": "huge", "limit": 5}) == 1
    assert len(far.outputs[0]) < 2 << 20
    assert session.call("Read", {"file_path": "huge", "offset": 199_999, "limit": 1}).text.endswith("0199999")
