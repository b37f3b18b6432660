"""One command, from its start until it is forgotten."""

import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from encodings.utf_8 import IncrementalDecoder
from typing import Literal

from toolkind.backend.process import Runner, SandboxRules, Spec, Stream
from toolkind.commands.command import MAX_OUTPUT_BYTES, CommandResult, SandboxLimit, Stop
from toolkind.commands.monitor import Events
from toolkind.commands.options import Chunk
from toolkind.commands.sandbox.plan import SandboxSetup
from toolkind.commands.script import PRINTED_DIRECTORY
from toolkind.text.masking import MaskedStream
from toolkind.text.truncate import Output, Recorder
from toolkind.workspace.secrets import Secrets

_CANNOT_EXECUTE = 126
_LAST_OUTPUT_SECONDS = 5
_STOPPED_END_CHARS = 7_500

Watcher = Callable[[Stream, str], None]


class Task:
    """A started command and its output.

    The process's thread keeps it alive. It must not refer to the shell, or a dropped session would never be collected.
    """

    def __init__(
        self,
        initial: CommandResult,
        sandbox: SandboxSetup,
        secrets: Secrets,
        changed: threading.Condition,
        on_output: Callable[[Chunk], object] | None,
    ) -> None:
        self.initial = initial
        self.id = initial.id
        self.status: int | None = None
        self.size = 0
        self.watcher: Watcher | None = None
        """It hears the output for the call that last waited for this task."""
        self.printed_directory: str | None = None
        """Where its shell ended, if a full disk made it print that."""
        self.is_overdue = False
        """Whether the call that started it has run out of time."""
        self.is_reported = False
        """Whether the model has been told of its end."""
        self.is_spent = False
        """Whether its output has been handed over for good."""
        self.notes: list[str] = []
        """Remarks for the model, which any thread may add or remove."""
        self._sandbox = sandbox
        self._secrets = secrets
        self._changed = changed
        self._on_output = on_output
        self._masked: dict[Stream, MaskedStream] = {"stdout": MaskedStream(), "stderr": MaskedStream()}
        self._decoders = {"stdout": IncrementalDecoder("replace"), "stderr": IncrementalDecoder("replace")}
        self._recorders: dict[Stream | Literal["unread"], Recorder] = defaultdict(Recorder)
        self._events = Events() if initial.is_monitor else None
        self._stopped: Stop | None = None
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()
        self._began = self.last_output_at = time.monotonic()
        self._ended: float | None = None

    def start(self, runner: Runner, spec: Spec, rules: SandboxRules | None) -> None:
        self.has_terminal = spec.terminal
        spec = spec._replace(log=self.initial.log, on_output=self._receive, on_exit=self._exited)
        with self._lock:  # Its output may come before `process` is set.
            self.process = runner.spawn(spec, rules)

    def stop(self, why: Stop) -> bool:
        """End it with all that it started, even if it has ended itself. Say whether it was running."""
        was_running = self.expect_end(why)
        self.process.kill()
        with self._changed:
            has_ended = self._changed.wait_for(lambda: self.status is not None, _LAST_OUTPUT_SECONDS)
        if not has_ended:  # It is stuck in the kernel, and must not read as a command that went well.
            self._exited(-signal.SIGKILL)
        return was_running

    def expect_end(self, why: Stop) -> bool:
        if is_running := self.status is None:
            self._stopped = self._stopped or why
        return is_running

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
            status, recorders = self.status, self._recorders
            output = recorders["unread"].take(final=status is not None) if only_unread else recorders["stdout"].output()
            errors = recorders["stderr"].output()
        return self.initial._replace(
            status=status,
            output=output,
            errors=errors,
            seconds=(self._ended or time.monotonic()) - self._began,
            stopped=None if status is None else self._stopped,
            is_log_cut=self.process.is_log_cut,
            limits_met=self._limits_met(status, output, errors),
            notes=tuple(self.notes),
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
            self._recorders.clear()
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

    def _receive(self, stream: Stream, data: bytes, *, final: bool = False) -> None:
        """Mask output before anything cuts it or passes it on."""
        if masker := self._secrets.masker:
            data = self._masked[stream].add(data, masker, final=final)
        if data:
            self._record(stream, data)

    def _record(self, stream: Stream, data: bytes) -> None:
        if data.endswith(b"\0") and (printed := PRINTED_DIRECTORY.search(data[-8192:])):
            self.printed_directory = printed[1].decode(errors="surrogateescape")
            data = data.replace(printed[0], b"")
        with self._lock:
            self.size += len(data)
            self.last_output_at = time.monotonic()
            self._recorders[stream].add(data)
            self._recorders["unread"].add(data)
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
            for stream in self._masked:
                self._receive(stream, b"", final=True)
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
