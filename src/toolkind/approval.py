"""A call that has been worked out but not run, and the answers that a person can give."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from toolkind.actions.base import Effects
from toolkind.backend.files import Change
from toolkind.concurrency import in_thread
from toolkind.kinds import ToolKind
from toolkind.policy.call import Call, Decision, Verdict
from toolkind.tools.result import Result
from toolkind.workspace.preview import diff_of


class Answer(NamedTuple):
    """A richer answer than True or False."""

    allow: bool
    message: str = ""
    """Passed on to the model with a refusal."""
    remember: bool = False
    """Allow calls like this one for the rest of the session."""


Approver = Callable[["Pending"], bool | Answer | Awaitable[bool | Answer]]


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
    """Nothing has been written yet. A call that could only fail is a `deny`, and running it gives its error."""

    def __init__(
        self,
        tool: str,
        verdict: Verdict,
        call: Call | None,
        encoding: str,
        run: Callable[[str, bool], Result],
        consult: Callable[[Pending], Pending | None] = lambda _: None,
    ) -> None:
        self.tool = tool
        self.decision: Decision = verdict.decision
        self.reason = verdict.reason
        self.kind = call.kind if call else ToolKind.OTHER
        self.arguments = dict(call.fields) if call else {}
        self.effects = call.effects if call else Effects()
        self._call = call
        self._encoding = encoding
        self._run = run
        self._consult = consult

    def __repr__(self) -> str:
        return f"<Pending {self.tool}: {self.decision} ({self.reason})>"

    @property
    def changes(self) -> list[Change]:
        return list(self.effects.changes)

    @property
    def command(self) -> str | None:
        return "\n".join(command.line for command in self.effects.commands) or None

    @cached_property
    def diff(self) -> str:
        return diff_of(self.effects.changes, self._encoding)

    @property
    def preview(self) -> str:
        """What to show a person: the diff, command, address or plan, or else the arguments."""
        shown = (self.diff, self.command, self.effects.url, self.effects.detail)
        return "\n".join(filter(None, shown)) or "\n".join(f"{key}: {value}" for key, value in self.arguments.items())

    @cached_property
    def token(self) -> str:
        return token_of(self._call) if self._call else ""

    def consult(self) -> Pending | None:
        """Put an `ask` to the PermissionRequest hooks and to `approve`. Gives the call as they decided, if they did."""
        return self._consult(self) if self.decision == "ask" else None

    def run(self, approved: str | None = None) -> Result:
        """Run the effects that were shown, and no others. `approved` is the token of what a person agreed to."""
        return self._run(self.token if approved is None else approved, approved is not None)

    async def arun(self, approved: str | None = None) -> Result:
        return await in_thread(lambda: self.run(approved))


@dataclass
class Unanswered(Result):
    """The refusal of a call that asks when there is nobody to ask. A host that can ask later starts from `pending`."""

    pending: Pending = field(kw_only=True)
