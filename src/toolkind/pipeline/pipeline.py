"""Takes a request through the steps, and puts its questions to the hooks and to the host."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextvars import copy_context
from dataclasses import replace
from typing import NamedTuple, Self

from toolkind.approval import Approver, Pending
from toolkind.backend.process import Stream
from toolkind.budget import Budget
from toolkind.concurrency import Cancelled, check_cancelled, settle
from toolkind.errors import Failure
from toolkind.events import CallAsked, CallFinished, CallOutput, CallStarted, Listener, notify
from toolkind.pipeline.execution import execute, finish_text, remember
from toolkind.pipeline.inner_calls import InnerRequest
from toolkind.pipeline.preparation import commit, denial, preview, run_hooks
from toolkind.policy.call import Verdict
from toolkind.request import Continuation, Request
from toolkind.services import Answer
from toolkind.tools.result import Result
from toolkind.tools.tool import AnyTool
from toolkind.tools.toolbox import Toolbox


class Pipeline(NamedTuple):
    """A session's tools and the host's options for calls. All that is known of one call is in its `Request`."""

    toolbox: Toolbox
    approve: Approver | None
    listeners: Sequence[Listener]
    budget: int

    def request(self, tool: str | AnyTool, arguments: object, call_id: str | None = None) -> Request:
        """Decode a call. One that cannot be decoded is a request all the same, which holds its refusal."""
        request = Request(self.toolbox, tool, arguments, call_id)
        request.listeners = self.listeners
        return request

    def call(self, request: Request) -> Result:
        """Run a call to its end. A question that nobody answers is a refusal."""
        outcome = self.run(request)
        if isinstance(outcome, Pending):
            return self.end(request, request.unanswered(outcome.reason, outcome.remedies))
        return outcome

    def run(self, request: Request) -> Result | Pending:
        """Run a call to its end, or until it has a question that nobody answers."""
        request.workspace.check_open()
        self.start(request)
        try:
            while isinstance(outcome := self._attempt(request), Pending):
                if not self.ask(outcome):
                    return outcome
                request.workspace.check_open()
        except BaseException as error:
            self.end(request, request.result_so_far or request.interrupted(error))
            raise
        self.end(request, outcome)
        if request.crash and request.raises_crashes:
            raise request.crash
        return outcome

    def prepare(self, request: Request) -> Pending:
        """Work out what a call would do, and whether it may."""
        request.workspace.check_open()
        if request.refusal:
            return Pending(request, Verdict("deny", request.refusal.reason), None, self.call)
        try:
            with request.workspace.backend.batch(request.prefetch_hint):
                current = _CurrentCall(self, request)
                run_hooks(request, current)
                call, _, verdict = preview(request, current)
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
        # A script is ended at such a question, and its own call asks in its place.
        is_passed_up = request.parent is not None and request.can_pause and self.approve is None
        try:
            answer = self.consult(pending, is_passed_up=is_passed_up)
        except Failure as refusal:
            request.refuse(refusal)
            return True
        if answer is not None:
            pending._note_answer(answer)
        return answer is not None

    def consult(self, pending: Pending, *, is_passed_up: bool = False) -> Answer | None:
        """Get an answer, with no lock held. A hook's denial is raised, and None means that there is nobody to ask."""
        assert pending._call
        request = pending._request
        check_cancelled()
        verdict = request.policy.hooks.answer(pending._call) if request.policy.hooks else None
        if verdict is not None and verdict.decision == "deny":
            raise denial(verdict)
        if verdict is not None and verdict.decision == "allow":
            return Answer(True)
        if is_passed_up:
            return None
        notify(request.listeners, CallAsked(pending.call_id, pending))
        if self.approve is None:
            return request.ask_client(pending) if request.ask_client else None
        given = settle(self.approve(pending))
        return given if isinstance(given, Answer) else Answer(given is True)

    def start(self, request: Request) -> None:
        """Tell the listeners of the call, unless they have heard of it. It stays under way while it asks."""
        if request.started_at is not None:
            return
        request.started_at = time.monotonic()
        request.result = request.crash = None  # A host may run the same `Pending` again.
        if request.listeners:
            parent_id = request.parent.call_id if request.parent else None
            event = CallStarted(request.call_id, request.name, request.kind, dict(request.fields), parent_id)
            notify(request.listeners, event)

    def end(self, request: Request, result: Result) -> Result:
        """Finish the text that the model gets, and tell the listeners."""
        self.start(request)
        finish_text(request, result)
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
            with request.workspace.backend.batch(request.prefetch_hint):
                current = _CurrentCall(self, request)
                run_hooks(request, current)
                prepared, changes = commit(request, current)
                if changes is None:
                    return Pending(request, prepared.verdict, prepared.call, self.call)
                if prepared.call.effects.opaque and request.budget is None:
                    request.budget = Budget(self.budget)
                result = execute(request, prepared, changes)
        except (Failure, OSError) as error:
            return remember(request, request.failed(error))
        if request.tool.runs_scripts and (question := getattr(result.outcome, "question", None)):
            tool = request.toolbox.script_tools.get(question.name)
            name = tool.shown_name if tool else question.name
            request.continue_as(Continuation(name, question.arguments, result.text))
            return self._attempt(request)
        return result


class _CurrentCall:
    """What an action gets as `Context.call`. For a script, it is the `ScriptTools` too."""

    def __init__(self, pipeline: Pipeline, request: Request) -> None:
        self._pipeline = pipeline
        self._request = request
        self._variables = copy_context()  # Other threads need the call's cancel scope, and its event loop.

    @property
    def output(self) -> Callable[[Stream, str], None] | None:
        return self._tell_output if self._request.listeners else None

    def _tell_output(self, stream: Stream, text: str) -> None:
        if self._request.result is None:
            event = CallOutput(self._request.call_id, stream, text)
            self._variables.copy().run(notify, self._request.listeners, event)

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

    def script_tools(self) -> Self:
        return self

    @property
    def descriptions(self) -> Mapping[str, str]:
        return self._request.toolbox.script_descriptions

    def call(self, name: str, arguments: object) -> InnerRequest:
        parent = self._request
        request = self._pipeline.request(parent.toolbox.script_tools[name], arguments)
        request.parent, request.raises_crashes = parent, False
        request.can_pause, request.ask_client = parent.can_pause, parent.ask_client
        return InnerRequest(request, self._run_inner)

    def _run_inner(self, request: Request) -> Result | None:
        outcome = self._pipeline.run(request) if request.can_pause else self._pipeline.call(request)
        if isinstance(outcome, Result):
            return outcome
        self._pipeline.end(request, request.error("not_approved", "This call needs approval, so its script is ended."))
        return None
