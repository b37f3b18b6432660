"""Scripts that misbehave, and what is left of them afterwards."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from support import patch

from toolkind import Session
from toolkind.codemode import process, script


def workers(parent=None):
    children = psutil.Process(parent).children(recursive=True)
    return [child for child in children if child.status() != "zombie" and "worker.py" in " ".join(child.cmdline())]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def output(result):
    return result.text.partition("Output:\n")[2].strip()


def add_file(name):
    return f"tools.apply_patch({json.dumps(patch(f'*** Add File: {name}', '+x'))})"


@pytest.fixture
def session(open_session):
    return open_session("codex_code", mode="full-access")


@pytest.mark.parametrize(
    "source",
    [
        "for (;;) {}",
        "for (;;) await 1;",
        "new Promise(() => { for (;;) {} });",
        "/(a+)+$/.test('a'.repeat(60) + 'b');",
        "for (;;) text('x'.repeat(1000));",
    ],
)
def test_a_loop_is_stopped(session, monkeypatch, source):
    monkeypatch.setattr(process, "MAX_BUSY_SECONDS", 0.3)
    result = session.call("exec", source)
    assert result.is_error and "s of computing. Does it loop?" in result.text and len(result.text) < 45_000
    assert not workers()


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("const all = []; for (;;) all.push('x'.repeat(1e6) + all.length);", "MB of memory"),
        ("const all = []; for (;;) all.push({});", "MB of memory"),
        ("await new Promise(() => {});", "nothing is left to settle"),
        ("for (;;) await new Promise(resolve => setTimeout(resolve));", "calls and timers"),
        ("for (;;) tools.read_file({file_path: 'a'});", "calls and timers"),
        ("function f() { f(); } f();", "call stack size exceeded"),
        ("text('one');\nconst = 1;", "SyntaxError: variable name expected\n    at <input>:2"),
        ("await tools.Read({});", "The tools are: apply_patch, exec_command"),
        ("\nawait tools.read_file({file_path: 'none'});", "read_file failed: none: "),
    ],
)
def test_a_failure_is_clear_and_leaves_no_process(session, monkeypatch, source, error):
    monkeypatch.setattr(process, "MAX_MEMORY_BYTES", 16 << 20)
    monkeypatch.setattr(script, "MAX_REQUESTS", 50)
    result = session.call("exec", source)
    assert result.is_error and error in result.text
    assert not workers()
    assert output(session.call("exec", "text(1)")) == "1"


def test_a_script_that_only_waits_is_stopped_at_last(session, monkeypatch):
    monkeypatch.setattr(script, "MAX_LIFE_SECONDS", 0.2)
    result = session.call("exec", "await new Promise(resolve => setTimeout(resolve, 1e9));")
    assert result.is_error and "was stopped after" in result.text and not workers()


def test_the_process_is_reused_has_no_variables_and_ends_with_the_session(session):
    session.call("exec", "globalThis.left = 1; Object.prototype.tainted = 1;")
    (worker,) = workers()
    assert output(session.call("exec", "text([typeof left, {}.tainted])")) == '["undefined",null]'
    assert workers() == [worker] and worker.environ() == {}
    if sys.platform == "linux":
        assert worker.rlimit(psutil.RLIMIT_NOFILE) == (0, 0)
    session.call("exec", "yield_control(); for (;;) {}")
    session.close()
    assert not workers()


def test_a_busy_script_does_not_outlive_a_killed_host(root):
    host = f"""
import toolkind, toolkind.codemode.process as engine, os
engine.MAX_BUSY_SECONDS = 0.5
toolkind.codemode.process.ScriptProcess.receive.__globals__["time"] = type("Frozen", (), {{"monotonic": lambda: 0}})
toolkind.Session({str(root)!r}, "codex_code").call("exec", "yield_control(); for (;;) {{}}")
print(flush=True)
input()
"""
    with subprocess.Popen([sys.executable, "-c", host], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        left = workers(child.pid)
        os.kill(child.pid, signal.SIGKILL)
    until(lambda: not any(worker.is_running() and worker.status() != "zombie" for worker in left))


def is_gone(pid_file):
    pid = int(pid_file.read_text())
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie"


def test_terminate_ends_the_commands_of_the_script(session, root):
    source = """await tools.exec_command({cmd: "echo $$ >first; exec sleep 100", yield_time_ms: 250});
    yield_control();
    await tools.exec_command({cmd: "echo $$ >second; exec sleep 100", yield_time_ms: 30000});"""
    assert "running with cell ID 1" in session.call("exec", source).text
    until(lambda: all((root / name).exists() and (root / name).read_text() for name in ("first", "second")))
    assert session.call("wait", {"cell_id": "1", "terminate": True}).text.startswith("Script terminated")
    until(lambda: is_gone(root / "first") and is_gone(root / "second"))


def test_cancelling_the_call_ends_the_script(session, root):
    async def cancel_it():
        source = f'await tools.exec_command({{cmd: "echo $$ >pid; exec sleep 100"}}); await {add_file("late")}'
        call = asyncio.ensure_future(session.acall("exec", source))
        await asyncio.to_thread(until, lambda: (root / "pid").exists() and (root / "pid").read_text())
        call.cancel()
        await asyncio.wait([call])

    asyncio.run(cancel_it())
    until(lambda: is_gone(root / "pid") and not workers())
    assert not (root / "late").exists()


def test_patches_that_start_together_run_in_order(open_session, root):
    session = open_session("codex_code", {"n.txt": "0\n"})
    steps = [patch("*** Update File: n.txt", "@@", f"-{n}", f"+{n + 1}") for n in range(8)]
    result = session.call("exec", f"await Promise.all({json.dumps(steps)}.map(tools.apply_patch))")
    assert not result.is_error and (root / "n.txt").read_text() == "8\n"


def test_the_model_hears_of_calls_that_were_not_awaited(session, root):
    result = session.call("exec", f"{add_file('a')}; await tools.update_plan({{plan: []}}); {add_file('b')};")
    assert "Add File: b" in result.text and "was not run" in result.text and "Add File: a" not in result.text
    assert (root / "a").exists() and not (root / "b").exists()


def test_an_error_survives_a_cut(session):
    result = session.call("exec", '// @exec: {"max_output_tokens": 5}\ntext("x".repeat(999)); throw new Error("boom")')
    assert "tokens truncated" in result.text and "Script error:\nError: boom" in result.text


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("```js\ntext(1)\n```", "1"),
        ('"use strict"; text(1)', "1"),
        ("{ text(1) }", "1"),
        ({"input": "text(1)"}, "1"),
        ("text({error: new Error('x')})", '{"error":"Error: x"}'),
        ("text('a\\0b\\ud800é')", "a\0b?é"),
        (
            "image('data:image/png;base64,AAAA')",
            "1 of the images are left out: they are no valid PNG, JPEG, GIF or WebP.",
        ),
    ],
)
def test_sources_and_values_as_models_write_them(session, source, expected):
    assert output(session.call("exec", source)) == expected


def test_what_is_stored_is_saved_with_the_session_unless_it_was_terminated(session, root):
    session.call("exec", "store('kept', [1]); throw 1")
    session.call("exec", "store('dropped', 2); yield_control(); for (;;) {}")
    session.call("wait", {"cell_id": 2, "terminate": True})
    with Session(root, state=json.loads(json.dumps(session.state()))) as restored:
        result = restored.call("exec", "text([load('kept'), load('dropped')]); yield_control()")
        assert output(result) == "[[1],null]" and "cell ID 3" in result.text


def test_terminating_gives_the_output_on_both_sides_of_a_yield_that_nobody_waited_for(session, root):
    source = f"""
        yield_control();
        await tools.exec_command({{cmd: "until [ -e go ]; do sleep 0.01; done"}});
        text("before"); yield_control(); text("after");
        await {add_file("done")};
        for (;;) {{}}
    """
    session.call("exec", source)
    (root / "go").touch()
    until((root / "done").exists)
    assert output(session.call("wait", {"cell_id": 1, "terminate": True})).startswith("before\nafter")


def test_outcomes_come_as_they_settle_and_errors_are_readable_in_json(session):
    source = """
        const late = new Promise((resolve) => setTimeout(() => resolve("late"), 1));
        await stream_settled([late, Promise.reject(new Error("early"))], (each) => text(JSON.stringify(each)));
        content({ type: "text", text: "block" });
    """
    assert session.call("exec", source).text.splitlines()[-3:] == [
        '{"index":1,"status":"rejected","reason":"Error: early"}',
        '{"index":0,"status":"fulfilled","value":"late"}',
        "block",
    ]
