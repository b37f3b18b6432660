"""Guards, prepares and judges a call, and commits its changes."""

import posixpath
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import CurrentCall
from toolkind.approval import token_of
from toolkind.backend.base import Conflict
from toolkind.concurrency import check_cancelled
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.policy.call import Call, HookResult, Verdict
from toolkind.request import Request
from toolkind.workspace.call_changes import CallChanges
from toolkind.workspace.paths import Place

_MAX_ATTEMPTS = 50
_NO_HOOKS = HookResult()


class Prepared(NamedTuple):
    call: Call
    plan: Plan[Any]
    verdict: Verdict


def preview(request: Request, current: CurrentCall) -> Prepared:
    """Work out and judge what the call would do, with no lock held."""
    return _prepare(request, current, *_guard(request))


def run_hooks(request: Request, current: CurrentCall) -> None:
    """Run the PreToolUse hooks once. What they rewrite is judged again from the start, but is not rewritten again."""
    hooks = request.policy.hooks
    if request.hook_result is not None or request.tool.runs_scripts or not (hooks and hooks.watch_before()):
        return
    notes: tuple[str, ...] = ()
    for may_rewrite in (True, False):
        call, _, verdict = preview(request, current)
        result = HookResult(verdict) if verdict.decision == "deny" else hooks.before(call, may_rewrite)
        notes = tuple(dict.fromkeys(notes + result.notes))
        if result.rewrite is None:
            request.hook_result = result._replace(notes=notes)
            return
        request.rewrite(result.rewrite)


def commit(request: Request, current: CurrentCall) -> tuple[Prepared, CallChanges | None]:
    """Prepare the call and, unless it must ask, write its changes. Give them if it got that far."""
    for _ in range(_MAX_ATTEMPTS):
        places, unquotable = _guard(request)
        with request.workspace.lock(places):
            prepared = _prepare(request, current, places, unquotable)
            if not _may_run(request, prepared):
                return prepared, None
            check_cancelled()
            if not request.has_begun:
                request.has_begun = True  # This comes first, so that a turn which is saved meanwhile says so.
                request.claim(request)
            effects = prepared.plan.effects
            label = effects.commands[0].line if effects.commands else request.name
            changes = CallChanges(request.workspace, label, effects.changes)
            try:
                changes.commit()
                return prepared, changes
            except Conflict as conflict:
                name = conflict.args[0]
    raise Failure("stale", f"{name}: another program keeps changing this file.", "Try again later.")


def _guard(request: Request) -> tuple[list[Place], list[str]]:
    """Return the call's places, and the files among them that a failure must not quote."""
    places = request.workspace.paths.locate(request.targets)
    return places, request.policy.guard(places)


def _prepare(request: Request, current: CurrentCall, places: Sequence[Place], unquotable: Sequence[str]) -> Prepared:
    tool, action, secrets = request.tool, request.action, request.context.secrets
    secrets.refresh()
    secrets.take_in(path for place in places for path in (place.path, place.real))
    visibility = partial(request.policy.visibility, unquotable)
    plan = action.prepare(request.context._replace(call=current, visibility=visibility), places)
    if plan.effects.commands:
        secrets.take_in([*named_paths(plan.effects), *(place.real for place in plan.effects.shown)])
    if request.masks is not None:
        _check_masks(request, request.masks, plan.effects)
    kind, fields = tool.judged_kind, request.fields
    call = Call(tool.name, kind, tool.is_read_only, fields, action, places, plan.effects, request.call_id)
    request.prepared = call
    return Prepared(call, plan, request.policy.decide(call, request.hook_result or _NO_HOOKS))


def _check_masks(request: Request, masks: dict[str, str], effects: Effects) -> None:
    """Refuse effects that could put a mask in the place of the value that it stands for."""
    request.context.secrets.check_changes(effects.changes, masks)
    runs_host_code = effects.opaque and not request.tool.is_read_only and request.kind is not ToolKind.TASK
    if masks and (runs_host_code or not all(command.analysis.read_only for command in effects.commands)):
        problem = f"{next(iter(masks))} only stands for a secret, and this call would use it as it is written."
        advice = "Have the program read the value from its .env file. To change such a file, use a file tool."
        raise Failure("denied", problem, advice)


def _may_run(request: Request, prepared: Prepared) -> bool:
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
