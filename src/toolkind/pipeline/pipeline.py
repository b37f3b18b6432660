"""Takes a request through the steps, and puts its questions to the hooks and to the host."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import replace
from functools import partial

from toolkind.actions.context import Context
from toolkind.approval import Approver, Pending
from toolkind.backend.process import Stream
from toolkind.concurrency import Cancelled, check_cancelled, settle
from toolkind.errors import Failure
from toolkind.events import CallAsked, CallFinished, CallOutput, CallStarted, Listener, notify
from toolkind.pipeline.execution import Executor
from toolkind.pipeline.inner_calls import InnerTools
from toolkind.pipeline.preparation import Preparer, denial
from toolkind.policy.call import Verdict
from toolkind.policy.policy import Policy
from toolkind.request import Continuation, Request
from toolkind.services import Answer
from toolkind.tools.result import Result
from toolkind.tools.tool import AnyTool
from toolkind.tools.toolbox import Toolbox
from toolkind.translation.records import CallMemory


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
        self._preparer = Preparer(context, policy, partial(_CurrentCall, self))
        self._executor = Executor(toolbox, context, policy, memory, budget)
        self._listeners = listeners

    def request(self, tool: str | AnyTool, arguments: object, call_id: str | None = None) -> Request:
        """Decode a call. One that cannot be decoded is a request all the same, which holds its refusal."""
        return Request(tool, arguments, call_id, self.toolbox, self._context, self._listeners)

    def call(self, request: Request) -> Result:
        """Run a call to its end. A question that nobody answers is a refusal."""
        outcome = self.run(request)
        if isinstance(outcome, Pending):
            return self.end(request, request.unanswered(outcome.reason, outcome.remedies))
        return outcome

    def run(self, request: Request) -> Result | Pending:
        """Run a call to its end, or until it has a question that nobody answers."""
        self._workspace.check_open()
        self.start(request)
        try:
            outcome = self._attempt(request)
            while isinstance(outcome, Pending):
                if not self.ask(outcome):
                    return outcome
                self._workspace.check_open()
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
                self._preparer.run_hooks(request)
                call, _, verdict = self._preparer.preview(request)
        except (Failure, OSError) as error:
            request.refuse(error)
            return self.prepare(request)
        if verdict.decision == "deny":
            request.refuse(denial(verdict))
        return Pending(request, verdict, call, self.call)

    def ask(self, pending: Pending) -> bool:
        """Put a call's question to the hooks and to `approve`, and say whether one of them answered."""
        request = pending._request
        self.start(request)
        request.shown_token = pending.token
        request.wait_for_earlier()
        try:
            # A script is ended at such a question, and its own call asks in its place.
            is_passed_up = request.parent_id is not None and request.can_pause and self._approve is None
            answer = self.consult(pending, is_passed_up=is_passed_up)
        except Failure as refusal:
            request.refuse(refusal)
            return True
        if answer is not None:
            self.answer(pending, answer)
        return answer is not None

    def consult(self, pending: Pending, *, is_passed_up: bool = False) -> Answer | None:
        """Get an answer, with no lock held. A hook's denial is raised, and None means that there is nobody to ask."""
        assert pending._call
        check_cancelled()
        verdict = self._policy.hooks.answer(pending._call)
        if verdict is not None and verdict.decision == "deny":
            raise denial(verdict)
        if verdict is not None and verdict.decision == "allow":
            return Answer(True)
        if is_passed_up:
            return None
        request = pending._request
        notify(request.listeners, CallAsked(pending.call_id, pending))
        if self._approve is None:
            return request.ask_client(pending) if request.ask_client else None
        given = settle(self._approve(pending))
        return given if isinstance(given, Answer) else Answer(given is True)

    def answer(self, pending: Pending, answer: Answer) -> None:
        """Note the answer to what was shown. It takes effect when the request is run."""
        request = pending._request
        if not answer.allow:
            request.refuse_for_user(answer.message)
            return
        request.approved_token = request.shown_token
        if answer.remember and pending._call and pending.token == request.shown_token:
            self._policy.grant(pending._call)

    def start(self, request: Request) -> None:
        """Tell the listeners of the call, unless they have heard of it."""
        if request.start() and request.listeners:
            event = CallStarted(request.call_id, request.name, request.kind, dict(request.fields), request.parent_id)
            notify(request.listeners, event)

    def end(self, request: Request, result: Result) -> Result:
        """Finish the text that the model gets, and tell the listeners."""
        self.start(request)
        self._executor.finish_text(request, result)
        seconds = request.finish(result)
        if request.listeners:
            # The listeners have heard of a script's changes from its calls.
            told = replace(result, changes=[]) if request.found and request.found.runs_scripts else result
            notify(request.listeners, CallFinished(request.call_id, request.name, told, seconds))
        return result

    def _attempt(self, request: Request) -> Result | Pending:
        if request.refusal:
            return request.refusal
        try:
            with self._workspace.backend.batch(request.prefetch_hint):
                self._preparer.run_hooks(request)
                prepared, changes = self._preparer.commit(request)
                if changes is None:
                    return Pending(request, prepared.verdict, prepared.call, self.call)
                result = self._executor.execute(request, prepared, changes)
        except (Failure, OSError) as error:
            return self._executor.remember(request, request.failed(error))
        if request.tool.runs_scripts and (question := getattr(result.outcome, "question", None)):
            tool = self.toolbox.script_tools.get(question.name)
            request.continue_as(
                Continuation(tool.shown_name if tool else question.name, question.arguments, result.text)
            )
            return self._attempt(request)
        return result


class _CurrentCall:
    """This is `Context.call`, through which an action reaches the call that it belongs to."""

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
        call = self._request.prepared
        effects = call.effects._replace(url=url)
        pending = Pending(self._request, Verdict("ask", reason), call._replace(effects=effects), None)
        try:
            return self._variables.copy().run(self._pipeline.consult, pending)
        except Failure as refusal:
            return Answer(False, refusal.problem)
        except Cancelled:
            return None

    def _inner_request(self, tool: AnyTool, arguments: object) -> Request:
        request = self._pipeline.request(tool, arguments)
        request.parent_id, request.raises_crashes, request.can_pause = self.id, False, self._request.can_pause
        request.siblings, request.ask_client = self._request.inner_calls, self._request.ask_client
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
