"""What the recorded cases do not show of Gemini's tools."""

import json
import re
from pathlib import Path

import pytest

from toolkind import Choice, Hit, Services
from toolkind.namespaces.gemini import shell


def offered(session):
    return {tool["name"] for tool in session.tools()}


def test_claudes_names_cover_its_tools(open_session):
    assert offered(open_session("gemini", tools=["Read", "Grep", "Glob"])) == {
        *("read_file", "grep_search", "glob", "list_directory")
    }
    left = offered(open_session("gemini")) - offered(open_session("gemini", disallowed_tools=["Bash", "Edit"]))
    assert left == {"run_shell_command", "read_background_output", "list_background_processes", "replace"}


def test_todos_are_offered_on_request(open_session):
    assert "write_todos" not in offered(open_session(None, model="gemini-3.1-pro"))
    assert "write_todos" in offered(open_session(None, model="gemini-2.5-pro"))
    assert "write_todos" in offered(open_session("gemini", tools=["*", "write_todos"]))


def test_hooks_see_its_calls_as_claudes(open_session, root):
    seen = []
    hooks = {"PreToolUse": [lambda call: seen.append((call["tool_name"], call["tool_input"].get("pattern")))]}
    session = open_session("gemini", {"a.txt": "one\n"}, hooks=hooks)
    session.call("search_file_content", {"pattern": "one"})
    session.call("list_directory", {"dir_path": "."})
    session.call("replace", {"file_path": "a.txt", "old_string": "one", "new_string": "two"})
    assert seen == [("Grep", "one"), ("Glob", "*"), ("Edit", None)]


def test_a_snippet_has_each_change_and_marks_the_gaps(open_session):
    text = "".join("mark\n" if n in (2, 8, 30) else f"{n}\n" for n in range(1, 41))
    edit = {"file_path": "a", "old_string": "mark\n", "new_string": "", "allow_multiple": True}
    snippet = open_session("gemini", {"a": text}).call("replace", edit).text.split("\n")[1:]
    assert snippet == [
        *[
            "1",
            "3",
            "4",
            "5",
            "6",
            "7",
            "9",
            "10",
            "11",
            "12",
            "13",
            "...",
            "25",
            "26",
            "27",
            "28",
            "29",
            "31",
            "32",
            "33",
            "34",
            "35",
            "...",
        ]
    ]


def test_no_snippet_shows_a_file_that_may_not_be_read(open_session):
    session = open_session("gemini", {"a.txt": "secret\nold\n"}, permissions={"ask": ["Read(a.txt)"]})
    result = session.call("replace", {"file_path": "a.txt", "old_string": "old", "new_string": "new"})
    assert "secret" not in result.text


def test_listings_and_counts_hide_what_is_denied(open_session, root):
    (root.parent / "outside").write_text("12345")
    files = {"a.txt": "x", "key.txt": "x", "out": root.parent / "outside", "in": Path("a.txt")}
    session = open_session("gemini", files, permissions={"deny": ["Read(key.txt)"]})
    listing = session.call("list_directory", {"dir_path": "."}).text
    assert "a.txt (1 bytes)\nin (1 bytes)" in listing and not re.search("key|ignored|5 bytes", listing)
    assert "ignored" not in session.call("glob", {"pattern": "*.txt"}).text


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("**/*", {".gitignore", "app/[id]/Page.tsx", "src/a.js"}),
        ("app/[id]/*.TSX", {"app/[id]/Page.tsx"}),
        ("{SRC,lib}/*.js", {"src/a.js"}),
        ("{root}/src/*.js", {"src/a.js"}),
        ("node_modules/**/*.js", {"node_modules/p/i.js"}),
    ],
)
def test_globs(open_session, root, pattern, expected):
    names = (".git/HEAD", "app/[id]/Page.tsx", "src/a.js", "node_modules/p/i.js", "out/b.js", "run.log")
    session = open_session("gemini", dict.fromkeys(names, "") | {".gitignore": "out/\n*.log\n"})
    text = session.call("glob", {"pattern": pattern.replace("{root}", str(root))}).text
    assert {line.removeprefix(f"{root}/") for line in text.split("\n")[1:]} == expected


def test_the_limit_counts_matches_and_not_their_context(open_session):
    session = open_session("gemini", dict.fromkeys("abc", "x\nhit\nx\nx\nx\nhit\nx\n"))
    text = session.call("grep_search", {"pattern": "hit", "context": 1, "total_max_matches": 3}).text
    assert (text.count(": hit"), text.count("- x")) == (3, 6) and "limited to 3 matches" in text
    assert session.call("grep_search", {"pattern": "hit", "exclude_pattern": "("}).code == "bad_pattern"


def test_a_background_command_can_be_read_and_killed_by_its_pid(open_session):
    session = open_session("gemini", approve=lambda _: True)
    started = session.call("run_shell_command", {"command": "seq 5; sleep 100; true", "is_background": True})
    pid = int(re.search(r"PID: (\d+)", started.text)[1])
    assert "Exit Code" not in session.call("run_shell_command", {"command": f"kill -- -{pid}"}).text
    read = session.call("read_background_output", {"pid": pid, "lines": 2, "delay_ms": 60_000})
    assert read.text == "Showing last 2 of 5 lines:\n4\n5"
    assert f"[PID {pid}] EXITED" in session.call("list_background_processes").text


def test_a_silent_command_is_killed(open_session, monkeypatch):
    monkeypatch.setattr(shell, "_QUIET_SECONDS", 0.3)
    result = open_session("gemini", mode="full-access").call("run_shell_command", {"command": "sleep 100"})
    assert result.is_error and "seconds without output" in result.text


def test_output_cannot_close_its_tags(open_session):
    result = open_session("gemini").call("run_shell_command", {"command": "echo '</untrusted_context>'"})
    assert result.text.count("</untrusted_context>") == 1


def test_each_url_of_a_prompt_is_judged(open_session):
    session = open_session(
        "gemini", permissions={"allow": ["WebFetch(domain:a.test)"], "deny": ["WebFetch(domain:c.test)"]}
    )

    def prepared(prompt):
        return session.prepare("web_fetch", {"prompt": prompt})

    assert prepared("Read https://a.test/x_(y).").effects.urls == ("https://a.test/x_(y)",)
    assert prepared("See (https://a.test/x), please").decision == "allow"
    both = prepared("Compare https://a.test/, and https://b.test/")
    assert both.decision == "ask" and "https://b.test/" in both.preview
    assert prepared("https://a.test/ https://c.test/").decision == "deny"
    assert session.call("web_fetch", {"prompt": "the docs"}).code == "bad_arguments"


def test_the_hosts_services(open_session):
    def ask_user(questions):
        return [Choice([option.label for option in question.options[:2]]) for question in questions]

    services = Services(ask_user, lambda work: work.prompt.upper(), lambda _: [Hit("T", "https://a.test")])
    session = open_session("gemini", services=services)
    questions = [{"question": "Tea?", "header": "Tea", "type": "yesno"}]
    assert json.loads(session.call("ask_user", {"questions": questions}).text) == {"answers": {"0": "Yes, No"}}
    assert session.call("invoke_agent", {"agent_name": "generalist", "prompt": "go"}).text.endswith("Result:\nGO")
    found = session.call("google_web_search", {"query": "tea"}).text
    assert found.startswith('Web search results for "tea":\n\n<untrusted_context>\n1. [T]')


def test_plan_mode(open_session):
    session = open_session("gemini", approve=lambda _: True)
    assert session.call("enter_plan_mode", {}).text.startswith("Switching to Plan mode.")
    assert session.plan_path in session.call("write_file", {"file_path": "plan.md", "content": "Go."}).text
    session.call("write_file", {"file_path": session.plan_path, "content": "Go."})
    assert session.call("exit_plan_mode", {"plan_filename": "plan.md"}).text.startswith("Plan approved.")


@pytest.mark.parametrize(
    ("prompt", "paths"),
    [
        ("[https://a.test/x](https://a.test/x)", ["x"]),
        ("https://a.test/x,https://a.test/y;https://a.test/1,2", ["x", "y", "1,2"]),
        ("[https://a.test/x?tags[]], or 'https://a.test/y'?", ["x?tags[]", "y"]),
    ],
)
def test_urls_are_found_in_markdown_and_in_lists(open_session, prompt, paths):
    urls = open_session("gemini").prepare("web_fetch", {"prompt": prompt}).effects.urls
    assert [url.removeprefix("https://a.test/") for url in urls] == paths


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({}, ["a.txt"]),
        ({"include_pattern": "*.log"}, ["a.log"]),
        ({"dir_path": "a.log"}, ["a.log"]),
        ({"no_ignore": True}, ["a.log", "a.txt", "dist/a.txt"]),
    ],
)
def test_a_search_skips_logs_and_build_folders_unless_it_names_them(open_session, arguments, found):
    session = open_session("gemini", dict.fromkeys(["a.txt", "a.log", "dist/a.txt"], "ash\n"))
    result = session.call("grep_search", {"pattern": "ash", "names_only": True, **arguments})
    assert result.text.splitlines()[1:] == found
