"""Guards, prepares and judges a call, and commits its changes."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context, CurrentCall
from toolkind.approval import token_of
from toolkind.backend.base import Conflict
from toolkind.concurrency import check_cancelled
from toolkind.errors import Failure
from toolkind.policy.call import Call, HookResult, Verdict
from toolkind.policy.policy import Policy
from toolkind.request import Request
from toolkind.workspace.call_changes import CallChanges
from toolkind.workspace.paths import Place

_MAX_ATTEMPTS = 50
_NO_HOOKS = HookResult()


class Prepared(NamedTuple):
    call: Call
    plan: Plan[Any]
    verdict: Verdict


class Preparer:
    def __init__(self, context: Context, policy: Policy, current_call: Callable[[Request], CurrentCall]) -> None:
        self._context = context
        self._workspace = context.workspace
        self._policy = policy
        self._current_call = current_call

    def preview(self, request: Request) -> Prepared:
        """Work out and judge what the call would do, with no lock held."""
        return self._prepare(request, *self._guard(request))

    def run_hooks(self, request: Request) -> None:
        """What the hooks rewrite is judged again from the start, but is not rewritten again."""
        if request.hook_result is not None or request.tool.runs_scripts or not self._policy.hooks.watch_before():
            return
        notes: tuple[str, ...] = ()
        for may_rewrite in (True, False):
            prepared = self.preview(request)
            if prepared.verdict.decision == "deny":
                request.hook_result = HookResult(prepared.verdict)
                return
            result = self._policy.hooks.before(prepared.call, may_rewrite)
            notes = tuple(dict.fromkeys(notes + result.notes))
            if result.rewrite is None:
                request.hook_result = result._replace(notes=notes)
                return
            request.rewrite(result.rewrite)

    def commit(self, request: Request) -> tuple[Prepared, CallChanges | None]:
        """Prepare the call and, unless it must ask, write its changes. Give them if it got that far."""
        for _ in range(_MAX_ATTEMPTS):
            places, unquotable = self._guard(request)
            with self._workspace.lock(places):
                prepared = self._prepare(request, places, unquotable)
                if not self._may_run(request, prepared):
                    return prepared, None
                check_cancelled()
                request.has_begun = True
                effects = prepared.plan.effects
                label = effects.commands[0].line if effects.commands else request.name
                changes = CallChanges(self._workspace, label, effects.changes)
                try:
                    changes.commit()
                    return prepared, changes
                except Conflict as conflict:
                    name = conflict.args[0]
        raise Failure("stale", f"{name}: another program keeps changing this file.", "Try again later.")

    def _guard(self, request: Request) -> tuple[list[Place], list[str]]:
        """Return the call's places, and the files among them that a failure must not quote."""
        places = self._workspace.paths.locate(request.targets)
        return places, self._policy.guard(places)

    def _prepare(self, request: Request, places: Sequence[Place], unquotable: Sequence[str]) -> Prepared:
        tool, action = request.tool, request.action
        visibility = partial(self._policy.visibility, unquotable)
        secrets = self._context.secrets
        secrets.refresh()
        secrets.take_in(path for place in places for path in (place.path, place.real))
        plan = action.prepare(self._context._replace(call=self._current_call(request), visibility=visibility), places)
        if plan.effects.commands:
            secrets.take_in([*named_paths(plan.effects), *(place.real for place in plan.effects.shown)])
        request.check_masks(plan.effects)
        kind, fields = tool.judged_kind, request.fields
        call = Call(tool.name, kind, tool.is_read_only, fields, action, places, plan.effects, request.call_id)
        request.prepared = call
        return Prepared(call, plan, self._policy.decide(call, request.hook_result or _NO_HOOKS))

    def _may_run(self, request: Request, prepared: Prepared) -> bool:
        """Say whether the call is allowed or approved. A denial is raised."""
        if prepared.verdict.decision == "deny":
            raise denial(prepared.verdict)
        if request.shown_token is None and request.approved_token is None:
            return prepared.verdict.decision == "allow"
        token = token_of(prepared.call)
        if request.shown_token not in (None, token):
            problem = "This call would no longer do what was shown for approval: something changed meanwhile."
            raise Failure("stale", problem, "Look at the current state, then make the call again.")
        return request.approved_token == token or prepared.verdict.decision == "allow"


def named_paths(effects: Effects) -> list[str]:
    """List the paths that a call's commands are seen to touch."""
    return [posixpath.join(command.cwd, use.path) for command in effects.commands for use in command.analysis.uses]


def denial(verdict: Verdict) -> Failure:
    return Failure("denied", f"This call is denied: {verdict.reason}")
