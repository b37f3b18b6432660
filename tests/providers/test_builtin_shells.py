"""Anthropic's bash, and the Responses API's shell."""

import json
import re
from pathlib import Path

import pytest
from providers.scripted_api import answers, reply
from support import patch


def bash(session, **arguments):
    return answers(session, "anthropic", ("bash", arguments))[0]


def shell(session, *commands, **limits):
    """Each command's stdout, stderr and exit code, which is None after a timeout."""
    response = reply("openai_responses", ("shell_call", {"commands": list(commands), **limits}))
    (item,) = session.respond(response, "openai_responses")
    assert item.get("max_output_length") == limits.get("max_output_length")
    return [(entry["stdout"], entry["stderr"], entry["outcome"].get("exit_code")) for entry in item["output"]]


def hooked(command):
    hook = {"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}
    return {".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [hook]}})}


def test_they_take_the_place_of_the_shell_and_of_what_only_serves_it(open_session):
    tools = open_session("codex").tools("openai_responses", builtin=True)
    assert {"type": "shell", "environment": {"type": "local"}} in tools
    assert not {"exec_command", "write_stdin"} & {tool.get("name") for tool in tools}
    names = {tool["name"] for tool in open_session("grok_build").tools("anthropic", builtin=True)}
    assert {"bash", "monitor", "kill_command_or_subagent"} <= names and "run_terminal_command" not in names


def test_bash_lasts_until_a_restart(open_session, root):
    session = open_session("claude", {"sub/a": ""}, mode="full-access")
    assert bash(session, command="cd sub; word=tea") == "(no output)"
    assert bash(session, command="pwd; echo $word >&2; false") == f"{root}/sub\ntea\nExit code 1"
    assert "restarted" in bash(session, restart=True)
    assert bash(session, command="echo $PWD:$word") == f"{root}:"
    assert bash(session).startswith("Error: ") and bash(session, command="ls", restart=True).startswith("Error: ")


def test_opencodes_bash_is_its_own_unless_the_builtin_one_was_offered(open_session):
    session = open_session("opencode", mode="full-access")
    for builtin, lasted in ((False, "[]"), (True, "[tea]"), (False, "[]")):
        session.tools("anthropic", builtin=builtin)
        bash(session, command="word=tea")
        assert bash(session, command='echo "[$word]"').strip() == lasted


def test_shell_keeps_commands_and_streams_apart(open_session):
    session = open_session("codex", mode="full-access")
    assert shell(session, "echo out; echo err >&2; x=1; exit 3", 'echo "[$x]"') == [
        ("out\n", "err\n", 3),
        ("[]\n", "", 0),
    ]
    assert shell(session)[0][1].startswith("Error: ")


def test_after_a_timeout_shell_gives_the_output_so_far_and_runs_no_more(open_session, root):
    session = open_session("codex", mode="full-access")
    for limit in (200, 2000, 20_000):  # until the shell has had the time to start
        first, second = shell(session, "echo so far; sleep 100", "touch a", timeout_ms=limit)
        if first[0]:
            break
    assert first == ("so far\n", "", None)
    assert "not run" in second[1] and not (root / "a").exists()


def test_long_output_keeps_both_ends_within_the_limit_and_the_rest_in_a_file(open_session):
    session = open_session("codex", mode="full-access")
    ((out, err, _),) = shell(session, "seq 5000; seq 5000 >&2", max_output_length=1000)
    assert len(out + err) <= 1000 and all(text.startswith("1\n") and text.endswith("5000\n") for text in (out, err))
    assert "2500" in Path(re.search(r"are in (\S+)", out)[1]).read_text()
    assert shell(session, "printf %050000d 0", max_output_length=50_000) == [("0" * 50_000, "", 0)]
    text = bash(session, command="seq 50000")
    assert len(text) <= 30_000 and text.endswith("50000")


def test_a_refused_command_stops_the_whole_call(open_session, root):
    files = {".claude/settings.json": '{"permissions": {"deny": ["Bash(rm:*)"]}}'}
    session = open_session("codex", files, mode="full-access")
    first, second = shell(session, "touch a", "rm b")
    assert "denied" in first[1] and first[2] == second[2] == 1
    assert "denied" in bash(session, command="touch a; rm b")
    assert not (root / "a").exists()


@pytest.mark.parametrize("options", [{"tools": ["Read"]}, {"disallowed_tools": ["Bash"]}, {"tools": ["Bash(ls:*)"]}])
def test_they_are_no_way_round_the_selection(open_session, root, options):
    session = open_session("codex", mode="full-access", **options)
    assert "denied" in bash(session, command="touch a")
    assert "denied" in shell(session, "touch a")[0][1]
    assert not (root / "a").exists()


def test_a_hooks_rewrite_is_what_runs(open_session):
    output = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": {"command": "echo new"}}}
    session = open_session("codex", hooked(f"echo '{json.dumps(output)}'"), mode="full-access", trust_project=True)
    assert bash(session, command="echo old").startswith("new")
    assert shell(session, "echo old")[0][0].startswith("new")


def test_rule_files_stay_out_of_stdout_and_a_patch_can_be_undone(open_session, root):
    session = open_session("codex", {"src/a": "one\n", "src/AGENTS.md": "Use tabs."}, mode="full-access")
    ((out, err, _),) = shell(session, "cat src/a")
    assert out == "one\n" and "Use tabs." in err
    assert shell(session, f"apply_patch <<'EOF'\n{patch('*** Delete File: src/a')}\nEOF")[0][2] == 0
    assert not session.undo().is_error and (root / "src/a").exists()


def test_a_call_with_the_parameters_of_claudes_bash_is_for_that_unless_the_builtin_one_was_offered(open_session):
    session = open_session("claude", mode="full-access")
    bash(session, command="word=tea")
    assert bash(session, command='echo "[$word]"', timeout=60_000) == "[]"
    session.tools("anthropic", builtin=True)
    assert bash(session, command='echo "[$word]"', timeout=60_000) == "[tea]"
