"""The contract of a provider, and the helpers that all providers share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from toolkind.actions.base import Media
from toolkind.providers.dialect import Dialect
from toolkind.providers.stops import Refusal
from toolkind.tools.result import Result
from toolkind.tools.tool import AnyTool
from toolkind.tools.toolbox import Definition

Json = dict[str, Any]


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

    def state(self) -> Json:
        return self._asdict() | {"echo": dict(self.echo), "refusal": self.refusal and list(self.refusal)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(**{**state, "refusal": state["refusal"] and Refusal(*state["refusal"])})


class ModelReply(NamedTuple):
    """What a host must know of a model's reply."""

    calls: list[ToolCall]
    """The calls that the host must answer. Those that the server ran are left out."""
    stop_reason: str | None
    finished: bool
    """Whether the model ended the reply itself, and not a limit, a filter, a pause or an error."""
    messages: Sequence[Json] = ()
    """What a stream's chunks add up to, for the history. It is empty for a whole response."""


class Builtin(NamedTuple):
    """A tool that an API defines itself. It runs as the namespaces' tools do, and rules and hooks see it as them."""

    name: str
    """The name that its calls carry."""
    declaration: Json
    tools: Sequence[AnyTool]
    """It has one tool for each job that it does."""
    choose: Callable[[object], tuple[AnyTool, object]]
    """The tool and the arguments that a call's arguments mean."""
    fits: Callable[[object], bool] = lambda _: True
    """Whether arguments are for this form, and not for a namespace's tool whose name was misspelt."""


class Api(NamedTuple):
    """All that a provider is. Its module has this as `API`, and its name stands in `registry.Provider`."""

    declare: Callable[[Sequence[Definition], bool], list[Json]]
    """The tool list, strict or not."""
    read_reply: Callable[[Any], ModelReply | None]
    """The reply's calls and how it ended, or None if this is no reply of the API."""
    answer: Callable[[Sequence[tuple[ToolCall, Result]]], list[Json]]
    """The messages or items that carry the results of one reply."""
    dialect: Dialect
    strict: Dialect | None = None
    builtins: Callable[[], Sequence[Builtin]] = tuple


def get(value: Any, *path: str) -> Any:
    """A field of a dict or of an SDK's object, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict | Mapping) else getattr(value, key, None)
    return value


def plain(value: Any) -> Any:
    """An SDK's object as a dict without its null fields. Any other value stays as it is."""
    return value.model_dump(exclude_none=True, warnings=False) if hasattr(value, "model_dump") else value


def present(**fields: Any) -> Json:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value}


def outside_call(call: ToolCall, group: str) -> ToolCall:
    """The call as one into the host's own namespace or toolset, which may have a tool with the name of ours."""
    name = f"{group}.{call.name}"
    refusal = Refusal("unknown_tool", f"Error: There is no tool named {name[:80]!r} here.")
    return call._replace(name=name, refusal=refusal)


def text_of(result: Result) -> str:
    """The result's text, but never blank: several APIs refuse that."""
    if result.text and not result.text.isspace():
        return result.text
    return "(see the image)" if result.media else "(no output)"


def parts_of(result: Result, text: Callable[[str], Json], image: Callable[[Media], Json]) -> list[Json]:
    """Text, then pictures. A failure is text alone, since Anthropic's models refuse any other."""
    media = () if result.is_error else result.media
    parts = [text(text_of(result))] if not media or result.text.strip() else []
    return parts + [image(item) for item in media]


def data_url(media: Media) -> str:
    return f"data:{media.mime_type};base64,{media.base64}"
