"""What the adapters share. A framework hands them a reply's calls one at a time, and pauses in its own way."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypedDict

from toolkind.approval import Pending
from toolkind.budget import Budget
from toolkind.errors import Failure
from toolkind.order import CallOrder, Overlap
from toolkind.pipeline.pipeline import Pipeline
from toolkind.request import Request
from toolkind.session import Session
from toolkind.tools.result import Result

MAX_REMEMBERED = 1000
"""An adapter remembers this many replies, and this many calls that wait for a person."""

Reword = Callable[[str, Result], Result]
"""The MCP server gives such a function a call's tool name and result, and sends what it returns."""


class ApprovalRequest(TypedDict):
    """A call that waits for a person. It is plain JSON, because the answer may reach another process."""

    tool: str
    """The name that the model used."""
    reason: str
    """Why the call asks."""
    preview: str
    """What to show the person: the diff, command, address or plan."""
    token: str
    """The digest that ties a yes to what was shown."""


def question_of(pending: Pending) -> ApprovalRequest:
    return ApprovalRequest(tool=pending.tool, reason=pending.reason, preview=pending.preview, token=pending.token)


def details(result: Result) -> dict[str, Any]:
    """Give what an application may display of a result. The model never gets it."""
    extras = {"toolkind/diff": result.short_diff, "toolkind/code": result.code}
    return result.meta | {key: value for key, value in extras.items() if value}


@dataclass
class ReplyCalls:
    """What the calls of one reply share: their order and their budget."""

    budget: Budget | None
    order: CallOrder


class Caller:
    """Takes single calls through a session's pipeline, and knows a call again when it returns after a pause."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._paused: dict[str, tuple[str, float | None]] = {}
        """The tool's name and the start of each call that waits for a person, by call id."""
        self._replies = lru_cache(MAX_REMEMBERED)(self._new_reply)
        self._lock = threading.Lock()

    @property
    def pipeline(self) -> Pipeline:
        """The session makes a new one when its tools change."""
        return self._session._pipeline

    def reply(self, key: Hashable, count: int, *expected: tuple[str, Overlap]) -> ReplyCalls:
        """Give the one record of the reply with this key, which has `count` calls. `expected` gives their order."""
        with self._lock:
            return self._replies(key, count, expected)

    def _new_reply(self, _key: Hashable, count: int, expected: tuple[tuple[str, Overlap], ...]) -> ReplyCalls:
        return ReplyCalls(Budget(self.pipeline.budget, count), CallOrder(dict(expected)))

    def request(self, name: str, arguments: object, call_id: str | None, reply: ReplyCalls | None = None) -> Request:
        """Decode a call, once the earlier calls of its reply that it may not overlap have ended."""
        if reply and call_id:
            reply.order.wait(call_id)
        request = self.pipeline.request(name, arguments, call_id)
        if reply:
            request.budget = reply.budget
            request.wait_for_earlier = partial(reply.order.wait, request.call_id, for_all=True)
        with self._lock:
            _, request.started_at = self._paused.pop(request.call_id, ("", None))
        return request

    def pause(self, request: Request) -> None:
        """Note that the call will return, so that the listeners do not hear of its start twice."""
        with self._lock:
            self._paused[request.call_id] = request.name, request.started_at
            if len(self._paused) > MAX_REMEMBERED:
                del self._paused[next(iter(self._paused))]

    def end_rejected(self, is_rejected: Callable[[str, str], bool]) -> None:
        """Some frameworks answer a refused call themselves. Finish those calls, for the listeners' sake."""
        with self._lock:
            paused = list(self._paused.items())
        for call_id, (name, _) in paused:
            if is_rejected(name, call_id):
                self.refused(self.request(name, None, call_id))

    def run_approved(self, request: Request, token: str) -> Result:
        request.shown_token = request.approved_token = token
        return self.pipeline.call(request)

    def refused(self, request: Request, message: str = "") -> Result:
        request.refuse_for_user(message)
        return self.pipeline.call(request)

    def lost(self, request: Request) -> Result:
        """A yes counts only for what was shown, so it is worth nothing without the token."""
        problem = "This call was not run: the host kept no record of what the user approved. Make the call again."
        request.refuse(Failure("not_approved", problem))
        return self.pipeline.call(request)
