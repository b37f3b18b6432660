"""The one way through: decode, guard, prepare, decide, run, render."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from toolkind.actions.base import Action, Plan
from toolkind.actions.context import Context
from toolkind.approval import Answer, Approver, Pending, Unanswered, token_of
from toolkind.backend.base import Conflict
from toolkind.concurrency import check_cancelled, settle
from toolkind.errors import ErrorCode, Failure
from toolkind.kinds import ToolKind
from toolkind.policy.call import Call, Opinion, Rewrite, Verdict
from toolkind.policy.policy import Policy
from toolkind.project.project import Instruction
from toolkind.providers.turns import wait_turn
from toolkind.text.encoding import displayable
from toolkind.tools.envelope import envelope
from toolkind.tools.result import Result
from toolkind.tools.spellings import meaning
from toolkind.tools.tool import AnyTool, Reply, Tool
from toolkind.tools.toolbox import Toolbox
from toolkind.workspace.paths import Place, Target

_MAX_ATTEMPTS = 50


@dataclass
class _Request:
    """A call, as far as it has been understood."""

    name: str
    tool: AnyTool | None = None
    arguments: Any = None
    fields: dict[str, Any] = field(default_factory=dict)
    repairs: list[str] = field(default_factory=list)
    action: Action[Any] | None = None
    targets: Sequence[Target] = ()
    opinion: Opinion = field(default_factory=Opinion)


class _Prepared(NamedTuple):
    call: Call
    plan: Plan[Any]
    verdict: Verdict


class Pipeline:
    def __init__(
        self,
        toolbox: Toolbox,
        context: Context,
        policy: Policy,
        approve: Approver | None,
        wrap_rules: Callable[[Sequence[Instruction]], str],
    ) -> None:
        self._toolbox = toolbox
        self._context = context
        self._workspace = context.workspace
        self._policy = policy
        self._approve = approve
        self._wrap_rules = wrap_rules

    def call(self, name: str | AnyTool, arguments: object) -> Result:
        request = _Request(_name_of(name))
        try:
            self._understand(request, name, arguments)
        except (Failure, OSError) as error:
            return self._failed(request, error)
        return self._run(request, None, False)

    def prepare(self, name: str | AnyTool, arguments: object) -> Pending:
        request = _Request(_name_of(name))
        try:
            self._understand(request, name, arguments)
            return self._pending(request, self._preview(request))
        except (Failure, OSError) as error:
            return self._refused(request, error)

    def _understand(self, request: _Request, name: str | AnyTool, arguments: object) -> None:
        self._workspace.check_open()
        tool = name if isinstance(name, Tool) else self._toolbox.find(name, arguments)
        self._decode(request, tool, arguments)
        if request.name not in (tool.name, tool.shown_name):
            request.repairs.append(f"read the tool name {request.name} as {tool.shown_name}")
        elif tool is not name and tool not in self._toolbox.all:
            request.repairs.append(f"ran {tool.name}, a tool of another namespace")
        if self._policy.hooks.watch_before():
            self._consult_hooks(request)

    def _decode(self, request: _Request, tool: AnyTool, arguments: object) -> None:
        request.tool = tool
        request.arguments, request.fields, repairs = tool.decode(arguments)
        request.repairs += repairs
        request.action = tool.action(request.arguments)
        request.targets = request.action.targets()

    def _consult_hooks(self, request: _Request) -> None:
        """Hooks run with no lock held. What they rewrite is judged again from the start, but not rewritten again."""
        for may_rewrite in (True, False):
            prepared = self._preview(request)
            if prepared.verdict.decision == "deny":
                return
            request.opinion = self._policy.hooks.before(prepared.call, may_rewrite)
            if request.opinion.rewrite is None:
                return
            self._rewrite(request, request.opinion.rewrite)
            request.opinion = Opinion()

    def _rewrite(self, request: _Request, rewrite: Rewrite) -> None:
        """Put a hook's input in the place of the model's. What the hook was not shown stays as it was."""
        assert request.tool is not None
        own = {meaning(key): key for key in request.fields}
        changed = {own.get(meaning(key)): rewrite.fields.get(key) for key in rewrite.changed}
        if request.tool.name == rewrite.tool:
            self._decode(request, request.tool, rewrite.fields)
        elif None not in changed:
            self._decode(request, request.tool, request.fields | changed)
        else:  # a patch, say, was shown to the hook as an Edit
            self._decode(request, self._toolbox.find(rewrite.tool, rewrite.fields), rewrite.fields)

    def _guard(self, request: _Request) -> list[Place]:
        self._workspace.check_open()
        places = self._workspace.paths.locate(request.targets)
        self._policy.guard(places)
        return places

    def _prepare(self, request: _Request, places: Sequence[Place]) -> _Prepared:
        tool, action = request.tool, request.action
        assert tool is not None and action is not None
        plan = action.prepare(self._context, places)
        call = Call(tool.name, tool.kind, tool.is_read_only, request.fields, action, places, plan.effects)
        return _Prepared(call, plan, self._policy.decide(call, request.opinion))

    def _preview(self, request: _Request) -> _Prepared:
        with self._workspace.backend.visit():
            return self._prepare(request, self._guard(request))

    def _pending(self, request: _Request, prepared: _Prepared) -> Pending:
        run, consult = partial(self._run, request), partial(self._consult, request, prepared.call)
        return Pending(request.name, prepared.verdict, prepared.call, self._workspace.encoding, run, consult)

    def _refused(self, request: _Request, error: Failure | OSError) -> Pending:
        result = self._failed(request, error)
        verdict = Verdict("deny", result.text.removeprefix("Error: "))
        return Pending(request.name, verdict, None, self._workspace.encoding, lambda *_: result)

    def _run(self, request: _Request, token: str | None, approved: bool) -> Result:
        """Run the call. With a token, only if it still has the effects that gave the token."""
        try:
            with self._workspace.backend.visit():
                prepared = self._commit(request, token, approved)
                if approved or prepared.verdict.decision == "allow":
                    return self._finish(request, prepared)
        except (Failure, OSError) as error:
            return self._failed(request, error)
        pending = self._pending(request, prepared)
        answered = pending.consult()
        return answered.run() if answered else self._unanswered(request, pending)

    def _commit(self, request: _Request, token: str | None, approved: bool) -> _Prepared:
        """Prepare and, if nobody need be asked, write, all under one lock."""
        for _ in range(_MAX_ATTEMPTS):
            places = self._guard(request)
            with self._workspace.lock(places):
                prepared = self._prepare(request, places)
                decision, reason = prepared.verdict
                if decision == "deny":
                    raise Failure("denied", f"This call is denied: {reason}")
                if token is not None and token != token_of(prepared.call):
                    problem = "This call would no longer do what was shown for approval: something changed meanwhile."
                    raise Failure("stale", problem, "Look at the current state, then make the call again.")
                check_cancelled()
                try:
                    if approved or decision == "allow":
                        self._workspace.commit(prepared.plan.effects.changes)
                    return prepared
                except Conflict as conflict:
                    name = conflict.args[0]
        raise Failure("stale", f"{name}: another program keeps changing this file.", "Try again later.")

    def _consult(self, request: _Request, call: Call, pending: Pending) -> Pending | None:
        try:
            if not self._ask(call, pending):
                return None
        except Failure as refusal:
            return self._refused(request, refusal)
        verdict = Verdict("allow", "It was approved.")
        return Pending(request.name, verdict, call, self._workspace.encoding, lambda *_: pending.run(pending.token))

    def _ask(self, call: Call, pending: Pending) -> bool:
        """Get a yes, with no lock held. A no is raised, and False means that there is nobody to ask."""
        wait_turn()
        verdict = self._policy.hooks.answer(call)
        if verdict is not None and verdict.decision == "deny":
            raise Failure("denied", f"This call is denied: {verdict.reason}")
        if verdict is not None and verdict.decision == "allow":
            return True
        if self._approve is None:
            return False
        given = settle(self._approve(pending))
        answer = given if isinstance(given, Answer) else Answer(given is True)
        if not answer.allow:
            raise Failure("not_approved", f"The user refused this call. {answer.message}".strip())
        if answer.remember:
            self._policy.grant(call)
        return True

    def _unanswered(self, request: _Request, pending: Pending) -> Unanswered:
        problem = f"This call needs approval, and there is nobody to ask: {pending.reason}"
        advice = "The host can allow it with an approve= callback, an allow rule or another mode."
        return Unanswered(**vars(self._failed(request, Failure("not_approved", problem, advice))), pending=pending)

    def _finish(self, request: _Request, prepared: _Prepared) -> Result:
        assert request.tool is not None
        call, plan, _ = prepared
        outcome = None
        try:
            outcome = plan.run()
            rendered = request.tool.render(request.arguments, outcome, self._toolbox.names(request.tool))
            reply = Reply(rendered) if isinstance(rendered, str) else rendered
            result = self._result(request, reply.text, _code_of(reply, call))
            result.media = reply.media
        except (Failure, OSError) as error:
            result = self._failed(request, error)
        result.outcome, result.changes = outcome, list(call.effects.changes)

        remarks = self._policy.hooks.after(call, outcome, result.text, result.is_error)
        additions = [*plan.notes, *request.opinion.notes, *remarks]
        if call.effects.shown and not result.is_error:
            wait_turn()
            rules = [rule for place in call.effects.shown for rule in self._context.project.on_read(place)]
            additions += [self._wrap_rules(rules)] if rules else []
        if additions:
            result.text = displayable("\n\n".join(filter(None, [result.text, *additions])))
        return result

    def _failed(self, request: _Request, error: Failure | OSError) -> Result:
        if isinstance(error, OSError):
            error = Failure("io", f"{error.filename or 'The call failed'}: {error.strerror or error}.")
        writes = request.tool is not None and request.tool.kind in (ToolKind.EDIT, ToolKind.WRITE)
        writes = writes or any(target.access == "write" for target in request.targets)
        text = self._toolbox.names(request.tool).explain(error, nothing_written=writes)
        return self._result(request, text, error.code)

    def _result(self, request: _Request, text: str, code: ErrorCode | None) -> Result:
        about = partial(envelope, self._toolbox.namespace, request.name, request.tool, request.fields, request.targets)
        encoding = self._workspace.encoding
        return Result(displayable(text), code, repairs=request.repairs, _encoding=encoding, _envelope=about)


def _name_of(tool: str | AnyTool) -> str:
    return tool.shown_name if isinstance(tool, Tool) else displayable(str(tool)[:200])


def _code_of(reply: Reply, call: Call) -> ErrorCode | None:
    if not reply.is_error:
        return None
    return "command_failed" if call.effects.commands else "failed"
