"""Drives one script, from its start until the model has been told of its end."""

import json
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty
from typing import Literal

from toolkind.codemode import process as limits
from toolkind.codemode.calls import CallQueue, Finished, InnerReply, ScriptTools, ToolRequest
from toolkind.codemode.process import ScriptEnded, ScriptProcess
from toolkind.concurrency import UNWIND_SECONDS, check_cancelled, on_cancel
from toolkind.text.truncate import END_BYTES, Output

MAX_LIFE_SECONDS = 3600
MAX_REQUESTS = 50_000
"""The most calls and timers that one script may make."""
MAX_ARGUMENT_BYTES = 128 << 20
MAX_STORED_CHARS = 4 << 20
MAX_PICTURES = 20

_POLL_SECONDS = 0.05
_MAX_CALLS_NAMED = 10
_MAX_QUOTED_CHARS = 200

Status = Literal["running", "completed", "failed", "terminated", "asking"]
"""A script that is `asking` was ended at a call that must wait for a person."""


@dataclass
class Printed:
    """What has gathered for the model since a script's last answer."""

    output: Output = field(default_factory=Output)
    pictures: list[str] = field(default_factory=list)
    """Each is in base64, and has not been checked."""
    notes: list[str] = field(default_factory=list)
    replies: list[InnerReply] = field(default_factory=list)
    """The replies of the calls that read or changed files."""

    def followed_by(self, later: "Printed") -> "Printed":
        output = self.output
        if not output.size:
            output = later.output
        elif later.output.size:
            head, tail, omitted = later.output.by_bytes(2 * END_BYTES, END_BYTES)
            text = f"{head}\n…\n{tail}" if omitted else head
            output = output.followed_by(f"\n{text}".encode())
        return Printed(output, self.pictures + later.pictures, self.notes + later.notes, self.replies + later.replies)


class Script:
    def __init__(self, number: int, tools: ScriptTools, process: ScriptProcess) -> None:
        self.number = number
        self.status: Status = "running"
        self.error = ""
        self.crash: BaseException | None = None
        """What an inner call raised that is meant for the harness, such as a lost backend."""
        self.question: ToolRequest | None = None
        self.stored: dict[str, str] = {}
        self.tasks: set[str] = set()
        """The commands that its calls left running."""
        self._tools = tools
        self._process = process
        self._calls = CallQueue(tools)
        self._timers: dict[int, float] = {}
        self._requests = self._argument_bytes = 0
        self._busy_seconds = 0.0
        self._deadline = time.monotonic() + MAX_LIFE_SECONDS
        self._is_reusable = self._is_terminated = False
        self._changed = threading.Condition()
        self._printed = Printed()
        self._yielded: Printed | None = None

    def start(self, source: str, stored: Mapping[str, str], keep_process: Callable[[ScriptProcess], object]) -> None:
        tools = [{"name": name, "description": text} for name, text in sorted(self._tools.descriptions.items())]
        start = {"source": source, "tools": tools, "stored": stored, "maxStoredChars": MAX_STORED_CHARS}
        threading.Thread(target=self._run, args=(start, keep_process), name="toolkind-script", daemon=True).start()

    def wait(self, seconds: float) -> None:
        """Wait until it ends or yields, or the time is over. While a person is asked, the time does not run out."""
        deadline = time.monotonic() + seconds
        with on_cancel(self.terminate), self._changed:
            while self.status == "running" and not self._yielded:
                left = _POLL_SECONDS if self._calls.is_asking else deadline - time.monotonic()
                if left <= 0:
                    break
                self._changed.wait(left)
        check_cancelled()

    def terminate(self) -> None:
        """Begin to end it, with the calls that it has under way."""
        with self._changed:
            if self.status == "running":
                self._is_terminated = True
                self._calls.scope.cancel()
                if not self._is_reusable:
                    self._process.kill()
                self._calls.finished.put(None)

    def join(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.status != "running", 2 * UNWIND_SECONDS)

    def take(self, *, everything: bool = False) -> tuple[Status, Printed]:
        """Give what is new. If the script has yielded, that is only what came before, unless `everything` is asked."""
        with self._changed:
            yielded, self._yielded = self._yielded, None
            if yielded and not everything:
                return "running", yielded
            printed, self._printed = self._printed, Printed()
            return self.status, yielded.followed_by(printed) if yielded else printed

    def _run(self, start: object, keep_process: Callable[[ScriptProcess], object]) -> None:
        status: Status = "failed"
        try:
            status = self._drive(start)
        except ScriptEnded as error:
            self.error = str(error)
        except BaseException as error:
            self.crash = error
        if self._is_terminated:
            status, self.error = "terminated", ""
        if self._is_reusable:
            keep_process(self._process)
        else:
            self._process.close()
        try:
            self._finish_calls()
        finally:
            with self._changed:
                self.status = status
                self._changed.notify_all()

    def _drive(self, message: object) -> Status:
        while (status := self._exchange(message)) == "running":
            self._calls.start_ready()
            message = self._next_event()
            if self.question:
                return "asking"
        return status

    def _exchange(self, message: object) -> Status:
        """Give the script a message, and take what it sends until it is idle or has ended."""
        began = time.monotonic()
        self._process.send(message)
        deadline = began + limits.MAX_BUSY_SECONDS - self._busy_seconds
        status = None
        while status is None:
            status = self._handle(*self._process.receive(deadline))
        self._busy_seconds += time.monotonic() - began
        return status

    def _handle(self, message: object, size: int) -> Status | None:
        match message:
            case ["idle"]:
                return "running"
            case ["completed"]:
                with self._changed:
                    self._is_reusable = not self._is_terminated
                return "completed"
            case ["exited"]:
                return "completed"
            case ["failed", str(error)]:
                raise ScriptEnded(_explained(error))
            case ["call", int(number), str(name), arguments] if name in self._tools.descriptions:
                self._count_request(size)
                self._calls.waiting.append(ToolRequest(number, name, arguments))
            case ["timer", int(number), int(milliseconds) | float(milliseconds)]:
                self._count_request(size)
                self._timers[number] = time.monotonic() + milliseconds / 1000
            case ["clear", int(number)]:
                self._timers.pop(number, None)
            case ["store", str(key), str(value)]:
                self.stored[key] = value
            case _:
                self._print(message)
        return None

    def _print(self, message: object) -> None:
        with self._changed:
            printed = self._printed
            match message:
                case ["text", str(text)]:
                    separator = "\n" if printed.output.size else ""
                    printed.output = printed.output.followed_by((separator + text).encode(errors="replace"))
                case ["image", str(data)] if len(printed.pictures) < MAX_PICTURES:
                    printed.pictures.append(data)
                case ["image", _]:
                    raise ScriptEnded(f"One answer can hold {MAX_PICTURES} images.")
                case ["yield"] if not self._yielded:
                    self._yielded, self._printed = printed, Printed()
                    self._changed.notify_all()

    def _count_request(self, size: int) -> None:
        self._requests += 1
        self._argument_bytes += size
        if self._requests > MAX_REQUESTS or self._argument_bytes > MAX_ARGUMENT_BYTES:
            most = f"{MAX_REQUESTS:,} calls and timers, with {MAX_ARGUMENT_BYTES >> 20} MB of arguments"
            raise ScriptEnded(f"The script was stopped at its limit of {most}. Does it loop?")

    def _next_event(self) -> object:
        """Wait for a call to finish or a timer to be due, and give the message that tells the script."""
        if not self._calls.running and not self._timers:
            raise ScriptEnded("The script awaits a promise that nothing is left to settle.")
        timer = min(self._timers, key=self._timers.__getitem__, default=None)
        due = min([self._deadline, *self._timers.values()])
        try:
            finished = self._calls.finished.get(timeout=max(due - time.monotonic(), 0))
        except Empty:
            if timer is None or due == self._deadline:
                self._calls.scope.cancel()
                raise ScriptEnded(f"The script was stopped after {MAX_LIFE_SECONDS // 60} minutes.") from None
            del self._timers[timer]
            return timer, None, None
        if finished is None:
            raise ScriptEnded
        request = finished[0]
        reply = self._record_reply(finished)
        if self.crash:
            self._calls.scope.cancel()
            raise ScriptEnded
        if reply.is_unanswered:
            self.question = request
        return request.id, reply.value, reply.problem

    def _record_reply(self, finished: Finished) -> InnerReply:
        request, reply = finished
        del self._calls.running[request.id]
        if isinstance(reply, BaseException):
            self.crash = self.crash or reply
            reply = InnerReply(problem="The host broke off during this call.")
        with self._changed:
            if reply.notes:
                self._printed.notes.append(reply.notes)
            if reply.shown_files or reply.changes:
                self._printed.replies.append(reply)
        if reply.task:
            self.tasks.add(reply.task)
        return reply

    def _finish_calls(self) -> None:
        """Let the calls under way finish, and tell the model of each call whose result the script never got."""
        lines = []
        with suppress(Empty):
            while self._calls.running:
                finished = self._calls.finished.get(timeout=UNWIND_SECONDS if self._calls.scope.cancelled else None)
                if finished:
                    reply = self._record_reply(finished)
                    lines.append(f"- {_quoted(finished[0])} gave: {_short(reply.problem or reply.value)}")
        lines += [f"- {_quoted(request)} was not run." for request in self._calls.waiting]
        if len(lines) > _MAX_CALLS_NAMED:
            lines[_MAX_CALLS_NAMED:] = [f"- and {len(lines) - _MAX_CALLS_NAMED} more."]
        if lines:
            with self._changed:
                self._printed.notes.append("\n".join(["The script ended without awaiting these calls:", *lines]))


def _short(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_QUOTED_CHARS else text[:_MAX_QUOTED_CHARS] + "…"


def _quoted(request: ToolRequest) -> str:
    return f"{request.name}({_short(request.arguments)})"


def _explained(error: str) -> str:
    """Name the memory limit where it is the cause. Out of memory, the engine may throw null in place of an error."""
    if error.startswith(("InternalError: out of memory", "null")):
        return f"{error.strip()}\nA script may use {limits.MAX_MEMORY_BYTES >> 20} MB of memory."
    return error.strip()
