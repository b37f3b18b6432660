"""The one way through: decode, guard, prepare, decide, run, render."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

from toolkind.actions.base import Plan
from toolkind.actions.context import Context
from toolkind.approval import Answer, Approver, Pending, Unanswered, token_of
from toolkind.backend.base import Conflict
from toolkind.concurrency import check_cancelled, settle
from toolkind.errors import Failure
from toolkind.policy.call import Call, HookResult, Verdict
from toolkind.policy.policy import Policy
from toolkind.project.project import Instruction
from toolkind.providers.turns import wait_turn
from toolkind.request import Request
from toolkind.text.encoding import displayable
from toolkind.tools.result import Result
from toolkind.tools.tool import AnyTool
from toolkind.tools.toolbox import Toolbox
from toolkind.workspace.paths import Place

_MAX_ATTEMPTS = 50
_NO_OPINION = HookResult()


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

    def call(self, tool: str | AnyTool, arguments: object) -> Result:
        request = self._request(tool)
        try:
            request.understand(arguments)
        except (Failure, OSError) as error:
            return request.failed(error)
        return self._run(request, None, False)

    def prepare(self, tool: str | AnyTool, arguments: object) -> Pending:
        request = self._request(tool)
        try:
            request.understand(arguments)
            with self._batch(request, runs=False):
                self._consult_hooks(request)
                return self._pending(request, self._prepare(request, self._guard(request)))
        except (Failure, OSError) as error:
            return self._refused(request, error)

    def _request(self, tool: str | AnyTool) -> Request:
        self._workspace.check_open()
        return Request(tool, self._toolbox, self._context)

    def _run(self, request: Request, token: str | None, approved: bool) -> Result:
        """Run the call. With a token, only if it still has the effects that gave the token."""
        self._workspace.check_open()
        try:
            with self._batch(request, runs=True):
                self._consult_hooks(request)
                prepared = self._commit(request, token, approved)
                if approved or prepared.verdict.decision == "allow":
                    return self._finish(request, prepared)
        except (Failure, OSError) as error:
            return request.failed(error)
        pending = self._pending(request, prepared)
        answered = pending.consult()
        return answered.run() if answered else _unanswered(request, pending)

    def _batch(self, request: Request, *, runs: bool) -> AbstractContextManager[object]:
        return self._workspace.backend.batch(partial(request.prefetch_hint, runs=runs))

    def _consult_hooks(self, request: Request) -> None:
        """Hooks run with no lock held. What they rewrite is judged again from the start, but not rewritten again."""
        if request.opinion is not None or not self._policy.hooks.watch_before():
            return
        notes: tuple[str, ...] = ()
        for may_rewrite in (True, False):
            with self._batch(request, runs=False):  # so that no search starts before the hooks have had their say
                prepared = self._prepare(request, self._guard(request))
            if prepared.verdict.decision == "deny":
                request.opinion = HookResult(prepared.verdict)
                return
            opinion = self._policy.hooks.before(prepared.call, may_rewrite)
            notes = tuple(dict.fromkeys(notes + opinion.notes))
            if opinion.rewrite is None:
                request.opinion = opinion._replace(notes=notes)
                return
            request.rewrite(opinion.rewrite)

    def _guard(self, request: Request) -> list[Place]:
        places = self._workspace.paths.locate(request.targets)
        self._policy.guard(places)
        return places

    def _prepare(self, request: Request, places: Sequence[Place]) -> _Prepared:
        tool, action = request.tool, request.action
        plan = action.prepare(self._context, places)
        call = Call(tool.name, tool.kind, tool.is_read_only, request.fields, action, places, plan.effects)
        return _Prepared(call, plan, self._policy.decide(call, request.opinion or _NO_OPINION))

    def _commit(self, request: Request, token: str | None, approved: bool) -> _Prepared:
        """Prepare and, if nobody need be asked, write, all under one lock."""
        for _ in range(_MAX_ATTEMPTS):
            places = self._guard(request)
            with self._workspace.lock(places):
                prepared = self._prepare(request, places)
                if prepared.verdict.decision == "deny":
                    raise _denial(prepared.verdict)
                if token is not None and token != token_of(prepared.call):
                    problem = "This call would no longer do what was shown for approval: something changed meanwhile."
                    raise Failure("stale", problem, "Look at the current state, then make the call again.")
                check_cancelled()
                try:
                    if approved or prepared.verdict.decision == "allow":
                        self._workspace.commit(prepared.plan.effects.changes)
                    return prepared
                except Conflict as conflict:
                    name = conflict.args[0]
        raise Failure("stale", f"{name}: another program keeps changing this file.", "Try again later.")

    def _finish(self, request: Request, prepared: _Prepared) -> Result:
        call, plan, _ = prepared
        outcome, started = None, time.monotonic()
        try:
            outcome = plan.run()
            result = request.rendered(outcome, "command_failed" if call.effects.commands else "failed")
        except (Failure, OSError) as error:
            result = request.failed(error)
        result.outcome, result.changes = outcome, list(call.effects.changes)

        remarks = self._policy.hooks.after(call, outcome, result.text, result.is_error, time.monotonic() - started)
        additions = [*plan.notes, *(request.opinion or _NO_OPINION).notes, *remarks]
        if call.effects.shown and not result.is_error:
            wait_turn()
            rules = [rule for place in call.effects.shown for rule in self._context.project.on_read(place)]
            additions += [self._wrap_rules(rules)] if rules else []
        if additions:
            result.text = displayable("\n\n".join(filter(None, [result.text, *additions])))
        return result

    def _pending(self, request: Request, prepared: _Prepared) -> Pending:
        call, _, verdict = prepared

        def run(token: str, approved: bool) -> Result:
            return (
                request.failed(_denial(verdict)) if verdict.decision == "deny" else self._run(request, token, approved)
            )

        return Pending(
            request.name, verdict, call, self._workspace.encoding, run, partial(self._consult, request, call)
        )

    def _refused(self, request: Request, error: Failure | OSError) -> Pending:
        result = request.failed(error)
        verdict = Verdict("deny", result.text.removeprefix("Error: "))
        return Pending(request.name, verdict, None, self._workspace.encoding, lambda *_: result)

    def _consult(self, request: Request, call: Call, pending: Pending) -> Pending | None:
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
            raise _denial(verdict)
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


def _denial(verdict: Verdict) -> Failure:
    return Failure("denied", f"This call is denied: {verdict.reason}")


def _unanswered(request: Request, pending: Pending) -> Unanswered:
    problem = f"This call needs approval, and there is nobody to ask: {pending.reason}"
    advice = "The host can allow it with an approve= callback, an allow rule or another mode."
    return Unanswered(**vars(request.failed(Failure("not_approved", problem, advice))), pending=pending)
