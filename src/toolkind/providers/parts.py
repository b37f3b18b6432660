"""The parts of a conversation in no API's shape."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

from toolkind.actions.base import Media
from toolkind.providers.stops import Refusal
from toolkind.tools.result import Result

LinkKind = Literal["image", "document"]


class Prose(NamedTuple):
    """A text of the model's."""

    text: str
    phase: str | None = None
    """The Responses API tells a remark along the way from a final answer."""


class Document(NamedTuple):
    """An attached file that is no picture."""

    media: Media
    name: str
    number: int = 1
    """Its place among the conversation's documents, for an API that wants their names to differ."""


class Link(NamedTuple):
    """A picture or a PDF that the API is to fetch from the web."""

    url: str
    kind: LinkKind


Attachment = Media | Document | Link
Content = str | Attachment


class ToolCall(NamedTuple):
    """One call in a model's reply. It holds only JSON values, so that a turn can be saved."""

    name: str
    arguments: object
    id: str = ""
    """The API's id. `read_reply` makes one up where that is missing or repeated."""
    echo: Mapping[str, Any] = {}
    """The fields of the call that its result must repeat, as the API gave them."""
    refusal: Refusal | None = None
    """Why the call must not run, if so."""

    def state(self) -> dict[str, Any]:
        return self._asdict() | {"echo": dict(self.echo), "refusal": self.refusal and list(self.refusal)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(**{**state, "refusal": state["refusal"] and Refusal(*state["refusal"])})


class ToolResult(NamedTuple):
    """A result as a history holds it. Without an id, it belongs to its call by name and position."""

    call_id: str | None
    content: Sequence[Content]
    is_error: bool = False
    name: str | None = None


Role = Literal["system", "user", "assistant"]
Part = Content | Prose | ToolCall | ToolResult
Answers = Sequence[tuple[ToolCall, Result]]
