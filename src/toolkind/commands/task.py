"""One command, from its start until it is forgotten."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Callable
from encodings.utf_8 import IncrementalDecoder
from typing import TYPE_CHECKING, Literal, NamedTuple

from toolkind.backend.process import Process, Spec, Stream
from toolkind.commands.monitor import Events
from toolkind.commands.options import Chunk
from toolkind.commands.script import PRINTED_DIRECTORY
from toolkind.text.truncate import Output, Recorder

if TYPE_CHECKING:
    from toolkind.commands.command import Command
    from toolkind.commands.sandbox.hints import SandboxLimit
    from toolkind.commands.sandbox.plan import SandboxSetup

MAX_OUTPUT_BYTES = 5 << 30
_CANNOT_EXECUTE = 126
_MAX_NOTES = 10
_LAST_OUTPUT_SECONDS = 5
_STOPPED_END_CHARS = 7_500

Stop = Literal["timeout", "cancelled", "flooded"]
"""A session ends a command for one of these reasons."""
Watcher = Callable[[Stream, str], None]


class CommandResult(NamedTuple):
    """A command as it stands."""

    command: Command
    """This is the command that was started."""
    status: int | None = None
    """The status is None while it runs, and -N for signal N."""
    output: Output = Output()
    """This includes stderr, unless that was kept apart."""
    errors: Output = Output()
    """This is stderr, if it was kept apart."""
    seconds: float = 0
    """It has run this long."""
    id: str = ""
    """This is the id of its task."""
    number: int = 0
    """An id for the tools that need a number."""
    label: str = ""
    """This is the model's description of it."""
    log: str = ""
    """This is the path of the file that holds its output, if there is one."""
    stopped: Stop | None = None
    """Why we ended it, if we did."""
    limits_met: tuple[SandboxLimit, ...] = ()
    """What the sandbox refuses, if the output suggests that the command ran into that."""
    is_monitor: bool = False
    """It is true if its lines become notices."""
    was_patch: bool = False
    """Whether it was a patch, for which no shell was started."""
    left_workspace: bool = False
    """Whether its directory was to carry over, but lay outside."""
    root: str = ""
    """This is the workspace's root."""
    others: tuple[CommandResult, ...] = ()
    """The other running tasks, if this one still runs."""
    pid: int = 0
    """The process id by which a later command can signal it, if that was asked for."""
    is_log_cut: bool = False
    """Whether the log lacks the end of the output, because of its limit or a full disk."""
    notes: tuple[str, ...] = ()
    """Sentences for the model about what happened around the command."""

    def with_note(self, note: str) -> CommandResult:
        """Give a copy with one more `note`."""
        return self._replace(notes=(*self.notes, note))

    @property
    def exit_code(self) -> int | None:
        """This is the status as a shell would give it."""
        return self.status if self.status is None or self.status >= 0 else 128 - self.status


class Task:
    def __init__(
        self,
        initial: CommandResult,
        sandbox: SandboxSetup,
        changed: threading.Condition,
        on_output: Callable[[Chunk], object] | None,
        watcher: Watcher | None,
    ) -> None:
        self.initial = initial
        self.id = initial.id
        self.status: int | None = None
        self.size = 0
        self.watcher = watcher
        """It hears the output for the call that last waited for this task."""
        self.printed_directory: str | None = None
        """Where its shell ended, if a full disk made it print that."""
        self.is_overdue = False
        """Whether the call that started it has run out of time."""
        self.has_terminal = False
        self.is_reported = False
        """Whether the model has been told of its end."""
        self.is_spent = False
        """Whether its output has been handed over for good."""
        self._sandbox = sandbox
        self._changed = changed
        self._on_output = on_output
        self._decoders = {"stdout": IncrementalDecoder("replace"), "stderr": IncrementalDecoder("replace")}
        self._streams = {"stdout": Recorder(), "stderr": Recorder()}
        self._unread = Recorder()
        self._events = Events() if initial.is_monitor else None
        self._stopped: Stop | None = None
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()
        self._began = self.last_output_at = time.monotonic()
        self._ended: float | None = None

    def start(self, spawn: Callable[[Spec], Process], spec: Spec) -> None:
        self.has_terminal = spec.terminal
        with self._lock:  # Its output may come before `process` is set.
            self.process = spawn(spec._replace(log=self.initial.log, on_output=self._record, on_exit=self._exited))

    def stop(self, why: Stop) -> None:
        """End it with all that it started, and return once they are gone."""
        self.expect_end(why)
        self.process.kill()
        with self._changed:
            has_ended = self._changed.wait_for(lambda: self.status is not None, _LAST_OUTPUT_SECONDS)
        if not has_ended:  # It is stuck in the kernel, and must not read as a command that went well.
            self._exited(-signal.SIGKILL)

    def note(self, text: str) -> None:
        """Add a remark for the model to its results, from any thread. Only the first few are kept."""
        with self._lock:
            if text not in self.initial.notes and len(self.initial.notes) < _MAX_NOTES:
                self.initial = self.initial.with_note(text)

    def drop_note(self, text: str) -> None:
        with self._lock:
            self.initial = self.initial._replace(notes=tuple(note for note in self.initial.notes if note != text))

    def expect_end(self, why: Stop) -> None:
        if self.status is None:
            self._stopped = self._stopped or why

    def stop_after(self, seconds: float, why: Stop) -> None:
        """Stop it that many seconds after its start."""
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._ended is None:
                left = min(self._began + seconds - time.monotonic(), threading.TIMEOUT_MAX)
                self._timer = threading.Timer(left, self.stop, [why])
                self._timer.daemon = True
                self._timer.start()

    def view(self, *, only_unread: bool = False) -> CommandResult:
        with self._lock:
            status = self.status
            output = self._unread.take(final=status is not None) if only_unread else self._streams["stdout"].output()
            errors = self._streams["stderr"].output()
        return self.initial._replace(
            status=status,
            output=output,
            errors=errors,
            seconds=(self._ended or time.monotonic()) - self._began,
            stopped=None if status is None else self._stopped,
            is_log_cut=self.process.is_log_cut,
            limits_met=self._limits_met(status, output, errors),
        )

    def output_so_far(self) -> str:
        """Give the two ends of what it has printed, for a call that was stopped."""
        view, parts = self.view(), []
        for output in (view.output, view.errors):
            head, tail, omitted = output.by_chars(_STOPPED_END_CHARS, _STOPPED_END_CHARS)
            parts.append(f"{head}\n[... {omitted:,} bytes are left out ...]\n{tail}" if omitted else head)
        return "\n".join(filter(None, parts))

    def drop_output(self) -> None:
        """Free the output of a task whose end has been reported, and which is kept only for its log."""
        with self._lock:
            self._streams = {"stdout": Recorder(), "stderr": Recorder()}
            self._unread = Recorder()
            self.is_spent = True

    def take_events(self) -> tuple[list[str], int]:
        with self._lock:
            return self._events.take() if self._events else ([], 0)

    def _limits_met(self, status: int | None, *outputs: Output) -> tuple[SandboxLimit, ...]:
        # A failure may hide behind `| tail`, but what a mere reader printed is only a file's text.
        limits = self._sandbox.limits
        if limits is None or status == _CANNOT_EXECUTE or (not status and self.initial.command.analysis.read_only):
            return ()
        found = limits.met_in(outputs)
        now = self._ended or time.monotonic()
        is_silent = now - self.last_output_at > (now - self._began) / 2 and not self.initial.command.analysis.read_only
        if not found and self.is_overdue and is_silent and not limits.rules.network:
            return ("network",)  # Installers retry a connection for minutes without a word.
        return found

    def _record(self, stream: Stream, data: bytes) -> None:
        if data.endswith(b"\0") and (printed := PRINTED_DIRECTORY.search(data[-8192:])):
            self.printed_directory = printed[1].decode(errors="surrogateescape")
            data = data.replace(printed[0], b"")
        with self._lock:
            self.size += len(data)
            self.last_output_at = time.monotonic()
            self._streams[stream].add(data)
            self._unread.add(data)
            if self._events:
                self._events.add(data)
        if not self._stopped and (self.size > MAX_OUTPUT_BYTES or (self._events and self._events.is_flooded)):
            self.expect_end("flooded")
            self.stop_after(0, "flooded")
        self._tell_host(stream, data)

    def _tell_host(self, stream: Stream, data: bytes) -> None:
        text = self._decoders[stream].decode(data) if self._on_output or self.watcher else ""
        if text and self.watcher:
            self.watcher(stream, text)
        if text and self._on_output:
            try:
                self._on_output(Chunk(self.id, self.initial.command.line, stream, text))
            except Exception:
                import logging

                self._on_output = None
                logging.getLogger("toolkind").exception("on_output failed, and hears no more of this command")

    def _exited(self, status: int) -> None:
        try:
            self._sandbox.on_end()
        finally:
            self._announce(status)

    def _announce(self, status: int) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._events:
                self._events.add(b"\n")
            self._timer, self._ended, self.status = None, time.monotonic(), status
        with self._changed:
            self._changed.notify_all()
