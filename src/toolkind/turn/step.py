"""One call of a turn: how it is run, how far it has come, and how that is saved."""

from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from xxhash import xxh3_128_hexdigest

from toolkind.actions.base import Media
from toolkind.approval import Pending
from toolkind.budget import Budget
from toolkind.concurrency import check_cancelled
from toolkind.errors import BackendLost, Failure
from toolkind.pipeline.pipeline import Pipeline
from toolkind.providers.exchange import route
from toolkind.providers.parts import ToolCall
from toolkind.request import BROKEN_OFF, NOT_RUN, Continuation, Request
from toolkind.services import Answer
from toolkind.tools.result import Result
from toolkind.tools.tool import AnyTool
from toolkind.turn.claims import claim, is_claimed

_RAN_ELSEWHERE = "The host has dealt with this call already, and has lost its result. It may have had effects."


@dataclass
class TurnSetup:
    """What the calls of one turn share."""

    pipeline: Pipeline
    provider: str
    builtin: bool
    """Whether the model was offered the provider's built-in tools."""
    can_pause: bool = True
    id: str = ""
    """The turn gets an id when it is first saved, and all copies share that."""

    def claim(self, request: Request) -> None:
        if self.id and not claim(self.claim_name(request), request.context.memory.claims):
            raise Failure("failed", _RAN_ELSEWHERE)

    def claim_name(self, request: Request) -> str:
        """A script, and the call at which it was ended, are claimed apart."""
        identity = request.workspace.root, self.id, request.call_id, request.continuation is None
        return xxh3_128_hexdigest(ascii(identity).encode())


class Step:
    """One call of a reply. Only one thread advances it, but any may look at it."""

    is_running = False
    answer: Answer | None = None
    """The answer to its question, which takes effect when it is next run."""
    _request: Request | None = None
    _pending: Pending | None = None
    _fixed_result: Result | None = None
    """A result that was saved, or that was given because the turn ended early."""

    def __init__(self, call: ToolCall, setup: TurnSetup, budget: Budget) -> None:
        self.call = call
        self._setup = setup
        self._pipeline = setup.pipeline
        self._budget = budget

    @property
    def result(self) -> Result | None:
        return self._fixed_result or (self._request.result if self._request else None)

    @property
    def is_asking(self) -> bool:
        """A question is also settled when a looser mode or a remembered yes has let the call begin."""
        request = self._request
        if request is None or request.approved_token or request.has_begun:
            return False
        return request.shown_token is not None and self.result is None and self.answer is None

    def question(self) -> Pending:
        """Give the question that nobody answered. After a resume it is worked out again."""
        if self._pending is None:
            self._pending = self._pipeline.prepare(self.request())
        return self._pending

    def tool(self) -> AnyTool | None:
        """Find the tool without decoding the call. If there is none, the call itself will say why."""
        with suppress(Failure):
            tool, arguments = self._routed()
            return self._pipeline.toolbox.find(tool, arguments) if isinstance(tool, str) else tool
        return None

    def request(self) -> Request:
        """The call is decoded only when its time comes, since earlier calls can change what its paths mean."""
        if self._request is None:
            try:
                request = self._pipeline.request(*self._routed(), self.call.id)
            except Failure as failure:
                request = self._pipeline.request(self.call.name, self.call.arguments, self.call.id)
                request.refuse(failure)
            if self.call.refusal:
                request.refuse_with(*self.call.refusal)
            request.budget = self._budget
            request.can_pause = self._setup.can_pause
            request.claim = self._setup.claim
            request.raises_crashes = False
            self._request = request
        return self._request

    def _routed(self) -> tuple[str | AnyTool, object]:
        return route(self._pipeline.toolbox, self.call, self._setup.provider, self._setup.builtin)

    def advance(self) -> None:
        """Run the call until it has a result, or a question that nobody answers."""
        self.is_running = True  # This comes before the check, so that a `stop` which the check misses waits for it.
        try:
            check_cancelled()
            request = self.request()
            claims = request.context.memory.claims
            if self._setup.id and is_claimed(self._setup.claim_name(request), claims):
                request.refusal = request.error("failed", _RAN_ELSEWHERE)
            while not self.result:
                self._apply_answer()
                outcome = self._pipeline.run(request) if self._setup.can_pause else self._pipeline.call(request)
                if isinstance(outcome, Pending):
                    self._pending = outcome
                    if self.answer is None:  # A listener may have answered at once.
                        return
            if self._setup.id:  # A yes to another copy must not overturn a refusal.
                claims[self._setup.claim_name(request)] = None
        finally:
            self.is_running = False

    def ask_ahead(self) -> bool:
        """Put the call's question, if it has one, without running it. Say whether it can now run to its end."""
        check_cancelled()
        request = self.request()
        self._pipeline.start(request)
        self._apply_answer()
        pending = self._pipeline.prepare(request)
        if pending.decision != "ask" or request.approved_token or self._pipeline.ask(pending):
            return True
        if self._setup.can_pause:
            self._pending = pending
            return False
        request.refusal = request.unanswered(pending.reason, pending.remedies)
        return True

    def _apply_answer(self) -> None:
        if self.answer is not None and not self.request().approved_token:
            self.question()._note_answer(self.answer)

    def seal(self, cause: BaseException) -> None:
        """Give the call the result of one that was interrupted, so that it never starts."""
        try:
            self._fixed_result = self.request().interrupted(cause)
        except BackendLost:  # Decoding a call can need the backend.
            self._fixed_result = Result(f"Error: {NOT_RUN}", "failed")

    def announce(self) -> None:
        """Tell the listeners of the result that `seal` gave, unless the call has come to an end of its own."""
        if self._request and self._fixed_result and not self._request.result:
            self._pipeline.end(self._request, self._fixed_result)

    def state(self) -> dict[str, Any]:
        """Give how far the call has come. It is empty if the call has neither asked nor started."""
        was_running = self.is_running  # It is read first, or a call that ends just now would pass for unstarted.
        if result := self.result:
            media = [[item.mime_type, item.base64] for item in result.media]
            fields = {"text": result.text, "code": result.code, "exit_code": result.exit_code}
            return {"result": fields | {"diff": result.short_diff, "media": media}}
        if was_running and not self.is_asking:
            return {"running": True}
        request = self._request
        if request is None or not (self.is_asking or self.answer is not None):
            return {}
        state: dict[str, Any] = {"token": request.shown_token}
        if request.continuation:
            state["continuation"] = request.continuation._asdict()
        if self.answer is not None:
            state["answer"] = self.answer._asdict()
        return state

    def restore(self, state: Mapping[str, Any]) -> None:
        if "result" in state:
            fields = state["result"]
            media = [Media(mime_type, b64decode(data)) for mime_type, data in fields["media"]]
            self._fixed_result = Result(fields["text"], fields["code"], media, exit_code=fields["exit_code"])
            self._fixed_result.diff = fields["diff"]
            self._budget.spend(len(fields["text"]))
        if "running" in state:  # The process that saved the turn was running it, and it must not run twice.
            self.request().refusal = self.request().error("failed", BROKEN_OFF)
        if "token" in state:
            self.request().shown_token = state["token"]
        if "continuation" in state:
            self.request().continue_as(Continuation(**state["continuation"]))
        if "answer" in state:
            self.answer = Answer(**state["answer"])
