"""A call that has been worked out but not run, and the answers that a person can give."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import cached_property
from hashlib import sha256
from typing import Any

from toolkind.actions.base import Effects
from toolkind.backend.files import Change
from toolkind.concurrency import in_thread
from toolkind.kinds import ToolKind
from toolkind.policy.call import Call, Decision, Verdict
from toolkind.request import Request
from toolkind.services import Answer
from toolkind.tools.result import Result
from toolkind.workspace.preview import diff_of

Approver = Callable[["Pending"], bool | Answer | Awaitable[bool | Answer]]
"""An approver answers a call that asks. It may be async."""


def token_of(call: Call) -> str:
    """A digest of what a call would do, equal in any process that finds the files as they are now."""
    effects = call.effects
    commands = [(command.line, command.cwd, command.confined) for command in effects.commands]
    places = [(place.real, place.access) for place in call.places]
    fields = () if effects.changes else (call.tool, sorted(call.fields.items()))
    digest = sha256(ascii((commands, places, fields, effects.url, effects.detail)).encode())
    for change in effects.changes:
        for file in (change.old, change.new):
            digest.update(ascii((change.path, file and (len(file.data), file.mode, file.is_link))).encode())
            digest.update(file.data if file else b"")
    return digest.hexdigest()


class Pending:
    """A call that has written nothing yet. One that could only fail is a `deny`, and gives its error if run."""

    def __init__(
        self, request: Request, verdict: Verdict, call: Call | None, run: Callable[[Request], Result] | None
    ) -> None:
        self._request = request
        self._call = call
        self.tool: str = request.name
        """The name that the model used."""
        self.decision: Decision = verdict.decision
        """`allow`, `ask` or `deny`."""
        self.reason: str = verdict.reason
        """Why it was decided so."""
        self.remedies: str = verdict.remedies
        """The ways in which a host can let it through, if it asks."""
        self.kind: ToolKind = call.kind if call else ToolKind.OTHER
        """The tool's kind."""
        self.arguments: dict[str, Any] = dict(call.fields) if call else {}
        """The arguments, after repair and after any hook's changes."""
        self.effects: Effects = call.effects if call else Effects()
        """All that the call would do."""
        self._run = run

    def __repr__(self) -> str:
        return f"<Pending {self.tool}: {self.decision} ({self.reason})>"

    @property
    def call_id(self) -> str:
        """The provider's id of the call, or a new one if it gave none."""
        return self._request.call_id

    @property
    def changes(self) -> list[Change]:
        """Each file that would change, with its bytes before and after."""
        return list(self.effects.changes)

    @property
    def command(self) -> str | None:
        """The command that would run, if any. Several stand on a line each."""
        return "\n".join(command.line for command in self.effects.commands) or None

    @cached_property
    def diff(self) -> str:
        """The changes as a unified diff."""
        return diff_of(self.effects.changes, self._request.workspace.encoding)

    @property
    def preview(self) -> str:
        """What to show a person: the diff, command, address or plan, or else the arguments."""
        shown = (self.diff, self.command, *self.effects.urls, self.effects.detail)
        return "\n".join(filter(None, shown)) or "\n".join(f"{key}: {value}" for key, value in self.arguments.items())

    @cached_property
    def token(self) -> str:
        """A digest of the effects, by which a yes is tied to what was shown."""
        return token_of(self._call) if self._call else ""

    def run(self, approved: str | None = None) -> Result:
        """Run the effects that were shown, and no others. `approved` is the token of what a person agreed to."""
        if self._run is None:
            raise RuntimeError("This question belongs to a call that is being run already. Answer it instead.")
        self._request.shown_token = self.token if approved is None else approved
        self._request.approved_token = approved
        return self._run(self._request)

    async def arun(self, approved: str | None = None) -> Result:
        """Do what `run` does with `approved`, in a worker thread."""
        return await in_thread(lambda: self.run(approved))

    def _note_answer(self, answer: Answer) -> None:
        """Note the answer to what was shown. It takes effect when the request is run."""
        request = self._request
        if not answer.allow:
            request.refuse_for_user(answer.message)
            return
        request.approved_token = request.shown_token
        if answer.remember and self._call and self.token == request.shown_token:
            request.policy.grant(self._call)
