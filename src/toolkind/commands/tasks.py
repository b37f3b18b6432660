"""A session's commands that run, and those that are remembered."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from toolkind.backend.process import MAX_LOG_BYTES
from toolkind.commands.options import Notice
from toolkind.commands.task import CommandResult, Task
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
        """These tasks went to the background, or a result named their log. The oldest come first."""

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
        with self.changed:
            self._kept[task.id] = task
            finished = [other for other in self._kept.values() if other.status is not None]
            size = sum(min(other.size, MAX_LOG_BYTES) for other in finished)
            forgotten = []
            while len(finished) > MAX_FINISHED or size > MAX_KEPT_LOG_BYTES:
                forgotten.append(self._kept.pop(finished.pop(0).id))
                size -= min(forgotten[-1].size, MAX_LOG_BYTES)
        for old in forgotten:
            old.process.remove_log()

    def find(self, name: str) -> Task | None:
        named = (task for task in reversed(self.all()) if name in (task.id, _number_of(task)))
        return next((task for task in named if not task.is_spent), None)

    def unknown(self, name: str) -> Failure:
        ids = [_number_of(task) if name.isdigit() else task.id for task in self.all() if not task.is_spent]
        listing = f"The known ones are: {', '.join(ids)}." if ids else "There is no task."
        return Failure("not_found", f"Task {name[:80]} not found. {listing}")

    def wait(self, tasks: Sequence[Task], seconds: float | None, enough: Callable[[Iterable[bool]], bool]) -> None:
        """Wait until `any` or `all` of them have ended. Raises `Cancelled` if the async caller goes."""
        gone = False

        def give_up() -> None:
            nonlocal gone
            with self.changed:
                gone = True
                self.changed.notify_all()

        timeout = None if seconds is None else min(seconds, threading.TIMEOUT_MAX)
        with on_cancel(give_up), self.changed:
            self.changed.wait_for(lambda: gone or enough(task.status is not None for task in tasks), timeout)
        check_cancelled()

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

    def notices(self) -> list[Notice]:
        with self.changed:
            return [notice for task in self._kept.values() for notice in self._notices_of(task)]

    def _notices_of(self, task: Task) -> Iterator[Notice]:
        has_ended = task.status is not None
        lines, dropped = task.take_events()
        if lines or dropped:
            yield Notice(task.id, "event", reminder(_events(task.initial, lines, dropped)))
        if has_ended and not task.is_reported:
            yield Notice(task.id, "finished", reminder(_ending(self.report(task))))


def _number_of(task: Task) -> str:
    return str(task.initial.pid or task.initial.number)


def _events(result: CommandResult, lines: Sequence[str], dropped: int) -> str:
    from html import escape

    body = [f"[{number}] {line}" for number, line in enumerate(lines, 1)]
    body += [f"({dropped} more lines came too fast. They are in {result.log}.)"] if dropped else []
    return "\n".join([f'<monitor description="{escape(result.label)}" task_id="{result.id}">', *body, "</monitor>"])


def _ending(result: CommandResult) -> str:
    how = _STOPS[result.stopped] if result.stopped else f"ended with exit code {result.exit_code}"
    ending = f"Background task {result.id} ({result.label}) {how} after {result.seconds:.1f}s."
    return " ".join([ending, f"Its output is in {result.log}.", *result.notes])
