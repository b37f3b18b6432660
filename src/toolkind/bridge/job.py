"""What the bridge's tools share: the action that they run as, their common parameters, and their reports."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, NamedTuple

from pydantic import Field, StringConstraints

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.bridge.envelope import BridgeError, Fields, without_nones
from toolkind.bridge.permissions import Permission, PermissionProfile
from toolkind.bridge.program import GrokProgram, GrokTurn
from toolkind.bridge.transcript import Transcript
from toolkind.errors import Failure
from toolkind.tools.schema import Count, Hidden, Parameters
from toolkind.workspace.paths import Place, Target

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Word = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00]*$")]
"""Text that is fit for a command line."""


class GrokRequest(Parameters):
    def targets(self) -> Sequence[Target]:
        """Name the folders that the work needs."""
        return ()


class TurnRequest(GrokRequest):
    cwd: str | None = Field(
        None, description="The folder for Grok to work in, inside the workspace. Default: its root."
    )
    model: Word | None = Field(None, description="A Grok model id. Default: the user's choice.")
    timeout_ms: Count | None = Field(None, gt=0, lt=2**53, description="Time limit in milliseconds.")
    use_leader: Hidden[bool | None] = None

    def targets(self) -> Sequence[Target]:
        return [Target(self.cwd or ".", "enter")]

    def turn(self, prompt: str, permission: Permission, cwd: str, max_turns: int, default_ms: int) -> GrokTurn:
        deadline = time.monotonic() + (self.timeout_ms or default_ms) / 1000
        return GrokTurn(prompt, permission, cwd, self.model, max_turns, deadline)

    def report(self, turn: GrokTurn, transcript: Transcript, meta: Fields) -> Fields:
        """Build the fields of an answer. A failure too has the text so far, and the session's id."""
        failure = transcript.failure()
        leader = {"requested": bool(self.use_leader), "used": False, "mode": "off", "socket": None, "ensured": False}
        leader |= {"fallback": False, "fallback_reason": None}
        facts = without_nones({"cwd": turn.cwd, "model": turn.model, "exit_code": transcript.status})
        return {
            "error": failure and failure.fields,
            "text": transcript.text,
            "session_id": transcript.session_id,
            **turn.permission.fields(),
            "meta": {**facts, "leader": leader, **meta},
        }


class Specialty(NamedTuple):
    """One narrow thing that grok does, with the defaults of the variables that start with `prefix`."""

    prefix: str
    profile: PermissionProfile
    max_turns: int
    timeout_ms: int

    def run(self, request: TurnRequest, program: GrokProgram, cwd: str, prompt: str) -> tuple[Transcript, Fields]:
        tools = program.settings.names(f"{self.prefix}_TOOLS", self.profile.tools)
        max_turns = program.settings.count(f"{self.prefix}_MAX_TURNS", self.max_turns)
        timeout_ms = program.settings.count(f"{self.prefix}_TIMEOUT_MS", self.timeout_ms)
        turn = request.turn(prompt, Permission(self.profile._replace(tools=tools)), cwd, max_turns, timeout_ms)
        transcript = program.converse(turn)
        return transcript, request.report(turn, transcript, {"max_turns": max_turns, "tools_allowlist": tools})


class Job(NamedTuple):
    """An action that has grok do something. Its outcome is the envelope's fields."""

    work: Callable[..., Fields]
    """The function that does it. It is given the request, the program, and then the resolved path of each target."""
    request: GrokRequest
    environment: Mapping[str, str]

    def targets(self) -> Sequence[Target]:
        return self.request.targets()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Fields]:
        for place in places:
            found = context.workspace.backend.stat(place.real)
            may_be_made = found is None and place.access != "enter"
            if not may_be_made and not (found and found.type == "folder"):
                raise Failure("not_found", f"{place.given} is not a folder.")
        return Plan(Effects(opaque=True), partial(self._run, context, places))

    def _run(self, context: Context, places: Sequence[Place]) -> Fields:
        began = time.monotonic()
        try:
            with GrokProgram(context, self.environment) as program:
                fields = self.work(self.request, program, *(place.real for place in places))
        except BridgeError as error:
            return {"error": error.fields}
        return fields | {"meta": {"duration_ms": round((time.monotonic() - began) * 1000), **fields["meta"]}}
