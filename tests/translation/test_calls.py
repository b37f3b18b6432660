"""Old calls become the current namespace's, with the same effects."""

import json
import os
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from providers.scripted_api import reply
from support import ALL_NAMESPACES, patch
from translation.conversations import calls_of, contents, converse, replay, said, translated

from toolkind import Override, Services, Session, Surface, Tool, ToolKind, host_tool, records
from toolkind.actions.read import ReadFile
from toolkind.actions.run_command import RunCommand
from toolkind.tools.schema import Parameters

FILES = {
    "pkg/app.py": "import os\n\n\ndef a():\n    return 1\n\n\ndef b():\n    return 1\n",
    "pkg/old.py": "gone = True\n",
    "notes.ini": "\ufeff[a]\r\nsize = 1\r\nsize_max = 1",
}
EDITOR = "str_replace_based_edit_tool"


def edit(path, old, new, **more):
    return "Edit", {"file_path": path, "old_string": old, "new_string": new, **more}


JOBS = {
    ("claude", "anthropic"): [
        ("Read", {"file_path": "pkg/app.py", "offset": 2, "limit": 3}),
        ("Grep", {"pattern": "DEF", "-i": True, "glob": "*.py", "output_mode": "content", "-A": 1}),
        ("Glob", {"pattern": "*.py"}),
        edit("pkg/app.py", "return", "yield", replace_all=True),
        edit("pkg/app.py", "no such text", "x"),
        edit("notes.ini", "max = 1", "max = 2"),
        ("Bash", {"command": "cd pkg"}),
        ("Write", {"file_path": "new/it's.txt", "content": "no newline at the end"}),
        ("Bash", {"command": "echo made > made.txt # in pkg"}),
        ("Read", {"file_path": "old.py"}),
        ("Write", {"file_path": "old.py", "content": "gone = False\n"}),
    ],
    ("claude", "gemini"): [
        edit("pkg/old.py", "True", "True or True"),
        *[edit("pkg/old.py", "True", "not True", replace_all=True)] * 2,
    ],
    ("codex", "openai_responses"): [
        ("list_dir", {"dir_path": "pkg"}),
        ("grep_files", {"pattern": "def", "include": "*.py"}),
        ("exec_command", {"cmd": "touch here", "workdir": "pkg"}),
        ("exec_command", {"cmd": "cd pkg && touch there"}),
        ("shell_call", {"commands": ["cd pkg; touch one", "touch two"]}),
        ("exec_command", {"cmd": "apply_patch <<'E'\n" + patch("*** Add File: x", "+x") + "\nE", "workdir": "pkg"}),
        (
            "apply_patch_call",
            {"type": "update_file", "path": "pkg/app.py", "diff": "@@ def b():\n-    return 1\n+    return 2\n"},
        ),
        (
            "apply_patch",
            patch(
                *("*** Update File: pkg/app.py", "*** Move to: lib/app.py", "@@", "-import os", "+import sys"),
                *("*** Delete File: pkg/old.py", "*** Add File: -dash", "+text"),
            ),
        ),
    ],
    ("opencode", "openai_chat"): [
        ("read", {"filePath": "pkg"}),
        ("grep", {"pattern": "def", "include": "*.py"}),
        ("bash", {"command": "touch here", "workdir": "pkg", "description": "Touch"}),
        ("edit", {"filePath": "pkg/old.py", "oldString": "True\n", "newString": "None"}),
    ],
    ("claude", "anthropic", "builtin"): [
        (EDITOR, {"command": "view", "path": "pkg"}),
        (EDITOR, {"command": "insert", "path": "pkg/app.py", "insert_line": 5, "insert_text": "\n"}),
        ("bash", {"command": "cd pkg; false"}),
        ("bash", {"command": "touch here"}),
    ],
    ("grok_build_hashline", "bedrock"): [
        ("hashline_read", {"target_file": "pkg/app.py"}),
        (
            "hashline_edit",
            {"file_path": "pkg/app.py", "edits": [{"op": "insert_after", "anchor": "EOF", "content": "z"}]},
        ),
        ("write", {"file_path": "pkg/app.py", "content": "all new\n"}),
    ],
    ("gemini", "gemini_interactions"): [
        ("list_directory", {"dir_path": "pkg"}),
        ("glob", {"pattern": "*.ini"}),
        ("grep_search", {"pattern": "a(", "fixed_strings": True}),
        ("read_file", {"file_path": "pkg/app.py", "start_line": 2, "end_line": 4}),
        ("replace", {"file_path": "pkg/app.py", "old_string": "os", "new_string": "re"}),
        ("run_shell_command", {"command": "touch here", "dir_path": "pkg"}),
    ],
}


@pytest.mark.parametrize("job", JOBS, ids="-".join)
def test_a_translated_conversation_leaves_the_same_files_in_every_namespace(open_session, root, job):
    namespace, provider, *_ = job
    session = open_session(namespace, FILES, mode="full-access")
    history = converse(session, *JOBS[job], provider=provider)
    expected = contents(root)
    translations = {target: translated(session, history, target, provider) for target in ALL_NAMESPACES}
    assert contents(root) == expected
    for target, translation in translations.items():
        assert replay(root, FILES, target, translation)[0] == expected, target


def test_a_translation_can_be_translated_again_in_another_process(open_session, root):
    session = open_session("codex", FILES, mode="full-access")
    history = converse(session, *JOBS["codex", "openai_responses"], provider="openai_responses")
    expected, source = contents(root), "openai_responses"
    for namespace, target in [("claude", "gemini"), *((name, "anthropic") for name in reversed(ALL_NAMESPACES))]:
        session = open_session(namespace, state=json.loads(json.dumps(session.state(journal=True))))
        first = session.translate(history, source, target)
        assert session.translate(history, source, target) == first
        history, source = first, target
    assert replay(root, FILES, namespace, history)[0] == expected


def test_an_edit_becomes_a_patch_only_in_the_session_that_ran_it(open_session):
    session = open_session("claude", FILES)
    history = converse(session, edit("pkg/old.py", "True", "None"), ("Write", {"file_path": "a", "content": "x\n"}))
    expected = patch("*** Update File: pkg/old.py", "@@", "-gone = True", "+gone = None")
    assert calls_of(translated(session, history, "codex"))[0][:2] == ("apply_patch", {"input": expected})
    stranger = open_session(state=session.state())
    assert [name for name, *_ in calls_of(translated(stranger, history, "codex"))] == ["Edit", "apply_patch"]
    assert [name for name, *_ in calls_of(translated(stranger, history, "opencode"))] == ["edit", "write"]


def test_the_oldest_records_go_at_the_bound(open_session, monkeypatch):
    monkeypatch.setattr(records, "MAX_BYTES", 30)
    session = open_session("claude", FILES)
    history = converse(session, edit("pkg/old.py", "True", "None"), edit("pkg/old.py", "None", "True"))
    assert [name for name, *_ in calls_of(translated(session, history, "codex"))] == ["Edit", "apply_patch"]


def test_a_history_that_lost_its_start_finds_the_right_one_of_equal_calls(open_session):
    session = open_session("claude", {"a": "x\n"})
    history = converse(session, *[edit("a", "x", "xx", replace_all=True)] * 2)
    ((_, arguments, _),) = calls_of(translated(session, history[2:], "codex"))
    assert "-xx\n+xxxx\n" in arguments["input"]


def test_the_first_of_several_calls_gets_the_result_and_a_failed_patch_is_not_split(open_session):
    def adding(*names):
        return "apply_patch", {"input": patch(*(line for name in names for line in (f"*** Add File: {name}", "+x")))}

    session = open_session("codex", FILES)
    history = translated(session, converse(session, adding("a", "b"), adding("c", "notes.ini")), "claude")
    assert [name for name, *_ in calls_of(history)] == ["Write", "Write", "apply_patch"]
    first, second = history[2]["content"]
    assert "A a\nA b" in first["content"] and second["content"].startswith("Done.")


def test_a_moved_script_keeps_its_mode(open_session, root):
    session = open_session("codex", {"run.sh": "true\n"})
    os.chmod(root / "run.sh", 0o755)
    history = converse(session, ("apply_patch", {"input": patch("*** Update File: run.sh", "*** Move to: bin/run")}))
    ((_, arguments, _),) = calls_of(translated(session, history, "claude"))
    assert arguments["command"] == "mkdir -p bin && mv run.sh bin/run"


@pytest.mark.parametrize(("move", "expected"), [("cd pkg", "exec_command"), ("cd $(echo pkg)", "Bash")])
def test_without_records_the_directory_is_followed_as_far_as_it_is_plain(open_session, root, move, expected):
    history = converse(
        open_session("claude", FILES, mode="full-access"), *(("Bash", {"command": c}) for c in (move, "ls"))
    )
    _, (name, arguments, _) = calls_of(translated(open_session(), history, "codex"))
    assert name == expected and arguments in ({"cmd": "ls", "workdir": f"{root}/pkg"}, {"command": "ls"})


@pytest.mark.parametrize("target", ["claude", "codex", "opencode", "grok_build"])
def test_changes_to_single_to_dos_become_whole_lists(open_session, root, target):
    session = open_session("grok_build")
    history = converse(
        session,
        ("todo_write", {"todos": [{"id": "a", "content": "Read"}, {"id": "b", "content": "Fix"}]}),
        ("todo_write", {"todos": [{"id": "a", "status": "completed"}]}),
    )
    assert replay(root, {}, target, translated(session, history, target))[1] == [
        ("Read", "completed"),
        ("Fix", "pending"),
    ]


@pytest.mark.parametrize(
    ("files", "options"),
    [({}, {"permissions": {"ask": ["Read(key.txt)"]}}), ({".cursorignore": "key.txt"}, {})],
)
def test_a_rewrite_shows_no_line_that_the_model_may_not_read(open_session, files, options):
    session = open_session("claude", {"key.txt": "name = a\nkey = hunter2hunter2\n"})
    history = converse(session, edit("key.txt", "= a", "= b"))
    assert "hunter2" in str(translated(session, history, "codex"))
    guarded = open_session("codex", files, state=session.state(journal=True), **options)
    assert "hunter2" not in str(translated(guarded, history, "codex"))


def test_a_withheld_tool_is_not_replaced_by_the_shell(open_session):
    session = open_session("claude")
    history = converse(session, ("Write", {"file_path": "a", "content": "x"}))
    narrow = open_session("codex", state=session.state(journal=True), disallowed_tools=["Edit", "Write"])
    assert calls_of(narrow.translate(history, "anthropic", "anthropic"))[0][0] == "Write"


def test_new_calls_have_the_names_that_the_model_is_shown(root):
    overrides = {"Read": Override("open_file", {"file_path": "where"})}
    own = host_tool(lambda path: "mine", name="read", kind="read")
    calls = ("read_file", {"file_path": "a"}), ("read", {"path": "a"}), ("Grep", {"pattern": "a", "-i": True})
    with Session(root, "claude", overrides=overrides, extra_tools=[own]) as session:
        _, model, _ = session.translate(said("anthropic", reply("anthropic", *calls)), "anthropic", "gemini")
    assert [(part["function_call"]["name"], part["function_call"]["args"]) for part in model["parts"][1:]] == [
        ("open_file", {"where": f"{root}/a"}),
        ("read", {"path": "a"}),
        ("Grep", {"pattern": "a", "_i": True}),
    ]


@pytest.mark.parametrize("target", ["opencode", "grok_build", "gemini"])
def test_calls_to_the_hosts_services_are_rewritten_too(open_session, target):
    options = [{"label": label, "description": ""} for label in "AB"]
    calls = [
        ("WebSearch", {"query": "toolkind"}),
        ("WebFetch", {"url": "https://example.com/", "prompt": "Sum it up."}),
        ("AskUserQuestion", {"questions": [{"question": "Which?", "options": options}]}),
        ("Agent", {"description": "Look", "prompt": "Look around."}),
    ]
    services = Services(ask_user=print, subagent=print, web_search=print)
    session = open_session(services=services)
    history = said("anthropic", reply("anthropic", *calls))
    there = translated(session, history, target)
    schemas = {tool["name"]: tool["inputSchema"] | {"additionalProperties": False} for tool in session.tools()}
    for name, arguments, _ in calls_of(there):
        Draft202012Validator(schemas[name]).validate(arguments)
    assert [name for name, *_ in calls_of(translated(session, there, "claude"))] == [name for name, _ in calls]


def test_a_script_becomes_the_calls_that_it_made_if_it_ran_to_its_end(open_session, root):
    change = json.dumps(patch("*** Update File: pkg/old.py", "-gone = True", "+gone = None"))
    scripts = [
        f"""await tools.apply_patch({change});
        await tools.apply_patch("broken").catch(text);
        for (const name of ["a", "b"]) await tools.exec_command({{cmd: `touch ${{name}}`, workdir: "pkg"}});""",
        'await tools.exec_command({cmd: "true"}); await yield_control(); await new Promise(r => setTimeout(r, 1e5));',
        'await tools.exec_command({cmd: "true"}); await tools.read_file({file_path: "missing"});',
    ]
    session = open_session("codex_code", FILES, mode="full-access")
    history = converse(session, *(("exec", script) for script in scripts), provider="openai_responses")
    expected, translation = contents(root), translated(session, history, "claude", "openai_responses")
    assert [name for name, *_ in calls_of(translation)] == ["Edit", "Bash", "Bash", "exec", "exec"]
    assert replay(root, FILES, "claude", translation[:3])[0] == expected


def test_a_hosts_namespace_gets_old_calls_by_its_spellings(open_session):
    class Show(Parameters):
        path: str

    class Shell(Parameters):
        script: str

    spells = {RunCommand: lambda run: {"script": run.line}}
    tools = [
        Tool("show", ToolKind.READ, "Show.", Show, lambda given: ReadFile(given.path), lambda *_: ""),
        Tool(
            "sh", ToolKind.EXECUTE, "Run.", Shell, lambda given: RunCommand(given.script), lambda *_: "", spells=spells
        ),
    ]
    own = Surface("mine", tools)
    calls = ("Read", {"file_path": "a"}), ("Bash", {"command": "ls"}), ("Read", {"file_path": "a", "offset": 9})
    history = translated(open_session(), said("anthropic", reply("anthropic", *calls)), own)
    assert [call[:2] for call in calls_of(history)] == [("show", {"path": "a"}), ("sh", {"script": "ls"}), calls[2]]


def test_the_records_of_a_saved_state_of_format_1_are_still_found(open_session, root):
    fixture = Path(__file__).parents[2] / "fixtures/state-1-calls.json"
    saved = json.loads(fixture.read_text().replace("{root}", str(root)))
    calls = calls_of(translated(open_session(state=saved["state"]), saved["history"], "opencode"))
    assert [(name, arguments["newString"]) for name, arguments, _ in calls] == [("edit", "x = 2"), ("edit", "x = 3")]


@pytest.mark.parametrize("name", [".env", "settings.ini"])
def test_a_rewrite_shows_no_masked_secret(open_session, name):
    text = "NAME=a\nAPI_TOKEN=q8Zr2LmX0vTb7KpW4sYd\n"
    session = open_session("claude", {".env": text, "settings.ini": text})
    history = converse(session, ("Read", {"file_path": name}), edit(name, "NAME=a", "NAME=b"))
    for namespace in ALL_NAMESPACES:
        assert "q8Zr2LmX" not in str(translated(session, history, namespace))


def test_only_a_command_that_ran_on_becomes_a_background_command(open_session):
    session = open_session("codex", mode="full-access")
    running = converse(session, ("exec_command", {"cmd": "sleep 60", "yield_time_ms": 300}))
    hasty = said("anthropic", reply("anthropic", ("exec_command", {"cmd": "true", "yield_time_ms": 250})))
    calls = calls_of(translated(session, running + hasty, "claude"))
    assert [call[1] for call in calls] == [{"command": "sleep 60", "run_in_background": True}, {"command": "true"}]


@pytest.mark.parametrize(
    ("call", "name", "expected"),
    [
        (("exec_command", {"cmd": "ls", "shell": "/bin/bash"}), "command", "ls"),
        (("exec_command", {"cmd": "ls -a", "shell": "sh", "workdir": "d"}), "command", "(cd d && sh -c 'ls -a')"),
        (("bash", {"restart": True}), "command", "true"),
        (
            ("write_todos", {"todos": [{"description": "a", "status": "blocked"}]}),
            "todos",
            [{"content": "a", "status": "pending", "activeForm": "a"}],
        ),
    ],
)
def test_an_option_that_the_new_tool_lacks_is_said_in_another_way(open_session, call, name, expected):
    history = translated(open_session(), said("anthropic", reply("anthropic", call)), "claude")
    assert calls_of(history)[0][1][name] == expected


def test_a_patch_leaves_out_context_that_is_not_text(open_session, root):
    files = {"a.txt": b"caf\xe9\nline\n"}
    session = open_session("claude", files)
    history = translated(session, converse(session, edit("a.txt", "line", "row")), "codex")
    assert replay(root, files, "codex", history)[0] == {"a.txt": b"caf\xe9\nrow\n"}
