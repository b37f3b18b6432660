"""A script's tool calls. They start in the order in which it made them, and only commands and reads overlap."""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextvars import copy_context
from queue import SimpleQueue
from typing import NamedTuple, Protocol

from toolkind.backend.files import Change
from toolkind.concurrency import CancelScope

MAX_AT_ONCE = 32


class InnerReply(NamedTuple):
    """What came of a call that a script made."""

    value: object = None
    """What the call's promise resolves to."""
    problem: str | None = None
    """Why the promise is rejected instead."""
    notes: str = ""
    """Rule files and remarks, which go to the model and not to the script."""
    text: str = ""
    shown_files: Sequence[str] = ()
    """The files whose content is in `text`."""
    task: str | None = None
    """The id of a command that still runs."""
    is_unanswered: bool = False
    """Whether it has a question that a person can answer later, but not now."""
    changes: Callable[[], Sequence[Change]] | None = None
    """Gives what the call changed, if it may have changed anything."""


class InnerCall(Protocol):
    @property
    def may_overlap(self) -> bool: ...

    @property
    def is_asking(self) -> bool:
        """Whether a person is being asked about it right now."""

    def run(self) -> InnerReply: ...


class ScriptTools(Protocol):
    """The session's tools, as one script sees them."""

    @property
    def descriptions(self) -> Mapping[str, str]: ...

    def call(self, name: str, arguments: object) -> InnerCall:
        """Make a call ready. Nothing runs yet."""


class ToolRequest(NamedTuple):
    id: int
    name: str
    arguments: object


Finished = tuple[ToolRequest, InnerReply | BaseException]


class CallQueue:
    """Only the script's own thread changes it, except that each call's thread adds to `finished`."""

    def __init__(self, tools: ScriptTools) -> None:
        self.waiting: deque[ToolRequest] = deque()
        self.running: dict[int, InnerCall] = {}
        self.finished: SimpleQueue[Finished | None] = SimpleQueue()
        """A None in it only wakes the script's thread."""
        self.scope = CancelScope()
        self._tools = tools
        self._variables = copy_context()

    @property
    def is_asking(self) -> bool:
        return any(call.is_asking for call in list(self.running.values()))

    def start_ready(self) -> None:
        while self.waiting and len(self.running) < MAX_AT_ONCE:
            request = self.waiting[0]
            call = self._tools.call(request.name, request.arguments)
            if self.running and not all(each.may_overlap for each in [call, *self.running.values()]):
                return
            self.running[self.waiting.popleft().id] = call
            work = self._variables.copy().run
            threading.Thread(target=work, args=(self._run, request, call), name="toolkind-call", daemon=True).start()

    def _run(self, request: ToolRequest, call: InnerCall) -> None:
        try:
            self.finished.put((request, self.scope.run(call.run)))
        except BaseException as error:
            self.finished.put((request, error))
