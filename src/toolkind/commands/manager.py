"""One session's commands. It is cheap to make: all that runs them loads with the first."""

from __future__ import annotations

import os
import threading
import weakref
from _thread import start_new_thread
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from toolkind.backend.local.backend import LocalBackend
from toolkind.commands.options import BackgroundTask, CommandOptions, Notice, describe_limits
from toolkind.errors import Problem

if TYPE_CHECKING:
    from toolkind.commands.command import Command
    from toolkind.commands.sandbox.plan import Restrictions
    from toolkind.commands.shell import Shell
    from toolkind.web.options import Web
    from toolkind.workspace.secrets import Secrets
    from toolkind.workspace.workspace import Workspace


class Commands:
    def __init__(
        self,
        workspace: Workspace,
        options: CommandOptions | None,
        restrictions: Restrictions,
        web: Web,
        secrets: Secrets,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        self._workspace = workspace
        self._options = options or CommandOptions()
        self._restrictions = restrictions
        self._web = web
        self._secrets = secrets
        self._directory: str = (state or {}).get("directory", ".")
        self._shell: Shell | None = None
        self._lock = threading.Lock()

    def shell(self) -> Shell:
        with self._lock:
            if self._shell is None:
                from toolkind.commands.shell import Shell

                self._shell = Shell(
                    self._workspace, self._options, self._restrictions, self._web, self._secrets, self._directory
                )
                self._owner = os.getpid()
                # This ends the commands of a session that is dropped unclosed.
                self._abandon = weakref.finalize(self, _in_thread, self._shell.runner.close, self._owner)
                self._abandon.atexit = False
            return self._shell

    def directory(self) -> str:
        """Where a shell whose directory carries over is now."""
        return self._workspace.root if self._carried() == "." else self.shell().current_directory()

    def _carried(self) -> str:
        return self._shell.directory if self._shell else self._directory

    def sandbox(self) -> str | None:
        """The name of what confines commands, or None if nothing does."""
        if self._workspace.backend.is_sandbox:
            return "backend"
        found = self.shell().sandbox()
        return found.name if found else None

    def notices(self, check_events: Callable[[Command, str], str]) -> list[Notice]:
        """`check_events` gets a monitor's command and its output, and gives the text for the model."""
        return self._shell.notices(check_events) if self._shell else []

    def problems(self) -> list[Problem]:
        if self._workspace.backend.is_sandbox or self._restrictions.mode == "full-access":
            return []
        return [Problem("sandbox", text) for text in self.shell().problems()]

    def limits(self) -> str:
        """One line for the model about what its commands may do. It comes from the options, and starts nothing."""
        if self._workspace.backend.is_sandbox:
            return "Commands run in the host's own sandbox."
        if self._restrictions.mode == "full-access":
            return "Commands run without a sandbox."
        if self._options.sandbox == "none" or not isinstance(self._workspace.backend, LocalBackend):
            return "There is no sandbox, so a command that is not read-only may need the user's approval."
        return describe_limits(self._options)

    def forwarded_ports(self) -> list[int]:
        return self._shell.network.forwarded_ports() if self._shell else []

    def running(self) -> list[BackgroundTask]:
        views = [task.view() for task in self._shell.tasks.running()] if self._shell else []
        return [BackgroundTask(view.id, view.command.line, view.label, view.seconds, view.log) for view in views]

    def stop(self, task_id: str) -> bool:
        """End a task with all that it started, and say whether it was running."""
        task = self._shell.tasks.find(task_id) if self._shell else None
        return task is not None and task.stop("cancelled")

    def state(self) -> dict[str, Any]:
        return {"directory": self._carried()}

    def close(self) -> None:
        with self._lock:
            if self._shell and self._owner == os.getpid():  # A forked child leaves its parent's commands alone.
                self._abandon.detach()
                self._shell.close()


def _in_thread(work: Callable[[], object], owner: int) -> None:
    """Start a thread indirectly, since the collector may run under any lock, even that of `Thread.start`."""
    if owner == os.getpid():
        start_new_thread(threading.Thread(target=work, daemon=True).start, ())
