"""What the tools do: for each behaviour, a call that suits every namespace, and the barest way to do the same."""

import json
import os
import re
import subprocess
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

from timing import Work

from toolkind import Session

Arguments = dict[str, object]
Stage = Callable[[], Work]
"""Sets the stage, untimed, and gives the work to time."""


class Behaviour(NamedTuple):
    work: str
    tools: str
    """A pattern for the names of the tools that do it."""
    arguments: Callable[[Session], Arguments]
    """Sets the stage, untimed. It gives every namespace's spelling, and each tool takes those that it knows."""
    beside: str
    bare: Stage


def spelled(value: object, names: str) -> Arguments:
    return dict.fromkeys(names.split(), value)


def at(path: Path) -> Arguments:
    return spelled(str(path), "file_path filePath target_file notebook_path path dir_path target_directory")


def fixed(work: str, tools: str, arguments: Arguments, beside: str, bare: Work) -> Behaviour:
    return Behaviour(work, tools, lambda _: arguments, beside, lambda: bare)


def run(*words: str | Path) -> Work:
    return partial(subprocess.run, words, capture_output=True, check=True)


def lay_down(path: Path, text: str | None) -> Path:
    """A new file each time: overwriting one makes ext4 start a flush, which the next timing would wait for."""
    path.unlink(missing_ok=True)
    if text is not None:
        path.write_text(text)
    return path


def reading(source: Path, lines: list[str]) -> Behaviour:
    first = (len(lines) - 200) // 2

    def read() -> str:
        with source.open() as file:
            return "".join(islice(file, first, first + 200))

    arguments = at(source) | {"offset": first + 1, "limit": 200, "start_line": first + 1, "end_line": first + 200}
    return fixed(f"read 200 of {len(lines):,} lines", "(hashline_)?read(_file)?", arguments, "file I/O", read)


def editing(root: Path, lines: list[str]) -> Behaviour:
    text, ours, theirs = "".join(lines), root / "ours.py", root / "theirs.py"
    number = next(n for n in range(len(lines) // 2, len(lines)) if text.count(lines[n].rstrip("\n")) == 1)
    old = lines[number].rstrip("\n")
    new = f"{old}  # changed"
    patch = f"*** Begin Patch\n*** Update File: {ours}\n@@\n-{old}\n+{new}\n*** End Patch"
    arguments = at(ours) | spelled(old, "old_string oldString") | spelled(new, "new_string newString")

    def stage(session: Session) -> Arguments:
        lay_down(ours, text)
        if session.namespace != "grok_build_hashline":
            return arguments | spelled(patch, "input patchText")
        shown = session.call("hashline_read", {"target_file": str(ours), "offset": number + 1, "limit": 1}).text
        return arguments | {"edits": [{"op": "replace", "anchor": shown.partition("→")[0], "content": new}]}

    def edit(path: Path) -> None:
        draft = path.with_suffix(".new")
        draft.write_text(path.read_text().replace(old, new))
        draft.replace(path)

    work, tools = f"edit a line of {len(lines):,}", "(hashline_)?edit|(search_)?replace|apply_patch"
    return Behaviour(work, tools, stage, "file I/O", lambda: partial(edit, lay_down(theirs, text)))


def writing(root: Path, lines: list[str]) -> Behaviour:
    text = "".join(lines)
    return Behaviour(
        f"write {len(lines):,} lines",
        "write(_file)?",
        lambda _: at(lay_down(root / "ours.py", None)) | {"content": text},
        "file I/O",
        lambda: partial(lay_down(root / "theirs.py", None).write_text, text),
    )


def editing_a_notebook(root: Path, lines: list[str]) -> Behaviour:
    blank = {"cell_type": "code", "metadata": {}, "execution_count": None, "outputs": []}
    cells = [blank | {"id": f"c{n}", "source": lines[n : n + 20]} for n in range(0, len(lines), 20)]
    text = json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1)

    def edit(path: Path) -> None:
        notebook = json.loads(path.read_text())
        notebook["cells"][1]["source"] = ["pass"]
        path.write_text(json.dumps(notebook, indent=1))

    return Behaviour(
        f"edit a cell of {len(cells):,}",
        "NotebookEdit",
        lambda _: at(lay_down(root / "ours.ipynb", text)) | {"cell_id": "c20", "new_source": "pass"},
        "json",
        lambda: partial(edit, lay_down(root / "theirs.ipynb", text)),
    )


def viewing(picture: Path) -> Behaviour:
    work = f"view a picture of {picture.stem}"
    return fixed(work, "view_image", at(picture), "file I/O", lambda: b64encode(picture.read_bytes()))


def searching(folder: Path) -> Iterator[Behaviour]:
    where = f"{sum(len(names) for *_, names in os.walk(folder)):,} files"
    arguments = at(folder) | {"pattern": "JSONDecoder"}
    yield fixed(
        f"grep {where}", "(hashline_)?grep(_files|_search)?", arguments, "rg", run("rg", "-n", "JSONDecoder", folder)
    )
    arguments = at(folder) | {"pattern": "**/*coder.py"}
    yield fixed(f"glob {where}", "glob", arguments, "rg", run("rg", "--files", "-g", "*coder.py", folder))
    yield fixed(f"list {where}", "list_dir(ectory)?", at(folder), "rg", run("rg", "--files", folder))


def command(line: str) -> Arguments:
    return spelled(line, "command cmd description")


def running(work: str, line: str) -> Behaviour:
    return fixed(work, "bash|exec_command|run_(terminal|shell)_.*", command(line), "bash -c", run("bash", "-c", line))


def managing_tasks() -> Iterator[Behaviour]:
    def start(line: str, session: Session) -> Arguments:
        tool = next(each.name for each in session.definitions() if each.tool.kind == "execute")
        flags = spelled(True, "background is_background run_in_background")
        started = session.call(tool, command(line) | flags | {"delay_ms": 0}).outcome
        waiting = {"mode": "wait_all", "timeout_ms": 5000, "delay_ms": 5000}
        return {"task_id": started.id, "task_ids": [started.id], "pid": started.number} | waiting

    def start_in_terminal(session: Session) -> Arguments:
        text = session.call("exec_command", {"cmd": "read line", "tty": True, "yield_time_ms": 0}).text
        return {"session_id": int(re.search(r"session ID (\d+)", text)[1]), "chars": "\n"}

    def spawn(line: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(["bash", "-c", line], stdin=subprocess.PIPE)

    def kill(process: subprocess.Popen[bytes]) -> None:
        process.terminate()
        process.communicate()

    beside, true = "subprocess", run("bash", "-c", "true")
    yield fixed("start a monitor", "monitor", command("true"), "bash -c", true)
    waiting = "(get|wait)_command.*|read_background_output"
    yield Behaviour("wait for `true`", waiting, partial(start, "true"), "bash -c", lambda: true)
    killing = "kill_.*|TaskStop"
    yield Behaviour("end a task", killing, partial(start, "sleep 5"), beside, lambda: partial(kill, spawn("sleep 5")))
    yield Behaviour(
        "type a line", "write_stdin", start_in_terminal, beside, lambda: partial(spawn("read line").communicate, b"\n")
    )


def fetching(url: str, size: int) -> Behaviour:
    visits, direct = count(), build_opener(ProxyHandler({}))

    def fetch() -> bytes:
        with direct.open(url) as response:
            return response.read()

    def arguments(_: Session) -> Arguments:  # a new address each time, so that no cache answers
        return spelled(f"{url}?{next(visits)}", "url prompt")

    return Behaviour(f"fetch {size // 1000:,} kB of HTML", "web_?fetch", arguments, "urllib", lambda: fetch)


def keeping_house(idle: Work) -> Iterator[Behaviour]:
    """The tools that only remember something or hand it to the host, beside a call that does nothing."""
    todo = {"status": "pending", "priority": "low"} | spelled("Test it", "content step activeForm description")
    todos = spelled([todo | {"id": str(number)} for number in range(10)], "todos plan")
    options = [spelled(label, "label description") for label in ("Tea", "Coffee")]
    question = spelled("Which?", "question header") | {"options": options, "multiSelect": False}
    request = spelled("brewing", "query prompt description subject subagent_type skill name strategic_intent")

    def with_a_todo(session: Session) -> Arguments:
        session.call("TodoWrite", todos)
        return todos | request | {"taskId": session.todos[0].id, "status": "completed"}

    def while_planning(session: Session) -> Arguments:
        session.planning = True
        return {}

    for work, tools, arguments in (
        ("keep 10 to-dos", "todo_?write|write_todos|update_plan|Task(Create|Get|List|Update)", with_a_todo),
        ("enter or leave plan mode", "(enter|exit)_?plan_?mode", while_planning),
        ("load a skill", "(activate_)?skill", lambda _: request),
        ("ask the user", "question|ask_?user(_?question)?", lambda _: {"questions": [question]}),
        (
            "start a subagent or a web search",
            "task|Agent|spawn_subagent|invoke_agent|(google_)?web_?search",
            lambda _: request,
        ),
        ("name a topic or list tasks", "update_topic|list_background_processes", lambda _: request),
    ):
        yield Behaviour(work, tools, arguments, "an empty tool", lambda: idle)
