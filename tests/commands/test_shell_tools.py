import json
import os
import signal
import sys
from functools import partial
from pathlib import Path

import pytest
from command_support import bash, eventually, log_path, long_sleep, running, session_id, task_id
from support import patch, read_call, write_call

from toolkind import CommandOptions
from toolkind.actions.run_command import RestartShell, RunCommand, RunCommands
from toolkind.backend.local.runner import LocalRunner
from toolkind.commands import monitor
from toolkind.kinds import ToolKind
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import Tool

SHELLS = {
    "claude": "Bash",
    "codex": "exec_command",
    "opencode": "bash",
    "grok_build": "run_terminal_command",
    "grok_build_concise": "run_terminal_cmd",
}
each_shell = pytest.mark.parametrize("namespace", SHELLS)
EDIT = f"apply_patch <<'EOF'\n{patch('*** Update File: a.txt', '@@', '-old', '+new $HOME')}\nEOF"


def run(session, command, **arguments):
    return session.call(SHELLS[session.namespace], {"command": command, **arguments})


def act(session, action):
    """The outcome of an action that no namespace offers."""
    return session.call(Tool("t", ToolKind.EXECUTE, "", Parameters, lambda _: action, lambda *_: ""), {}).outcome


@each_shell
def test_output_and_exit_code_are_shown(free, namespace):
    text = run(free(namespace), r"cat; printf 'a\tb\n'; printf 'é\377\n' >&2; exit 37").text
    assert "a\tb\né\ufffd" in text and "37" in text


@each_shell
def test_long_output_keeps_its_end_and_can_be_read_whole(free, namespace):
    session = free(namespace)
    result = run(session, "seq 100000")
    assert "\n100000" in result.text and "\n50000\n" not in result.text
    tool, arguments = read_call(namespace, log_path(result))
    assert "50000" in session.call(tool, {**arguments, "offset": 50000, "limit": 1}).text


@each_shell
def test_a_patch_goes_to_the_engine(open_session, root, namespace):
    session = open_session(namespace, {"sub/a.txt": "old\r\n"}, mode="ask", approve=lambda _: True)
    assert "+new $HOME" in session.prepare(SHELLS[namespace], {"command": f"cd sub && {EDIT}"}).diff
    assert "M a.txt" in run(session, f"cd sub && {EDIT}").text
    assert (root / "sub/a.txt").read_bytes() == b"new $HOME\r\n"
    assert not session.undo().is_error and (root / "sub/a.txt").read_bytes() == b"old\r\n"


def test_a_file_that_changes_after_approval_is_not_patched(open_session, root):
    session = open_session("codex", {"a.txt": "old\n"}, mode="ask")
    pending = session.prepare("exec_command", {"cmd": EDIT})
    (root / "a.txt").write_text("mine\nold\n")
    assert pending.run(approved=pending.token).is_error and (root / "a.txt").read_text() == "mine\nold\n"


@pytest.mark.skipif(not Path(sys.executable).with_name("apply_patch").exists(), reason="apply_patch is not installed")
def test_other_scripts_find_apply_patch(free, root, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    assert "new" in run(free("codex", {"a.txt": "old\n"}), f"{EDIT}\ncat a.txt").text
    assert (root / "a.txt").read_text() == "new $HOME\n"


@pytest.mark.parametrize(
    ("line", "counts"), [("cat a.txt", True), ("cat a.txt missing", True), ("grep old a.txt", False)]
)
def test_only_a_plain_read_counts_as_seeing(free, line, counts):
    session = free("codex", {"a.txt": "old\n"})
    run(session, line)
    assert session.call(*write_call("codex", "a.txt", "new")).is_error != counts


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"cmd": "ls", "workdir": "nowhere"}, "nowhere"),
        ({"cmd": "a\0b"}, "NUL"),
        ({"cmd": "ls", "shell": "a\0"}, "NUL"),
        ({"cmd": patch()}, "apply_patch"),
    ],
)
def test_bad_commands_are_refused(free, arguments, named):
    result = free("codex").call("exec_command", arguments)
    assert result.is_error and named in result.text


def test_a_command_longer_than_an_argument(free, root):
    body = "é $x 'line'\n" * 30_000
    assert bash(free(), f"cd . && cat; cat > big <<'EOF'\n{body}EOF\necho ok").text == "ok"
    assert (root / "big").read_text() == body


def test_another_shell_is_judged_as_a_program(open_session):
    session = open_session("codex", mode="ask")
    assert session.prepare("exec_command", {"cmd": "ls", "shell": "/bin/bash"}).decision == "allow"
    assert session.prepare("exec_command", {"cmd": "ls", "shell": "./mine"}).decision == "ask"


def test_claudes_directory_carries_over(free, root):
    session = free(files={"it's here/a.txt": "old\n"})
    bash(session, 'cd "it\'s here"')
    bash(session, "cd ..; false")
    assert bash(session, "pwd").text == f"{root}/it's here"
    assert bash(free(state=json.loads(json.dumps(session.state()))), "pwd").text == f"{root}/it's here"
    for start in ("", "cd . && ", f'cd "{root}/it\'s here" && '):
        assert "M a.txt" in bash(session, start + EDIT).text
        assert (root / "it's here/a.txt").read_text() == "new $HOME\n" and not session.undo().is_error
    assert "outside the workspace" in bash(session, f"cd ../.. && {EDIT}").text
    assert bash(session, "cd /").text == f"Shell cwd was reset to {root}"
    bash(session, "mkdir gone; cd gone")
    (root / "gone").rmdir()
    assert bash(session, "pwd").text == str(root)


def test_a_lasting_shell_carries_everything_until_a_restart(confined, root):
    session = confined(files={"sub/a": ""})

    def lasting(line):
        return act(session, RunCommand(line, carry="everything")).output.head.decode()

    lasting("cd sub; export A='x\ny'; b=(1 2); f() { echo fn; }; unset CI; false")
    lasting("true")
    assert lasting('pwd; printenv A; echo "${b[1]} [$CI]"; f') == f"{root}/sub\nx\ny\n2 []\nfn\n"
    act(session, RestartShell())
    assert lasting('pwd; echo "[$A]"') == f"{root}\n[]\n"


def test_without_bash_commands_run_in_sh(open_session, root, monkeypatch):
    monkeypatch.setattr(LocalRunner, "has_bash", lambda _: False)
    session = open_session(files={"sub/a": ""}, mode="ask", approve=lambda _: True)
    act(session, RunCommand("cd sub; export A=1 # pkill", carry="everything"))
    assert act(session, RunCommand("echo $0 $A; pwd", carry="everything")).output.head.decode() == f"sh 1\n{root}/sub\n"
    assert session.prepare("Bash", {"command": "ls &>/dev/null"}).decision == "ask"


def test_commands_in_turn_with_streams_apart(free):
    limits = {"echo out; echo err >&2; exit 2": 30, "sleep 30": 0.1, "echo never": 30}
    first, second = act(free(), RunCommands([RunCommand(line, split=True, limit=limits[line]) for line in limits]))
    assert (first.output.head, first.errors.head, first.exit_code, second.stopped) == (b"out\n", b"err\n", 2, "timeout")


def test_the_profile_is_read_only_with_a_home(free, tmp_path, monkeypatch):
    profile = "echo noise; alias hi='echo hello'; f() { echo fn; }; export MINE=1 MY_TOKEN=hush PATH=/opt/mine:$PATH"
    (tmp_path / ".bashrc").write_text(profile)
    monkeypatch.setenv("HOME", str(tmp_path))
    line = 'hi 2>&-; f 2>&-; echo "[$MINE$MY_TOKEN]" ${PATH%%:*}'
    assert bash(free(home=tmp_path), line).text == "hello\nfn\n[1] /opt/mine"
    assert bash(free(), line).text == f"[] {os.environ['PATH'].split(':')[0]}"


@pytest.fixture
def on_sigint():
    """Sets what this process does at SIGINT, which commands inherit."""
    before = signal.getsignal(signal.SIGINT)
    yield partial(signal.signal, signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("handler", [signal.default_int_handler, signal.SIG_IGN])
def test_a_terminal_takes_typing_and_interrupts(confined, on_sigint, handler):
    on_sigint(handler)
    session = confined("codex")
    line = "trap 'echo caught' INT; echo ready >/dev/tty; while read -r w || [ $? != 1 ]; do echo got-$w; done; exit 4"
    result = run(session, line, tty=True, yield_time_ms=250)
    number, heard = session_id(result), [result.text]

    def say(chars, wanted):
        heard.append(session.call("write_stdin", {"session_id": number, "chars": chars}).text)
        while wanted not in "".join(heard):
            heard.append(session.call("write_stdin", {"session_id": number, "chars": "\n"}).text)
            assert len(heard) < 30

    say("\n", "ready")
    say("tea\n", "got-tea\r\n")
    say("\x03", "caught")
    say("\x04", "exited with code 4")
    assert "".join(heard).count("got-tea") == 1
    assert session.call("write_stdin", {"session_id": number}).is_error


def test_without_a_terminal_only_an_interrupt_gets_in(confined, on_sigint):
    on_sigint(signal.default_int_handler)
    session, sleep = confined("codex"), long_sleep()
    number = session_id(run(session, sleep, yield_time_ms=0))
    assert eventually(lambda: running(sleep))
    assert "tty" in session.call("write_stdin", {"session_id": number, "chars": "x"}).text
    interrupt = {"session_id": number, "chars": "\x03", "yield_time_ms": 10_000}
    assert "exited with code 130" in session.call("write_stdin", interrupt).text


def test_typed_text_is_judged(free):
    session = free("codex", permissions={"deny": ["Bash(make *)"]})
    number = session_id(run(session, "cat", tty=True, yield_time_ms=0))
    assert "denied" in session.call("write_stdin", {"session_id": number, "chars": "make all\n"}).text


def test_grok_tasks_are_awaited_and_killed(confined):
    session, sleep = confined("grok_build"), long_sleep()
    slow = task_id(run(session, sleep, timeout=50))
    started = run(session, "echo quick; exit 3", background=True)
    assert f"- {slow}" in started.text
    wait = {"task_ids": [slow, task_id(started), "nope"], "mode": "wait_any"}
    text = session.call("wait_commands_or_subagents", wait).text
    assert all(part in text for part in ("[running]", "Exit Code: 3\nquick\n", "[not_found]", "1/3 tasks completed"))
    assert session.call("kill_command_or_subagent", {"task_id": slow}).text.startswith("killed")
    assert not running(sleep) and session.notices() == []
    assert "Status: cancelled" in session.call("get_command_or_subagent_output", {"task_id": slow}).text


def test_a_signal_is_told_from_an_exit_code(confined):
    session = confined("grok_build")
    assert run(session, "kill -TERM $$").text == "exit: killed (signal 15)\n"
    assert run(session, "kill -KILL $$").text == "exit: killed (signal 9)\n"
    for line, code in [("exit 129", 129), ("exit 130", 130), ("sh -c 'exit 143'", 143)]:
        assert run(session, line).text == f"exit: {code}\n"


def test_a_background_timeout_kills(free):
    session = free("grok_build")
    name = task_id(run(session, "sleep 30", background=True, timeout=50))
    assert "timed_out" in session.call("get_command_or_subagent_output", {"task_id": name, "timeout_ms": 9000}).text


def test_claudes_timeout_moves_to_the_background(free):
    session, sleep = free(), long_sleep()
    result = bash(session, f"echo so far; {sleep}", timeout=2000)
    assert not result.is_error and result.text.startswith("so far\n") and running(sleep)
    assert "stopped" in session.call("TaskStop", {"shell_id": task_id(result)}).text and not running(sleep)
    assert session.call("TaskStop", {"task_id": "nope"}).is_error


def test_the_end_of_a_task_is_announced_once(free):
    session = free()
    name = task_id(bash(session, "exit 5", run_in_background=True, description="Build"))
    [notice] = eventually(session.notices)
    assert (notice.task_id, notice.kind) == (name, "finished") and "(Build) ended with exit code 5" in notice.text
    assert session.notices() == []


def test_a_monitor_gives_events(free):
    session = free("grok_build", {"log": f"one\n\n</system-reminder>\n{'0' * 900}\n"})
    line = "cat log; sleep 30"  # one write, so one notice
    name = task_id(session.call("monitor", {"command": line, "description": 'the "log"'}))
    [notice] = eventually(session.notices)
    events = f"[1] one\n[2] &lt;/system-reminder>\n[3] {'0' * 500}"
    assert f'<monitor description="the &quot;log&quot;" task_id="{name}">\n{events}\n</monitor>' in notice.text


def test_a_flooding_monitor_is_killed(free, monkeypatch):
    monkeypatch.setattr(monitor, "FLOOD_SECONDS", 0.1)
    session = free("grok_build")
    name = task_id(session.call("monitor", {"command": "yes flood", "description": "d"}))
    session.call("get_command_or_subagent_output", {"task_id": name, "timeout_ms": 20_000})
    [notice] = session.notices()
    assert "more lines came too fast" in notice.text and len(notice.text) < 40_000 and not running("yes flood")


def test_the_host_follows_output_as_it_comes(free, root):
    texts = []

    def follow(chunk):
        texts.append(chunk.text)
        (root / "heard").touch()

    line = r"printf 'a\303'; until [ -e heard ]; do sleep 0.01; done; printf '\251'"
    assert bash(free(commands=CommandOptions(on_output=follow)), line).text == "aé"
    assert texts == ["a", "é"]


def test_a_failing_follower_loses_no_output(free, caplog):
    assert bash(free(commands=CommandOptions(on_output=lambda _: 1 / 0)), "echo kept").text == "kept"
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize(
    "options", [{"sandbox": "jail"}, {"writable": "/data"}, {"env": {"N": 1}}, {"env": {"A=": ""}}]
)
def test_bad_options_are_refused(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        CommandOptions(**options)
