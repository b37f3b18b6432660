"""Whole sessions on a far side."""

import os
import re
import shlex
import shutil
import time
from pathlib import Path

import pytest
from support import lay_out, snapshot

from toolkind import RemoteBackend, Session

needs_ripgrep = pytest.mark.skipif(not shutil.which("rg"), reason="ripgrep is not installed")


def test_a_command_asks_unless_the_far_side_is_a_sandbox(open_session, over_ssh, ssh, root):
    assert open_session(backend=over_ssh).call("Bash", {"command": "touch made"}).code == "not_approved"
    with RemoteBackend(shlex.join(ssh), is_sandbox=True) as backend, Session(root, backend=backend) as session:
        assert not session.call("Bash", {"command": "touch made"}).is_error
    assert (root / "made").exists()


def test_a_command_gets_the_far_environment_alone(open_session, over_ssh, monkeypatch):
    monkeypatch.setenv("ONLY_HERE", "1")
    text = open_session(backend=over_ssh, mode="full-access").call("Bash", {"command": "env"}).text
    assert "SSH_CONNECTION=127.0.0.1" in text and "ONLY_HERE" not in text


def test_with_busybox_alone_commands_run_and_search_is_not_offered(open_session, busybox):
    session = open_session("claude", {"sub/a": "text"}, backend=RemoteBackend(busybox), mode="full-access")
    session.call("Bash", {"command": "cd sub"})
    assert session.call("Bash", {"command": "cat a"}).text == "text"
    assert not {"Grep", "Glob"} & {tool["name"] for tool in session.tools()}
    assert ["ripgrep" in problem.message for problem in session.problems()] == [True, False]  # The second is git.


def test_a_hook_runs_there(open_session, over_ssh, root):
    hook = {"type": "command", "command": 'grep -q a.txt && echo "no: $SSH_CONNECTION" >&2; exit 2'}
    session = open_session(backend=over_ssh, hooks={"PreToolUse": [{"matcher": "Write", "hooks": [hook]}]})
    assert "no: 127.0.0.1" in session.call("Write", {"file_path": "a.txt", "content": "x"}).text


def test_a_background_task_has_a_log_and_ends_with_the_session(open_session, over_ssh, root):
    session = open_session(backend=over_ssh, mode="full-access")
    text = session.call("Bash", {"command": "echo pid=$$; sleep 60", "run_in_background": True}).text
    log = re.search(r"/\S+\.log", text)[0]
    while not (pid := re.search(r"pid=(\d+)", session.call("Read", {"file_path": log}).text)):
        time.sleep(0.02)
    session.close()
    assert not Path(log).exists() and not Path(f"/proc/{pid[1]}").exists()


@pytest.mark.skipif(not shutil.which("script"), reason="script is not installed")
def test_a_terminal_takes_input(open_session, over_ssh):
    session = open_session("codex", backend=over_ssh, mode="full-access")
    command = "stty size; read name; echo hello $name; exit 4"
    text = session.call("exec_command", {"cmd": command, "tty": True, "yield_time_ms": 250}).text
    text += session.call(
        "write_stdin", {"session_id": int(re.search(r"ID (\d+)", text)[1]), "chars": "you\n", "yield_time_ms": 30_000}
    ).text
    assert "24 120" in text and "hello you" in text and "code 4" in text


@needs_ripgrep
def test_searches_and_listings_agree_with_local_ones(open_session, over_ssh, root):
    files = {".git/HEAD": "", ".gitignore": "out/\n*.log\n", "out/in/a.py": "x", "a.log": "x", ".dot/a.py": "x"}
    files |= {"src/new\nline.py": "x", "src/é\udcff.py": "x\r\n", "src/link": Path("../out"), "only/b.log": "x"}
    lay_out(root, files)
    (root / "src/empty").mkdir()
    calls = [
        ("grok_build", "list_dir", {"target_directory": "."}),
        ("codex", "list_dir", {"dir_path": str(root), "depth": 2}),
        ("claude", "Glob", {"pattern": "**/*.py"}),
        ("claude", "Grep", {"pattern": "x"}),
        ("claude", "Grep", {"pattern": "x", "path": "a.log", "output_mode": "content"}),
        ("claude", "Grep", {"pattern": "x", "output_mode": "count"}),
        ("claude", "Grep", {"pattern": "nothing"}),
    ]
    for namespace, *call in calls:
        assert open_session(namespace, backend=over_ssh).call(*call).text == open_session(namespace).call(*call).text


@needs_ripgrep
def test_a_search_that_stops_early_leaves_its_connection_fit(open_session, ssh, root):
    lay_out(root, {f"{number}.txt": "match\n" * 20_000 for number in range(40)} | {"small": "text"})
    count = root.parent / "connections"
    with RemoteBackend(["sh", "-c", 'echo >>"$0"; exec "$@"', str(count), *ssh]) as backend:
        session = open_session("opencode", backend=backend)
        for _ in range(3):
            assert "match" in session.call("grep", {"pattern": "match"}).text
            assert "text" in session.call("read", {"filePath": "small"}).text
    assert count.read_text() == "\n"


def test_a_search_that_takes_too_long_is_ended_there(open_session, root, monkeypatch):
    lay_out(root.parent, {"bin/rg": f"#!/bin/sh\necho $$ >{root}/new; mv {root}/new {root}/pid; exec sleep 60\n"})
    (root.parent / "bin/rg").chmod(0o755)
    with RemoteBackend(["env", f"PATH={root.parent}/bin:/usr/bin:/bin"]) as backend:
        session = open_session(backend=backend)
        for seconds in (0.2, 1, 5, 25):  # until it has had the time to start
            monkeypatch.setattr("toolkind.actions.search.scope.MAX_SECONDS", seconds)
            assert session.call("Grep", {"pattern": "x"}).code == "timeout"
            session.call("Read", {"file_path": "pid"})  # which waits for the connection to be free
            if (root / "pid").exists():
                break
        assert not Path("/proc", (root / "pid").read_text().strip()).exists()


@pytest.mark.parametrize("lines", [1, 20_000], ids=["sent whole", "pieced together"])
def test_a_write_without_room_changes_nothing(lines, open_session, root):
    lay_out(root, {"a": "line\n" * lines + "old\n"})
    before = snapshot(root)
    with RemoteBackend(["sh", "-c", "trap '' XFSZ; ulimit -f 8; exec \"$@\"", "sh"]) as backend:
        edit = {"file_path": "a", "old_string": "old", "new_string": "new" * 4000}
        result = open_session(backend=backend).call("Edit", edit)
    assert "a: File too large" in result.text and snapshot(root) == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_an_edit_keeps_the_owner(open_session, over_ssh, root):
    session = open_session("claude", {"a": "old"}, backend=over_ssh)
    os.chown(root / "a", 12, 34)
    assert not session.call("Edit", {"file_path": "a", "old_string": "old", "new_string": "new"}).is_error
    assert ((root / "a").stat().st_uid, (root / "a").stat().st_gid) == (12, 34)
