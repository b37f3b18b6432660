"""What every search does, whichever the engine."""

import os
import re
import time
from contextlib import nullcontext
from pathlib import Path

import pytest

from toolkind import FindFiles, Parameters, RemoteBackend, Tool, ToolKind

pytestmark = pytest.mark.usefixtures("engine")


def grep(session, pattern, **arguments):
    result = session.call("Grep", {"pattern": pattern, "output_mode": "content", **arguments})
    assert not result.is_error, result.text
    return result.text.split("\n")


def glob(session, pattern, **arguments):
    result = session.call("Glob", {"pattern": pattern, **arguments})
    assert not result.is_error, result.text
    return sorted(result.text.split("\n"))


SAVED = "first café\nsecond \n\nlast\n"


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        (SAVED.encode(), "utf-8"),
        (SAVED.replace("\n", "\r\n").encode(), "utf-8"),
        (SAVED.encode("utf-8-sig"), "utf-8"),
        (SAVED.replace("\n", "\r\n").encode("utf-16"), "utf-8"),
        (SAVED.encode("latin-1"), "latin-1"),
        (SAVED.encode("utf-8-sig"), "latin-1"),
        (SAVED.encode("cp437"), "cp437"),
        (SAVED.encode("utf-16-le"), "utf-16-le"),
    ],
)
def test_a_file_is_searched_alike_however_it_was_saved(open_session, data, encoding):
    session = open_session(files={"a": data}, encoding=encoding)
    assert grep(session, "^first CAFÉ$", **{"-i": True}) == ["a:1:first café"]
    assert grep(session, r"\s+$") == ["a:2:second "]
    assert grep(session, "^$|last.") == ["a:3:"]
    assert grep(session, r"\n\nlast", multiline=True) == ["a:2:second ", "a:3:", "a:4:last"]


def test_bytes_that_do_not_decode_match_as_they_are_shown(open_session):
    session = open_session(files={"a": "un café noir\n".encode("latin-1")})
    for pattern in ("noir", "caf. n", "un.*noir", "^[^x]+$", "caf\ufffd"):
        assert grep(session, pattern) == ["a:1:un caf\ufffd noir"]


def test_only_lf_and_crlf_end_a_line(open_session):
    session = open_session(files={"a": "one\rtwo\x0cthree\u2028four\nfive\r\n"})
    assert grep(session, "one$|^two|^three|^four|five") == ["a:2:five"]
    assert grep(session, r"\r$") == ["a:2:five"]


@pytest.mark.parametrize(
    "pattern", ["a(", "a)", "[a", "*a", "a{", r"(a)\1", "(?=a)", "(?<!a)b", r"\q", r"\p{Nope}", "a\nb", "\0", r"\ud800"]
)
def test_a_bad_pattern_is_an_error_even_with_no_files(open_session, pattern):
    assert open_session().call("Grep", {"pattern": pattern}).code == "bad_pattern"


@pytest.mark.parametrize("pattern", ["(" * 500 + ")" * 500, "((a{999}){999}){999}", "a" * 200_000, "a" + "+" * 500])
def test_an_outsize_pattern_is_refused(open_session, pattern):
    assert open_session().call("Grep", {"pattern": pattern}).code == "bad_pattern"


@pytest.mark.parametrize("pattern", ["[a", "{a,b", "a}", "a\\", "[z-a]", "", "a\0", "{a,b}" * 20])
def test_a_bad_glob_is_an_error(open_session, pattern):
    assert open_session().call("Glob", {"pattern": pattern}).code == "bad_pattern"


def test_escapes_that_only_newer_ripgreps_know_work_with_all(open_session):
    session = open_session(files={"a": 'say "a/b" now\n'})
    assert grep(session, r"\"(?<name>a)\/b\" \<now\>") == ['a:1:say "a/b" now']


def test_a_pattern_that_backtracks_without_end_comes_back(open_session, engine, monkeypatch):
    monkeypatch.setattr("toolkind.backend.search.scan.MAX_MATCH_SECONDS", 0.05)
    result = open_session(files={"a": "a" * 80 + "!\n"}).call("Grep", {"pattern": "^(a|aa)+$"})
    assert result.text == "No files found" if engine == "ripgrep" else result.code == "timeout"


def test_a_minified_file_does_not_hold_up_the_rest(open_session, monkeypatch):
    monkeypatch.setattr("toolkind.backend.search.scan.MAX_MATCH_SECONDS", 0.2)
    session = open_session(files={"a.js": "return b;" * 100_000, "b.js": "return tax\n"})
    assert grep(session, "return.*tax") == ["b.js:1:return tax"]
    assert grep(session, "(return.*tax)")[0] == "b.js:1:return tax"


def test_a_search_past_its_deadline_is_an_error(open_session, monkeypatch):
    monkeypatch.setattr("toolkind.actions.search.scope.MAX_SECONDS", 0)
    session = open_session(files={"a": "x"})
    assert session.call("Grep", {"pattern": "x"}).code == session.call("Glob", {"pattern": "*"}).code == "timeout"


def test_huge_lines_binaries_and_pipes_do_not_spoil_the_rest(open_session, root):
    huge = "hit" + "é" * 1_500_000 + "\r\nhit\n"
    session = open_session("grok_build", {"a.bin": b"hit\0", "b.js": huge, "c.txt": "hit\n"})
    os.mkfifo(root / "pipe")
    assert session.call("grep", {"pattern": "hit"}).text.split("\n")[1:-1] == [
        "Found 3 matching lines",
        f"{root}/b.js",
        "1:hit" + "é" * 995 + " [... truncated (1500005 chars total)]",
        "2:hit",
        "",
        f"{root}/c.txt",
        "1:hit",
    ]
    assert session.call("grep", {"pattern": "hit", "path": "pipe"}).code == "wrong_file_type"


def test_a_binary_file_is_searched_when_named(open_session):
    session = open_session(files={"crash.log": b"\0\0boot\nhit\0\n"})
    assert grep(session, "hit") == ["No matches found"]
    line, _, remark = grep(session, "hit", path="crash.log")
    assert line == "2:hit\ufffd" and "binary" in remark


def test_a_bracketed_name_in_a_glob_also_means_itself(open_session):
    routes = ["app/[id]/page.tsx", "app/[[...rest]]/page.tsx", "pages/[slug].tsx"]
    session = open_session(files=dict.fromkeys([*routes, "app/d/page.tsx"], ""))
    assert glob(session, "**/[id]/*.tsx") == [routes[0], "app/d/page.tsx"]
    assert [glob(session, route) for route in routes[1:]] == [[route] for route in routes[1:]]


@pytest.mark.parametrize("include", ["*.ts,*.{js,css}", "*.ts, *.js", "*.ts *.js"])
def test_a_list_of_globs_is_taken_where_one_is_expected(open_session, root, include):
    session = open_session("codex", dict.fromkeys(["a.ts", "b.js", "c.py"], "hit"))
    found = session.call("grep_files", {"pattern": "hit", "include": include}).text
    assert sorted(found.split("\n")) == [f"{root}/a.ts", f"{root}/b.js"]


def test_a_blank_in_a_glob_is_otherwise_itself(open_session):
    assert glob(open_session(files={"a b.png": "", "c.png": ""}), "* *.png") == ["a b.png"]


@pytest.mark.parametrize(("kind", "name"), [("msbuild", "a.props"), ("license", "LICENSE"), ("robot", "a.robot")])
def test_ripgreps_rarer_types_are_known(open_session, kind, name):
    assert grep(open_session(files={name: "hit", "b.py": "hit"}), "hit", type=kind) == [f"{name}:1:hit"]


def test_order_by_time_holds_across_many_files(open_session, root, monkeypatch):
    monkeypatch.setattr("toolkind.actions.search.scope._TIMES_AT_ONCE", 3)
    session = open_session(files={str(number): "hit" for number in range(30)})
    for number in range(30):
        os.utime(root / str(number), (number, number))
    assert session.call("Grep", {"pattern": "hit", "head_limit": 3}).text.split("\n")[1:] == ["29", "28", "27"]


def test_files_can_be_counted_with_a_limit_of_zero(open_session):
    count = FindFiles("*", ".", 0, "newest")
    tool = Tool("count", ToolKind.LIST, "Count.", Parameters, lambda _: count, lambda _, found, __: str(found.total))
    assert open_session(files={"a": "", "b": ""}, extra_tools=[tool]).call("count", {}).text == "2"


def test_a_file_that_turns_binary_does_not_garble_the_next(open_session):
    late = b"hit\n" + b"filler\n" * 30_000 + b"\0hit\n"
    session = open_session(files={"a\n\n.bin": late, "b.bin": late, "c": "hit\n"})
    assert "\n".join(grep(session, "hit")) == "a\n\n.bin:1:hit\nb.bin:1:hit\nc:1:hit"


def test_context_crosses_the_blocks_of_a_large_file(open_session):
    rows = [f"{number:063}" for number in range(1, 5000)]  # 1,024 lines fill a block
    session = open_session(files={"a": "\n".join(rows)})
    found = grep(session, "0(1024|3073|4999)$", path="a", context=2)
    expected = [*range(1022, 1027), None, *range(3071, 3076), None, *range(4997, 5000)]
    assert found == [f"{n}{':' if n in (1024, 3073, 4999) else '-'}{rows[n - 1]}" if n else "--" for n in expected]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read everything")
def test_what_cannot_be_read_is_named_and_the_rest_is_kept(open_session, root):
    session = open_session(files={"locked/a": "hit\n", "open": "hit\n", "shut": "hit\n"})
    for name in ("locked", "shut"):
        (root / name).chmod(0)
    found, inside = grep(session, "hit"), session.call("Grep", {"pattern": "hit", "path": "locked"})
    (root / "locked").chmod(0o700)
    assert found == ["open:1:hit", "", f"(Left out, as unreadable or too slow to search: {root}/locked, {root}/shut.)"]
    assert inside.is_error


def test_odd_names_do_no_harm(open_session):
    names = ["--help", "a:1:b", "new\nline", "s p", "\udcff/in.txt"]
    session = open_session(files=dict.fromkeys(names, "hit\n"))
    shown = [name.replace("\udcff", "\ufffd") for name in names]
    assert "\n".join(grep(session, "hit")) == "\n".join(f"{name}:1:hit" for name in shown)
    assert "\n".join(grep(session, "hit", output_mode="count")[:-2]) == "\n".join(f"{name}:1" for name in shown)
    assert grep(session, "hit", path="--help") == ["1:hit"]
    assert glob(session, "*.txt") == ["\ufffd/in.txt"]


def test_links_lead_nowhere(open_session, root):
    links = {"folder": Path("../outside"), "file.txt": Path("../outside/secret.txt"), "loop": Path(".")}
    session = open_session(files={"../outside/secret.txt": "hit\n", "a.txt": "hit\n", **links})
    assert grep(session, "hit") == ["a.txt:1:hit"]
    assert glob(session, "**/*.txt") == ["a.txt"]
    assert glob(session, "folder/*") == ["No files found"]
    for path in ("folder", "file.txt", ".."):
        assert session.call("Grep", {"pattern": "hit", "path": path}).code == "denied"
    for pattern in ("../outside/*", f"{root.parent}/**/*.txt", f"{root}/folder/*"):
        assert session.call("Glob", {"pattern": pattern}).code == "denied"


def test_hidden_files_are_gone_before_limits_and_counts(open_session, root):
    files = {".cursorignore": "a*\nprivate/\n", "a1": "hit\n", "a2": "hit\n", "private/b": "hit\n", "src/c": "hit\n"}
    session = open_session(files=files | {"src/a3": "hit\n"})
    assert grep(session, "hit", head_limit=1) == ["src/c:1:hit"]
    assert grep(session, "hit", output_mode="count") == ["src/c:1", "", "Found 1 total occurrence across 1 file."]
    assert grep(session, "hit", output_mode="files_with_matches") == ["Found 1 file", "src/c"]
    assert glob(session, "[a-z]*") == ["src/c"]
    session.switch("grok_build")
    assert session.call("list_dir", {"target_directory": "."}).text == f"- {root}/\n  - src/\n    - c"


def test_the_users_configuration_is_not_read(open_session, root, monkeypatch):
    outside = {"../rc": "--ignore-case\n", "../config/git/ignore": "a\n"}
    session = open_session(files={".git/HEAD": "", "a": "hit\nHIT\n", **outside})
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", str(root.parent / "rc"))
    monkeypatch.setenv("HOME", str(root.parent))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(root.parent / "config"))
    assert grep(session, "hit") == ["a:1:hit"]


def test_a_folder_that_a_glob_names_is_entered(open_session, root):
    names = [".ci/a.yml", "app/.ci/b.yml", "build/c.yml", ".git/d.yml"]
    session = open_session("opencode", {".gitignore": "build\n", **dict.fromkeys(names, "")})
    for pattern, expected in [("**/.ci/*", names[:2]), ("{build,.git}/*.yml", [names[3], names[2]])]:
        assert session.call("glob", {"pattern": pattern}).text == "\n".join(f"{root}/{name}" for name in expected)
    assert session.call("glob", {"pattern": "*.yml"}).text == "No files found"


def test_globs_and_types_narrow_together(open_session, root):
    session = open_session(files=dict.fromkeys(["src/a.py", "src/b.js", "src/sub/c.py", "d.py"], "hit\n"))
    for given in ("src/*.py", "./*.py", f"{root}/src/*.py"):
        assert grep(session, "hit", path="src", glob=given) == ["src/a.py:1:hit"]
    assert grep(session, "hit", glob="src/**", type="javascript") == ["src/b.js:1:hit"]
    assert grep(session, "hit", glob="*.{js,ts}, d.* !b*") == ["d.py:1:hit"]
    assert session.call("Grep", {"pattern": "hit", "type": "nosuch"}).code == "bad_arguments"


def test_pages_by_path_join_up(open_session):
    session = open_session(files={f"{n % 7}/{n}": "hit\n" * (n % 4 + 1) for n in range(60)})
    whole = grep(session, "hit", head_limit=0)
    assert len(whole) == 150
    assert [row for at in range(0, 150, 50) for row in grep(session, "hit", head_limit=50, offset=at)[:50]] == whole


def test_a_search_does_not_count_as_a_read(open_session):
    session = open_session(files={"a": "hit\n"})
    grep(session, "hit", path="a")
    assert session.call("Write", {"file_path": "a", "content": ""}).code == "not_seen"


def test_files_come_by_time(open_session, root):
    session = open_session(files=dict.fromkeys("abc", "hit\n"))
    for age, name in enumerate("bca"):
        os.utime(root / name, (time.time() - 10 * age,) * 2)
    assert session.call("Glob", {"pattern": "*"}).text == "a\nc\nb"
    assert session.call("Grep", {"pattern": "hit", "head_limit": 2}).text == "Found 2 files limit: 2\nb\nc"


IGNORING = {
    ".git/HEAD": "",
    ".gitignore": "node_modules\ndist\nlogs/*\nclones\n",
    "node_modules/pkg/index.js": "needle\n",
    "node_modules/pkg/dist/built.js": "needle\n",
    "logs/today/run.txt": "needle\n",
    ".venv/.gitignore": "*\n",
    ".venv/lib/site.py": "needle\n",
    "src/app.js": "needle\n",
    "src/dist/built.js": "needle\n",
    "clones/one/.git/HEAD": "",
    "clones/one/.gitignore": "out\n",
    "clones/one/main.js": "needle\n",
    "clones/one/out/built.js": "needle\n",
}


@pytest.mark.parametrize("is_remote", [False, True])
def test_ignore_files_hide_nothing_in_an_ignored_folder_that_is_named(open_session, engine, is_remote):
    if is_remote and engine != "ripgrep":
        pytest.skip("the far side needs ripgrep")
    with RemoteBackend(["env"]) if is_remote else nullcontext() as backend:
        session = open_session(files=IGNORING, backend=backend)

        def found(**arguments):
            return sorted(row.partition(":")[0] for row in grep(session, "needle", **arguments))

        package = ["node_modules/pkg/dist/built.js", "node_modules/pkg/index.js"]
        assert found(path="node_modules") == found(path="node_modules/pkg") == package
        assert found(glob="node_modules/pkg/**/*.js") == package
        assert found(path="logs") == ["logs/today/run.txt"]
        assert found(path=".venv") == found(path=".venv/lib") == [".venv/lib/site.py"]
        assert found() == found(path="src") == found(glob="src/**/*.js") == ["src/app.js"]
        assert found(path="clones/one") == ["clones/one/main.js"]
        assert "built.js" in session.call("list_dir", {"target_directory": "node_modules/pkg"}).text
        session.close()


@pytest.mark.parametrize(("filler", "before"), [("x", 900), ("x", 1990), ("é", 5000), ("語", 300_000)])
@pytest.mark.parametrize("namespace", ["opencode", "grok_build", "grok_build_hashline"])
def test_a_match_late_in_a_long_line_is_shown(open_session, namespace, filler, before):
    session = open_session(namespace, {"a.json": f"one\r\n{filler * before}needle=north{'y' * 90_000}\r\nneedle\r\n"})
    text = session.call("hashline_grep" if "hashline" in namespace else "grep", {"pattern": "needle"}).text
    assert f"{filler}needle=northy" in text and len(text) < 2500
    if cut := re.search(rf"\[\.\.\. (\d+) chars\] ({filler}+)", text):
        assert int(cut[1]) + len(cut[2]) == before
