"""Each namespace's shapes and limits."""

import os
import re
from pathlib import Path


def body(result):
    return result.text.split("\n")[1:-1]


def test_grok_counts_its_limit_in_lines_of_output(open_session, root):
    session = open_session("grok_build", {"a": "hit\nx\nx\nx\nhit\n"})
    rows = [f"{root}/a", "1:hit", "2-x", "--", "5:hit"]
    call = {"pattern": "hit", "-A": 1}
    assert body(session.call("grep", call | {"head_limit": 5})) == ["Found 2 matching lines", *rows]
    assert body(session.call("grep", call | {"head_limit": 4})) == ["Found at least 1 matching lines", *rows[:4]]
    assert body(session.call("grep", call | {"output_mode": "count"})) == ["Found 2 across 1 files", f"{root}/a:2"]
    assert body(session.call("grep", {"pattern": "none"})) == ["No matches found"]


def test_grok_keeps_to_its_bytes(open_session):
    rows = body(open_session("grok_build", {"a": ("x" * 900 + "\n") * 60}).call("grep", {"pattern": "x"}))
    assert (rows[0], len(rows), rows[-1]) == ("Found 60 matching lines", 47, "... [16 lines truncated] ...")


def test_an_anchor_from_a_search_can_be_edited(open_session, root):
    session = open_session("grok_build_hashline", {"a": "\ufeffone\r\ntwo\r\n"})
    anchor = re.search(r"^(1:\w+:\w+):one$", session.call("hashline_grep", {"pattern": "one"}).text, re.MULTILINE)[1]
    session.call("hashline_edit", {"file_path": "a", "edits": [{"op": "replace", "anchor": anchor, "content": "1"}]})
    assert (root / "a").read_bytes() == "\ufeff1\r\ntwo\r\n".encode()


def test_groks_tree_sums_up_what_does_not_fit(open_session, root):
    big = {f"big/{'n' * 100}{n}{extension}": "" for n, extension in enumerate([".PY"] * 70 + [".c", "", ".md"] * 10)}
    files = {"Zoo/deep/x": "", "lib.c": "", "lib/y": "", "link": Path("lib"), ".env": "", ".ignore": "*.o", "a.o": ""}
    assert open_session("grok_build", big | files).call("list_dir", {"target_directory": "./"}).text.split("\n") == [
        f"- {root}/",
        "  - big/",
        "    [100 files in subtree: 70 *.py, 10 *.c, 10 *.md, ...]",
        "  - lib.c",
        "  - lib/",
        "    - y",
        "  - link",
        "  - Zoo/",
        "    - deep/",
        "      - x",
    ]


def test_groks_tree_cuts_a_top_level_that_is_too_large(open_session):
    session = open_session("grok_build", {f"{n:095}": "" for n in range(120)})
    rows = session.call("list_dir", {"target_directory": ""}).text.split("\n")
    assert rows[100:103] == [f"  - {99:095}", "    ...", ""]
    assert "100 of its 120" in rows[103]


def test_a_walk_that_is_stopped_still_shows_the_top_level(open_session, monkeypatch):
    monkeypatch.setattr("toolkind.actions.search.list_tree.MAX_RESULTS", 5)
    session = open_session("grok_build", {f"{folder}/{n}": "" for folder in "abc" for n in range(9)})
    text = session.call("list_dir", {"target_directory": "."}).text
    assert re.findall(r"- (\w)/", text) == ["a", "b", "c"]
    assert "The walk stopped" in text


def test_codex_lists_everything_in_pages(open_session, root):
    session = open_session("codex", {".git/HEAD": "", "lib/sub/deep": "", "lib.c": "", "link": Path("lib")})
    os.mkfifo(root / "pipe")
    rows = [f"Absolute path: {root}", ".git/", "lib/", "  sub/", "lib.c", "link@", "pipe?"]
    call = {"dir_path": str(root)}
    assert session.call("list_dir", call).text.split("\n") == rows
    page = session.call("list_dir", call | {"offset": 3, "limit": 2}).text.split("\n")
    assert page == [rows[0], *rows[3:5], "More than 2 entries found"]
    assert session.call("list_dir", call | {"offset": 7}).code == "bad_arguments"
    assert session.call("list_dir", {"dir_path": "lib.c"}).code == "wrong_file_type"


def test_cuts_at_a_hundred_are_announced(open_session):
    session = open_session("opencode", {f"{n}.txt": "hit\n" for n in range(101)})
    listed = session.call("glob", {"pattern": "*"}).text.split("\n")
    assert len(listed) == 102
    assert listed[-1].startswith("(Results are truncated")
    assert session.call("grep", {"pattern": "hit"}).text.startswith("Found 100 matches (more matches available)\n")
    assert "truncated" not in session.call("grep", {"pattern": "hit", "include": "!0.txt"}).text
    session.switch("codex")
    assert "More files match" in session.call("grep_files", {"pattern": "hit"}).text
    assert len(session.call("grep_files", {"pattern": "hit", "limit": 3}).text.split("\n")) == 3


def test_claudes_glob_lists_five_hundred_or_else_a_hundred(open_session):
    session = open_session(files={f"{n}.txt": "" for n in range(501)})
    assert len(session.call("Glob", {"pattern": "!0.txt"}).text.split("\n")) == 500
    rows = session.call("Glob", {"pattern": "*"}).text.split("\n")
    assert len(rows) == 101
    assert re.findall(r"\d+", rows[-1]) == ["501", "401"]


def test_claudes_options(open_session):
    session = open_session(files={"a": "x1 x2\nend\n", "b": "y" * 501 + "\nx3\n"})
    call = {"pattern": r"x\d", "output_mode": "content"}
    assert session.call("Grep", call | {"-o": True, "-n": False}).text == "a:x1\na:x2\nb:x3"
    around = session.call("Grep", call | {"-C": 1}).text
    assert around == "a:1:x1 x2\na-2-end\n--\nb-1-[Omitted long context line]\nb:2:x3"


def test_claudes_long_result_is_saved_where_it_can_be_read(open_session):
    session = open_session(files={"a": ("x" * 200 + "\n") * 200})
    text = session.call("Grep", {"pattern": "x", "output_mode": "content"}).text
    assert text.startswith("<persisted-output>")
    assert len(text) < 3000
    saved = re.search(r"saved to: (\S+)", text)[1]
    assert f"a:200:{'x' * 200}" in session.call("Read", {"file_path": saved, "offset": 200}).text
