"""One call as a model sent it: what it means, how far it has come, and the wording of what comes of it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from toolkind.actions.base import Action
from toolkind.backend.base import PrefetchHint, SavedMeanwhile
from toolkind.budget import Budget
from toolkind.concurrency import Cancelled
from toolkind.errors import ErrorCode, Failure
from toolkind.kinds import ToolKind, meaning
from toolkind.policy.call import Call, HookResult, Rewrite
from toolkind.records import ScriptCall
from toolkind.services import Answer
from toolkind.text.encoding import displayable
from toolkind.text.masking import has_mask, unmasked
from toolkind.tools.result import Result, envelope
from toolkind.tools.tool import AnyTool, Reply, Tool
from toolkind.tools.toolbox import Toolbox
from toolkind.workspace.paths import Place, Target

BROKEN_OFF = "The host broke off during this call, which may have had effects."
NOT_RUN = "The host broke off before this call was done. Make it again if it is needed."

_MAX_CRASH_CHARS = 300


class Continuation(NamedTuple):
    """The call at which a script was ended to wait for a person. It then takes the place of the script's own call."""

    tool: str
    arguments: object
    preface: str
    """The script's last answer, which the model gets before that call's result."""


class Request:
    """A call and all that the pipeline knows of it. `tool` and `action` exist unless decoding was refused."""

    tool: AnyTool
    action: Action[Any]
    prepared: Call
    """What the call would do, as it was last worked out."""

    # The interface that the call came by may set these before it runs.
    listeners: Sequence[Callable[[Any], object]] = ()
    parent: Request | None = None
    """The call whose script made this one."""
    can_pause = False
    """Whether the interface can wait for a person's answer without making the model's call again."""
    ask_client: Callable[[Any], Answer | None] | None = None
    """Puts a `Pending` to the interface's own user, if the session has no approver."""
    budget: Budget | None = None
    wait_for_earlier: Callable[[], None] = staticmethod(lambda: None)
    """Waits until the reply's earlier calls have ended. It comes before each step whose order shows."""
    claim: Callable[[Request], None] = staticmethod(lambda _: None)
    """Comes just before the call's first effect, and raises a `Failure` if another copy of the call has run."""
    raises_crashes = True
    """Whether a crash in a host's handler is raised to the caller, and not only worded for the model."""

    # These say what has been decided.
    hook_result: HookResult | None = None
    """What the PreToolUse hooks decided, or None until they have run."""
    refusal: Result | None = None
    """The result of a call that must not run."""
    shown_token: str | None = None
    """The call fails as stale unless its effects still have this token."""
    approved_token: str | None = None
    """Effects with this token run without a question."""

    # These follow the call while it runs.
    has_begun = False
    """Whether it may have had effects."""
    shown_files: Sequence[Place] = ()
    crash: Exception | None = None
    result_so_far: Result | None = None
    """The tool's own result, which stands if the steps after it are interrupted."""
    result: Result | None = None
    notes_for_model = ""
    """The notes of a script's call. They are kept out of the result, which goes to the script."""
    continuation: Continuation | None = None
    started_at: float | None = None

    def __init__(self, toolbox: Toolbox, tool: str | AnyTool, arguments: object, call_id: str | None) -> None:
        self.toolbox = toolbox
        self.context = toolbox.context
        self.policy = toolbox.policy
        self.workspace = toolbox.context.workspace
        self.name = tool.shown_name if isinstance(tool, Tool) else displayable(str(tool)[:200])
        self.call_id = call_id or f"call_{os.urandom(12).hex()}"
        self.fields: dict[str, Any] = {}
        self.targets: Sequence[Target] = ()
        self.masks: dict[str, str] | None = None
        """The known masks in the arguments with their values, or None if nothing there looks like a mask."""
        self.inner_calls: list[ScriptCall] = []
        """The calls that its script has made so far."""
        self.notes: list[str] = []
        """What follows the tool's own text: remarks and rule files."""
        self.found = tool if isinstance(tool, Tool) else None
        """The tool, even if its arguments are bad."""
        self._repairs: list[str] = []
        self._understand(arguments)
        self.sent_fields = self.fields
        """The arguments as the model sent them, even after a hook has rewritten them."""

    @property
    def kind(self) -> ToolKind:
        return self.found.kind if self.found else ToolKind.OTHER

    @property
    def writes(self) -> bool:
        return "write" in [target.access for target in self.targets]

    def finish(self, result: Result) -> float:
        """Note the result, and give the seconds since the start. A host may run the same `Pending` again."""
        assert self.started_at is not None
        seconds = time.monotonic() - self.started_at
        self.result, self.started_at = result, None
        self.notes, self.result_so_far, self.has_begun = [], None, False
        return seconds

    def refuse(self, error: Failure | OSError) -> None:
        self.refusal = self.failed(error)

    def refuse_for_user(self, message: str) -> None:
        self.refuse(Failure("not_approved", f"The user refused this call. {message}".strip()))

    def refuse_with(self, code: ErrorCode, text: str) -> None:
        """Refuse the call in words that are ready for the model."""
        self.refusal = self._result(Reply(text), code)

    def rewrite(self, rewrite: Rewrite) -> None:
        """Put a hook's input in the place of the model's. What the hook was not shown stays as it was."""
        own = {meaning(key): key for key in self.fields}
        changed = {own.get(meaning(key)): rewrite.fields.get(key) for key in rewrite.changed}
        if self.tool.name == rewrite.tool:
            self._decode(self.tool, rewrite.fields)
        elif None not in changed:
            self._decode(self.tool, self.fields | changed)
        else:  # The hook was shown another tool, such as an Edit for a patch.
            self._decode(self.toolbox.find(rewrite.tool, rewrite.fields), rewrite.fields)

    def continue_as(self, continuation: Continuation) -> None:
        self.continuation, self.name = continuation, continuation.tool
        self.found = self.hook_result = self.result_so_far = None
        self.has_begun = False
        self._understand(continuation.arguments)

    def prefetch_hint(self) -> PrefetchHint:
        """Say what is coming, so that a remote backend can fetch it all at once."""
        paths, given = self.workspace.paths, [target.path for target in self.targets]
        hint = PrefetchHint("other", [*map(paths.tidied, given), *given], paths.roots)
        if self.writes:
            return hint._replace(purpose="write")
        return hint._replace(purpose="read") if self.tool.kind is ToolKind.READ else hint

    def rendered(self, outcome: object, error_code: ErrorCode) -> Result:
        """Give the outcome in the tool's words. `error_code` applies if the tool takes it for a failure."""
        reply = self.tool.render(self._arguments, outcome, self.toolbox.names(self.tool))
        if isinstance(reply, str):
            return self._result(Reply(reply), None)
        return self._result(reply, error_code if reply.is_error else None)

    def failed(self, error: Failure | OSError) -> Result:
        if isinstance(error, OSError):
            error = Failure("io", f"{error.filename or 'The call failed'}: {error.strerror or error}.")
        advice = self.toolbox.names(self.found).fill(error.advice)
        if (self.writes or self.kind in (ToolKind.EDIT, ToolKind.WRITE)) and not isinstance(error, SavedMeanwhile):
            advice = f"Nothing was written. {advice}".strip()
        return self.error(error.code, "\n".join(filter(None, (error.problem, error.excerpt, advice))))

    def unanswered(self, reason: str, remedies: str) -> Result:
        problem = f"This call needs approval, and there is nobody to ask: {reason}"
        advice = f"The host can allow it with {remedies}."
        return self.failed(Failure("not_approved", problem, advice))

    def crashed(self, error: Exception) -> Result:
        """Word a crash in the host's handler. It is logged here if the caller will not get it."""
        import logging

        self.crash = error
        if not self.raises_crashes:
            logging.getLogger("toolkind").error("A tool's handler crashed.", exc_info=error)
        shown = repr(error)[:_MAX_CRASH_CHARS]
        return self.error("failed", f"The tool crashed, perhaps with part of its work done: {shown}")

    def interrupted(self, error: BaseException) -> Result:
        """Word the end of a call that had no result yet when the host stopped it, or failed."""
        if not isinstance(error, Cancelled):
            return self.error("failed", BROKEN_OFF if self.has_begun else NOT_RUN)
        if not self.has_begun:
            return self.error("cancelled", "This call was stopped before it ran. Make it again if it is needed.")
        output = f" Its output so far:\n{error.output}" if error.output else ""
        return self.error("cancelled", f"This call was stopped while it ran, and may have had effects.{output}")

    def error(self, code: ErrorCode, reason: str) -> Result:
        """The text reads as a failure by itself, since some APIs have no flag for that."""
        result = self._result(Reply(f"Error: {reason}"), code)
        result.reason = displayable(reason)
        return result

    def _understand(self, arguments: object) -> None:
        """Find the tool and decode the arguments, or else refuse the call."""
        try:
            tool = self.found or self.toolbox.find(self.name, arguments)
            if self.name not in (tool.name, tool.shown_name):
                self._repairs.append(f"read the tool name {self.name} as {tool.shown_name}")
            elif self.found is None and tool not in self.toolbox.all:
                self._repairs.append(f"ran {tool.name}, a tool of another namespace")
            self._decode(tool, arguments)
        except (Failure, OSError) as error:
            self.refuse(error)

    def _decode(self, tool: AnyTool, arguments: object) -> None:
        self.tool = self.found = tool
        self._arguments, self.fields, repairs = tool.decode(arguments)
        self._repairs += repairs
        self.action = tool.action(self._arguments)
        self.masks = self.context.secrets.masks_in(str(self.fields)) if has_mask(self.fields) else None
        if self.masks and any(target.access != "enter" for target in self.action.targets()):
            # Only the action gets the true values. Hooks, events and the reply go by what the model sent.
            self.action = tool.action(tool.decode(unmasked(self.fields, self.masks)).arguments)
        self.targets = self.action.targets()
        if tool.from_shell and self.targets:
            self.targets = self.workspace.paths.starting_at(self.context.commands.directory(), self.targets)

    def _result(self, reply: Reply, code: ErrorCode | None) -> Result:
        about = partial(envelope, self.toolbox.namespace, self.name, self.found, self.fields, self.targets)
        return Result(
            displayable(reply.text),
            code,
            reply.media,
            repairs=self._repairs,
            _encoding=self.workspace.encoding,
            _envelope=about,
            _mask=self.context.secrets.mask_known,
        )
