"""A session's commands that run, and those that are remembered."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from toolkind.backend.process import MAX_LOG_BYTES
from toolkind.commands.command import Command, CommandResult
from toolkind.commands.options import Notice
from toolkind.commands.task import Task
from toolkind.concurrency import check_cancelled, on_cancel
from toolkind.errors import Failure
from toolkind.text.tags import reminder

MAX_RUNNING = 64
MAX_FINISHED = 100
MAX_KEPT_LOG_BYTES = 1 << 30

_STOPS = {"timeout": "was killed at its time limit", "cancelled": "was killed", "flooded": "was killed for its flood"}


class Tasks:
    def __init__(self, take_reports: Callable[[], list[str]]) -> None:
        self._take_reports = take_reports
        self.changed = threading.Condition()
        self._kept: dict[str, Task] = {}
        """The tasks that went to the background, or whose log a result named. The oldest come first."""

    def all(self) -> list[Task]:
        with self.changed:
            return list(self._kept.values())

    def running(self) -> list[Task]:
        return [task for task in self.all() if task.status is None]

    def check_room(self) -> None:
        if len(self.running()) >= MAX_RUNNING:
            problem = f"{MAX_RUNNING} commands are running in the background, which is the most that may."
            raise Failure("too_large", problem, "Stop some of them first.")

    def keep(self, task: Task) -> None:
        """Remember a task, and forget the oldest finished ones that are too many."""
        with self.changed:
            self._kept[task.id] = task
            finished = [other for other in self._kept.values() if other.status is not None]
            forgotten = []
            while len(finished) > MAX_FINISHED or sum(map(_log_bytes, finished)) > MAX_KEPT_LOG_BYTES:
                forgotten.append(self._kept.pop(finished.pop(0).id))
        for old in forgotten:
            old.process.remove_log()

    def listed(self) -> list[Task]:
        """The tasks that the model may still ask about."""
        return [task for task in self.all() if not task.is_spent]

    def find(self, name: str) -> Task | None:
        return next((task for task in reversed(self.listed()) if name in (task.id, str(task.initial.number))), None)

    def get(self, name: str) -> Task:
        if task := self.find(name):
            return task
        ids = [str(task.initial.number) if name.isdigit() else task.id for task in self.listed()]
        listing = f"The known ones are: {', '.join(ids)}." if ids else "There is no task."
        raise Failure("not_found", f"Task {name[:80]} not found. {listing}")

    def wait(self, tasks: Sequence[Task], seconds: float | None, enough: Callable[[Iterable[bool]], bool]) -> None:
        """Wait until `any` or `all` of them have ended. Raises `Cancelled` if the async caller goes."""

        def is_over() -> bool:
            check_cancelled()
            return enough(task.status is not None for task in tasks)

        with on_cancel(self._wake), self.changed:
            self.changed.wait_for(is_over, None if seconds is None else min(seconds, threading.TIMEOUT_MAX))

    def _wake(self) -> None:
        with self.changed:
            self.changed.notify_all()

    def wait_while_active(self, task: Task, quiet_seconds: float, seconds: float) -> None:
        """Wait until the task has ended, has printed nothing for `quiet_seconds`, or has had its `seconds`."""
        deadline = time.monotonic() + seconds
        while task.status is None:
            left = min(task.last_output_at + quiet_seconds, deadline) - time.monotonic()
            if left <= 0:
                return
            self.wait([task], left, all)

    def report(self, task: Task, *, only_unread: bool = False) -> CommandResult:
        """Give a view for the model, after which its end needs no notice."""
        result = task.view(only_unread=only_unread)
        task.is_reported |= result.status is not None
        return result._replace(notes=(*result.notes, *self._take_reports()))

    def notices(self, check_events: Callable[[Command, str], str]) -> Iterator[Notice]:
        """`check_events` gets a monitor's command and its output, and gives the text for the model."""
        for task in self.all():
            with self.changed:  # Of two callers, only one may tell of its end.
                ended = self.report(task) if task.status is not None and not task.is_reported else None
            lines, dropped = task.take_events()
            if (lines or dropped) and (text := check_events(task.initial.command, _events(task, lines, dropped))):
                yield Notice(task.id, "event", text)
            if ended:
                yield Notice(task.id, "finished", reminder(_ending(ended)))


def _log_bytes(task: Task) -> int:
    return min(task.size, MAX_LOG_BYTES)


def _events(task: Task, lines: Sequence[str], dropped: int) -> str:
    from html import escape

    opening = f'<monitor description="{escape(task.initial.label)}" task_id="{task.id}">'
    body = [f"[{number}] {line}" for number, line in enumerate(lines, 1)]
    if dropped:
        body.append(f"({dropped} more lines came too fast. They are in {task.initial.log}.)")
    return reminder("\n".join([opening, *body, "</monitor>"]))


def _ending(result: CommandResult) -> str:
    how = _STOPS[result.stopped] if result.stopped else f"ended with exit code {result.exit_code}"
    ending = f"Background task {result.id} ({result.label}) {how} after {result.seconds:.1f}s."
    return " ".join([ending, f"Its output is in {result.log}.", *result.notes])
