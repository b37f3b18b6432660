"""What a turn consists of: its calls, and how far each has come."""

from dataclasses import dataclass

from toolkind.approval import Pending
from toolkind.providers.base import ModelReply, ToolCall
from toolkind.request import Continuation, Request
from toolkind.services import Answer
from toolkind.tools.result import Result


@dataclass
class Step:
    call: ToolCall
    request: Request | None = None
    """It is made when the call's time comes, since earlier calls can change what its paths mean."""
    is_running: bool = False
    pending: Pending | None = None
    """The question that nobody answered. After a resume it is worked out again when it is needed."""
    saved_token: str | None = None
    saved_continuation: Continuation | None = None
    answer: Answer | None = None
    """The answer to that question, until the call runs with it."""
    fixed_result: Result | None = None
    """A result that was saved, or that was given because the turn ended early."""
    is_announced: bool = False

    @property
    def result(self) -> Result | None:
        if self.fixed_result or self.request is None:
            return self.fixed_result
        return self.request.result

    @property
    def token(self) -> str | None:
        """The token of what a person was shown. An answer counts for that alone."""
        return self.request.shown_token if self.request else self.saved_token

    @property
    def continuation(self) -> Continuation | None:
        """The call that asks, if the model's own call was a script."""
        return self.request.continuation if self.request else self.saved_continuation

    @property
    def is_asking(self) -> bool:
        """A question is also settled when a looser mode or a remembered yes has let the call begin."""
        if self.request and (self.request.approved_token or self.request.has_begun):
            return False
        return self.result is None and self.token is not None and self.answer is None


@dataclass
class TurnData:
    provider: str
    builtin: bool
    """Whether the model was offered the provider's built-in tools."""
    reply: ModelReply
    steps: list[Step]
    id: str = ""
    """It is given when the turn is first saved, and all copies share it."""
