"""Takes a turn's calls through the pipeline: in the reply's order, and side by side where that is safe."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from itertools import groupby

from toolkind.approval import Pending
from toolkind.budget import Budget
from toolkind.concurrency import CancelScope, check_cancelled, on_cancel
from toolkind.errors import BackendLost, Failure
from toolkind.kinds import ToolKind
from toolkind.order import CallOrder, Overlap, overlap_of
from toolkind.pipeline.pipeline import Pipeline
from toolkind.providers.exchange import Exchange
from toolkind.request import BROKEN_OFF, NOT_RUN, Request
from toolkind.tools.overrides import HostTool
from toolkind.tools.result import Result
from toolkind.tools.tool import AnyTool
from toolkind.turn.step import Step, TurnData

MAX_AT_ONCE = 8

_RAN_ELSEWHERE = "The host has dealt with this call already, and has lost its result. It may have had effects."


class StepRunner:
    def __init__(
        self,
        turn: TurnData,
        pipeline: Pipeline,
        exchange: Exchange,
        claims: dict[tuple[str, str], object],
        *,
        is_local: bool,
        can_pause: bool,
    ) -> None:
        """`claims` is the session's record of the calls of saved turns that have run, by turn id and call id."""
        self.turn = turn
        self.lock = threading.Lock()
        self._pipeline = pipeline
        self._exchange = exchange
        self._claims = claims
        self._is_local = is_local
        self._can_pause = can_pause
        self._budget = Budget(pipeline.budget, len(turn.steps))
        for step in turn.steps:
            if step.result:
                self._budget.spend(len(step.result.text))
            elif step.is_running:  # The process that saved the turn was running it, and it must not run twice.
                step.is_running = False
                request = self._request(step)
                request.refusal = request.error("failed", BROKEN_OFF)

    def run(self) -> None:
        """Go on until every call has its result, or until one has a question that nobody answers."""
        for overlap, neighbours in groupby([step for step in self.turn.steps if not step.result], self._overlap):
            group = list(neighbours)
            if overlap is None or sum(map(self._is_slow, group)) < 2:
                for step in group:
                    self._advance(step)
                    if overlap != "reads" and not step.result:
                        return
            else:
                self._side_by_side(self._ready_to_start(group) if overlap == "subagents" else group)
            if not all(step.result for step in group):
                return

    def _ready_to_start(self, subagents: Sequence[Step]) -> Sequence[Step]:
        """Subagents may write, so ask all their questions first, and give those before the first that stays open."""
        still_open = []
        for position, step in enumerate(subagents):
            check_cancelled()
            request = self._request(step)
            self._pipeline.start(request)
            self._apply_answer(step)
            pending = self._pipeline.prepare(request)
            if pending.decision != "ask" or request.refusal or request.approved_token or self._pipeline.ask(pending):
                continue
            if self._can_pause:
                step.pending = pending
                still_open.append(position)
            else:
                request.refusal = request.unanswered(pending.reason, pending.remedies)
        return subagents[: min(still_open, default=None)]

    def _side_by_side(self, steps: Sequence[Step]) -> None:
        from concurrent.futures import ThreadPoolExecutor, as_completed

        order, scope = CallOrder(), CancelScope()

        def advance(step: Step) -> None:
            with order.place(step.call.id, None):
                self._request(step).wait_for_earlier = partial(order.wait, step.call.id, for_all=True)
                self._advance(step)

        for step in steps:
            order.arrive(step.call.id, None)
        with on_cancel(scope.cancel), ThreadPoolExecutor(MAX_AT_ONCE, "toolkind-call") as pool:
            try:
                # The pool starts calls in order, so no wait for an earlier one is circular.
                futures = [pool.submit(copy_context().run, scope.run, partial(advance, step)) for step in steps]
                for future in as_completed(futures):
                    future.result()
            except BaseException:
                scope.cancel()
                raise

    def _advance(self, step: Step) -> None:
        """Run one call until it has a result, or a question that nobody answers."""
        with self.lock:
            check_cancelled()
            step.is_running = True
        try:
            request = self._request(step)
            if not self._claim(step):
                request.refusal = request.error("failed", _RAN_ELSEWHERE)
            while not step.result:
                self._apply_answer(step)
                outcome = self._pipeline.run(request) if self._can_pause else self._pipeline.call(request)
                if isinstance(outcome, Pending):
                    step.pending = outcome
                    if step.answer is None:  # A listener may have answered at once.
                        self._claims.pop((self.turn.id, step.call.id), None)
                        break
        finally:
            step.is_running = False

    def _claim(self, step: Step) -> bool:
        """A saved turn can be resumed twice, as by a double click. Only one copy may run each call."""
        if not self.turn.id:
            return True
        mark = object()
        return self._claims.setdefault((self.turn.id, step.call.id), mark) is mark

    def _apply_answer(self, step: Step) -> None:
        if step.answer is not None and not self._request(step).approved_token:
            self._pipeline.answer(self.question(step), step.answer)

    def question(self, step: Step) -> Pending:
        if step.pending is None:
            step.pending = self._pipeline.prepare(self._request(step))
        return step.pending

    def seal(self, error: BaseException) -> None:
        """Give a result to every call that lacks one, so that none of them starts."""
        with self.lock:
            for step in self.turn.steps:
                if not step.result:
                    step.fixed_result = self._interrupted(step, error)

    def announce_sealed(self) -> None:
        """Tell the listeners of the calls that `seal` ended. No call may be running."""
        with self.lock:
            sealed = [step for step in self.turn.steps if not step.is_announced]
            for step in sealed:
                step.is_announced = True
        for step in sealed:
            if step.request and step.fixed_result and not step.request.result:
                self._pipeline.end(step.request, step.fixed_result)

    def _interrupted(self, step: Step, error: BaseException) -> Result:
        try:
            return self._request(step).interrupted(error)
        except BackendLost:  # Decoding a call can need the backend.
            return Result(f"Error: {NOT_RUN}", "failed")

    def _request(self, step: Step) -> Request:
        if step.request is None:
            request = self._decode(step)
            request.budget, request.raises_crashes, request.shown_token = self._budget, False, step.saved_token
            request.can_pause = self._can_pause
            if step.saved_continuation:
                request.continue_as(step.saved_continuation)
            step.request = request
        return step.request

    def _decode(self, step: Step) -> Request:
        call = step.call
        try:
            tool, arguments = self._exchange.route(call, self.turn.provider, self.turn.builtin)
            request = self._pipeline.request(tool, arguments, call.id)
        except Failure as failure:
            request = self._pipeline.request(call.name, call.arguments, call.id)
            request.refuse(failure)
        if call.refusal:
            request.refuse_with(call.refusal.code, call.refusal.text)
        return request

    def _tool(self, step: Step) -> AnyTool | None:
        """Find the tool without decoding the call. If there is none, the call itself will say why."""
        with suppress(Failure):
            tool, arguments = self._exchange.route(step.call, self.turn.provider, self.turn.builtin)
            return self._exchange.toolbox.find(tool, arguments) if isinstance(tool, str) else tool
        return None

    def _overlap(self, step: Step) -> Overlap:
        return overlap_of(self._tool(step)) if len(self.turn.steps) > 1 else None

    def _is_slow(self, step: Step) -> bool:
        """Reading a local file takes less time than starting a thread."""
        tool = self._tool(step)
        is_file_read = tool is not None and tool.kind is ToolKind.READ and not isinstance(tool, HostTool)
        return not (self._is_local and is_file_read)
