"""The one way through for every call, whichever interface it came by.

A `Request` is one call, from its arrival until it has a `Result`. It goes through these steps:

1. Decode. The request finds its tool, repairs the arguments and makes an `Action`.
2. Guard. The paths that the action names are resolved and checked, before any is opened.
3. Prepare. The action works out its `Effects`, and causes none of them.
4. Decide. The policy judges the effects: allow, ask or deny.
5. Commit. The file changes are written, all or none.
6. Execute. The rest of the plan runs, such as a command, and the tool words the outcome.
7. End. Secrets are masked, notes and rule files are added, the text is fitted to the budget, and the listeners hear.

Steps 3 to 5 hold one lock, so that what is written is what was judged. Hooks and people are slow, and are never asked
under that lock. PreToolUse hooks therefore see a preparation of their own. A call that asks leaves the lock as a
`Pending`, and after a yes it starts again at step 2. The yes is tied to a token, a digest of the effects, so it covers
only what the person saw.

A model's mistake at any step becomes a result. Anything else is raised, but the request is ended first, so that every
call that started also finishes.
"""

from __future__ import annotations

import posixpath
import time
from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from toolkind.actions.base import Plan
from toolkind.actions.context import Context
from toolkind.actions.host import HandlerCrash
from toolkind.approval import Approver, Pending, token_of
from toolkind.backend.base import Conflict
from toolkind.backend.process import Stream
from toolkind.budget import Budget, shortened
from toolkind.commands.task import CommandResult
from toolkind.concurrency import Cancelled, check_cancelled, settle
from toolkind.errors import Failure
from toolkind.events import CallAsked, CallFinished, CallOutput, CallStarted, Listener, notify
from toolkind.inner_calls import InnerTools
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.rule_wrappers import as_reminders
from toolkind.policy.call import Call, HookResult, Verdict
from toolkind.policy.policy import Policy
from toolkind.request import Continuation, Request
from toolkind.services import Answer
from toolkind.text.encoding import displayable
from toolkind.tools.result import Result
from toolkind.tools.tool import AnyTool
from toolkind.tools.toolbox import Toolbox
from toolkind.translation.records import CallMemory
from toolkind.workspace.call_changes import CallChanges
from toolkind.workspace.paths import Place

_MAX_ATTEMPTS = 50
_UNCHECKED = "The call was made, but was stopped before the user's hooks had checked its result, which is withheld."
_NO_HOOKS = HookResult()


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
        *,
        approve: Approver | None,
        listeners: Sequence[Listener],
        budget: int,
        memory: CallMemory,
    ) -> None:
        self.budget = budget
        self.toolbox = toolbox
        self._context = context
        self._workspace = context.workspace
        self._policy = policy
        self._approve = approve
        self._memory = memory
        self._listeners = listeners

    def request(self, tool: str | AnyTool, arguments: object, call_id: str | None = None) -> Request:
        """Decode a call. One that cannot be decoded is a request all the same, which holds its refusal."""
        return Request(tool, arguments, call_id, self.toolbox, self._context, self._listeners)

    def call(self, request: Request) -> Result:
        """Run a call to its end. A question that nobody answers is a refusal."""
        outcome = self.run(request)
        return self.end(request, request.unanswered(outcome.reason)) if isinstance(outcome, Pending) else outcome

    def run(self, request: Request) -> Result | Pending:
        """Run a call to its end, or until it has a question that nobody answers."""
        self._workspace.check_open()
        self.start(request)
        try:
            outcome = self._attempt(request)
            while isinstance(outcome, Pending):
                if not self.ask(outcome):
                    return outcome
                outcome = self._attempt(request)
        except BaseException as error:
            self.end(request, request.result_so_far or request.interrupted(error))
            raise
        self.end(request, outcome)
        if request.crash and request.raises_crashes:
            raise request.crash
        return outcome

    def prepare(self, request: Request) -> Pending:
        """Work out what a call would do, and whether it may."""
        self._workspace.check_open()
        if request.refusal:
            return Pending(request, Verdict("deny", request.refusal.reason), None, self.call)
        try:
            with self._workspace.backend.batch(request.prefetch_hint):
                self._run_hooks_before(request)
                call, _, verdict = self._prepare(request, *self._guard(request))
        except (Failure, OSError) as error:
            request.refuse(error)
            return self.prepare(request)
        if verdict.decision == "deny":
            request.refuse(_denial(verdict))
        return Pending(request, verdict, call, self.call)

    def ask(self, pending: Pending) -> bool:
        """Put a call's question to the hooks and to `approve`, and say whether one of them answered."""
        request = pending.request
        self.start(request)
        request.shown_token = pending.token
        request.wait_for_earlier()
        try:
            answer = self.consult(pending)
        except Failure as refusal:
            request.refuse(refusal)
            return True
        if answer is not None:
            self.answer(pending, answer)
        return answer is not None

    def answer(self, pending: Pending, answer: Answer) -> None:
        """Note the answer to what was shown. It takes effect when the request is run."""
        request = pending.request
        if not answer.allow:
            request.refuse_for_user(answer.message)
            return
        request.approved_token = request.shown_token
        if answer.remember and pending.call and pending.token == request.shown_token:
            self._policy.grant(pending.call)

    def end(self, request: Request, result: Result) -> Result:
        """Finish the text that the model gets, and tell the listeners."""
        self.start(request)
        notes = displayable("\n\n".join(filter(None, request.notes))) if request.notes else ""
        notes = self._mask(result, notes)
        if request.budget:
            self._fit(request, result, len(f"\n\n{notes}") if notes else 0)
        if request.parent_id:
            request.notes_for_model = notes
        elif notes:
            result.text = f"{result.text}\n\n{notes}" if result.text else notes
        if request.continuation:
            result.text = f"{request.continuation.preface}\n{result.text}"
        if result.code == "not_content":  # Only now does the model hear of it, and not when a call is prepared.
            self._workspace.seen.note_warning(request.action)
        seconds = request.finish(result)
        if request.listeners:
            notify(request.listeners, CallFinished(request.call_id, request.name, result, seconds))
        return result

    def start(self, request: Request) -> None:
        """Tell the listeners of the call, unless they have heard of it."""
        if request.start() and request.listeners:
            event = CallStarted(request.call_id, request.name, request.kind, dict(request.fields), request.parent_id)
            notify(request.listeners, event)

    def _attempt(self, request: Request) -> Result | Pending:
        if request.refusal:
            return request.refusal
        try:
            with self._workspace.backend.batch(request.prefetch_hint):
                self._run_hooks_before(request)
                prepared, changes = self._commit(request)
                if changes is None:
                    return Pending(request, prepared.verdict, prepared.call, self.call)
                result = self._observed(request, prepared, changes)
        except (Failure, OSError) as error:
            return self._remember(request, request.failed(error))
        if request.tool.runs_scripts and (question := getattr(result.outcome, "question", None)):
            tool = self.toolbox.script_tools.get(question.name)
            request.continue_as(
                Continuation(tool.shown_name if tool else question.name, question.arguments, result.text)
            )
            return self._attempt(request)
        return result

    def _run_hooks_before(self, request: Request) -> None:
        """What the hooks rewrite is judged again from the start, but is not rewritten again."""
        if request.hook_result is not None or request.tool.runs_scripts or not self._policy.hooks.watch_before():
            return
        notes: tuple[str, ...] = ()
        for may_rewrite in (True, False):
            prepared = self._prepare(request, *self._guard(request))
            if prepared.verdict.decision == "deny":
                request.hook_result = HookResult(prepared.verdict)
                return
            result = self._policy.hooks.before(prepared.call, may_rewrite)
            notes = tuple(dict.fromkeys(notes + result.notes))
            if result.rewrite is None:
                request.hook_result = result._replace(notes=notes)
                return
            request.rewrite(result.rewrite)

    def _guard(self, request: Request) -> tuple[list[Place], list[str]]:
        """Return the call's places, and the files among them that a failure must not quote."""
        places = self._workspace.paths.locate(request.targets)
        return places, self._policy.guard(places)

    def _prepare(self, request: Request, places: Sequence[Place], unquotable: Sequence[str]) -> _Prepared:
        tool, action = request.tool, request.action
        current = _CurrentCall(self, request)
        visibility = partial(self._policy.visibility, unquotable)
        self._context.secrets.refresh(" ".join(place.path for place in places))
        plan = action.prepare(self._context._replace(call=current, visibility=visibility), places)
        request.check_masks(plan.effects)
        call = Call(
            tool.name, tool.judged_kind, tool.is_read_only, request.fields, action, places, plan.effects, current.id
        )
        current.prepared = call
        return _Prepared(call, plan, self._policy.decide(call, request.hook_result or _NO_HOOKS))

    def _commit(self, request: Request) -> tuple[_Prepared, CallChanges | None]:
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

    def _may_run(self, request: Request, prepared: _Prepared) -> bool:
        """Say whether the call is allowed or approved. A denial is raised."""
        if prepared.verdict.decision == "deny":
            raise _denial(prepared.verdict)
        if request.shown_token is None and request.approved_token is None:
            return prepared.verdict.decision == "allow"
        token = token_of(prepared.call)
        if request.shown_token not in (None, token):
            problem = "This call would no longer do what was shown for approval: something changed meanwhile."
            raise Failure("stale", problem, "Look at the current state, then make the call again.")
        return request.approved_token == token or prepared.verdict.decision == "allow"

    def _observed(self, request: Request, prepared: _Prepared, changes: CallChanges) -> Result:
        """Execute the call. What its programs and the hooks after it change counts among its changes."""
        call = prepared.call
        hooks_may_write = bool(call.effects.changes) and self._policy.hooks.may_replace(call)
        if not (hooks_may_write or _runs_a_writer(call)):
            return self._execute(request, prepared)
        try:
            with changes.observe():
                result = self._execute(request, prepared)
                request.notes += changes.adopt_hook_changes()
        finally:
            if request.result_so_far:
                request.result_so_far._defer_changes(changes.changes)
        if not call.effects.changes:
            named = (posixpath.join(each.cwd, use.path) for each in call.effects.commands for use in each.analysis.uses)
            request.notes.append(changes.loss_note(named))
        return result

    def _execute(self, request: Request, prepared: _Prepared) -> Result:
        call, plan, _ = prepared
        if call.effects.opaque and request.budget is None:
            request.budget = Budget(self.budget)
        outcome, started = None, time.monotonic()
        try:
            outcome = plan.run()
            result = request.rendered(outcome, "command_failed" if call.effects.commands else "failed")
        except (Failure, OSError) as error:
            result = request.failed(error)
        except HandlerCrash as crash:
            result = request.crashed(crash.error)
        except Cancelled as stop:
            result = request.interrupted(stop)
        result.outcome, result.changes = outcome, list(call.effects.changes)
        result.exit_code = _exit_code(outcome)
        self._remember(request, result)
        hooks = self._policy.hooks
        request.result_so_far = _replaced(result, _UNCHECKED) if hooks.may_replace(call) else result
        if call.effects.commands or call.effects.opaque:  # It may have made a secret and printed it.
            self._context.secrets.refresh(" ".join(command.line for command in call.effects.commands))
        check_cancelled()
        if request.tool.runs_scripts:  # Hooks have seen each of the script's calls.
            return result

        remarks = hooks.after(call, outcome, result.text, result.is_error, time.monotonic() - started)
        if remarks.replacement is not None:
            result = _replaced(result, remarks.replacement)
        request.result_so_far = result
        request.notes += [*plan.notes, *(request.hook_result or _NO_HOOKS).notes, *remarks.notes]
        if call.effects.shown and not result.is_error:
            request.shown_files = call.effects.shown
            for place in call.effects.shown if call.effects.commands else ():
                self._workspace.note_output(place.real, result.text)
            request.wait_for_earlier()  # A rule follows the first read of the reply that brings it.
            if rules := [rule for place in call.effects.shown for rule in self._context.project.on_read(place)]:
                request.notes.append((self.toolbox.surface.wrap_rules or as_reminders)(rules))
        return result

    def _remember(self, request: Request, result: Result) -> Result:
        """Keep what `translate` will need, before a hook's changes join those of the call."""
        carries = getattr(request.action, "carry", "nothing") != "nothing"
        directory = self._context.commands.directory() if carries else None
        self._memory.note(request.call_id, request.fields, result, directory)
        return result

    def _mask(self, result: Result, notes: str) -> str:
        """Mask the secrets in a result, and give its notes masked."""
        mask = self._context.secrets.mask
        result.text = mask(result.text)
        result.reason = result.reason and mask(result.reason)
        return notes and mask(notes)

    def _fit(self, request: Request, result: Result, note_chars: int) -> None:
        """Cut the result's own text to what the budget leaves beside its notes."""
        assert request.budget
        wanted = len(result.text) + note_chars
        if wanted > request.budget.reserve:
            request.wait_for_earlier()
        granted = request.budget.spend(wanted)
        if granted < wanted and len(result.text) > request.budget.reserve:
            result.text = shortened(result.text, granted - note_chars, self._workspace)
            for place in request.shown_files:  # The model has not seen these after all.
                self._workspace.seen.forget(place.real)

    def consult(self, pending: Pending) -> Answer | None:
        """Get an answer, with no lock held. A hook's denial is raised, and None means that there is nobody to ask."""
        assert pending.call
        check_cancelled()
        verdict = self._policy.hooks.answer(pending.call)
        if verdict is not None and verdict.decision == "deny":
            raise _denial(verdict)
        if verdict is not None and verdict.decision == "allow":
            return Answer(True)
        if self._approve or not (pending.request.parent_id and pending.request.can_pause):
            notify(pending.request.listeners, CallAsked(pending.call_id, pending))  # Otherwise its parent will ask.
        if self._approve is None:
            return None
        given = settle(self._approve(pending))
        return given if isinstance(given, Answer) else Answer(given is True)


class _CurrentCall:
    """This is `Context.call`, through which an action reaches the call that it belongs to."""

    prepared: Call

    def __init__(self, pipeline: Pipeline, request: Request) -> None:
        self._pipeline = pipeline
        self._request = request
        self._variables = copy_context()  # Other threads need the call's cancel scope, and its event loop.

    @property
    def id(self) -> str:
        return self._request.call_id

    @property
    def output(self) -> Callable[[Stream, str], None] | None:
        return self._tell_output if self._request.listeners else None

    def script_tools(self) -> InnerTools:
        return InnerTools(self._pipeline.toolbox, self._inner_request, self._run_inner)

    def ask(self, url: str, reason: str) -> Answer | None:
        effects = self.prepared.effects._replace(url=url)
        pending = Pending(self._request, Verdict("ask", reason), self.prepared._replace(effects=effects), None)
        try:
            return self._variables.copy().run(self._pipeline.consult, pending)
        except Failure as refusal:
            return Answer(False, refusal.problem)
        except Cancelled:
            return None

    def _inner_request(self, tool: AnyTool, arguments: object) -> Request:
        request = self._pipeline.request(tool, arguments)
        request.parent_id, request.raises_crashes, request.can_pause = self.id, False, self._request.can_pause
        return request

    def _run_inner(self, request: Request) -> Result | None:
        outcome = self._pipeline.run(request) if request.can_pause else self._pipeline.call(request)
        if isinstance(outcome, Result):
            return outcome
        self._pipeline.end(request, request.error("not_approved", "This call needs approval, so its script is ended."))
        return None

    def _tell_output(self, stream: Stream, text: str) -> None:
        if self._request.result is None:
            self._variables.copy().run(notify, self._request.listeners, CallOutput(self.id, stream, text))


def _replaced(result: Result, text: str) -> Result:
    """Return the result with nothing left of it that any interface could pass on to a model."""
    text = displayable(text)
    return replace(result, text=text, reason=text if result.is_error else "", media=(), outcome=None)


def _runs_a_writer(call: Call) -> bool:
    """Whether the call runs a command, a host's tool or a subagent that may change the workspace."""
    if call.effects.opaque:
        return call.kind is ToolKind.TASK or any(place.access != "read" for place in call.places)
    return not all(command.analysis.read_only for command in call.effects.commands)


def _exit_code(outcome: object) -> int | None:
    """Find the exit code in the outcome of a command, or of the last among several commands or tasks."""
    if isinstance(outcome, dict):
        outcome = list(outcome.values())
    if isinstance(outcome, list) and outcome:
        outcome = outcome[-1]
    return outcome.exit_code if isinstance(outcome, CommandResult) else None


def _denial(verdict: Verdict) -> Failure:
    return Failure("denied", f"This call is denied: {verdict.reason}")
