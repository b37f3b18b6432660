"""What a provider is."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from toolkind.actions.base import Media
from toolkind.providers.dialect import Dialect
from toolkind.tools.result import Result
from toolkind.tools.tool import AnyTool
from toolkind.tools.toolbox import Definition

Json = dict[str, Any]


class ToolCall(NamedTuple):
    name: str
    arguments: object
    source: Any
    """The part of the reply that made the call, as the host gave it."""
    cut_off: bool = False


class Builtin(NamedTuple):
    """A tool that an API defines itself. It runs as the namespaces' tools do, and rules and hooks see it as them."""

    name: str
    """What its calls are named."""
    declaration: Json
    tools: Sequence[AnyTool]
    """One for each job that it does."""
    choose: Callable[[object], tuple[AnyTool, object]]
    """The tool and the arguments that a call's arguments mean."""
    fits: Callable[[object], bool] = lambda _: True
    """Whether arguments are for this form, and not for a namespace's tool whose name was misspelt."""


class Provider(NamedTuple):
    """A module with a `PROVIDER`, and a name in `exchange.PROVIDERS`."""

    declare: Callable[[Sequence[Definition], bool], list[Json]]
    """The tool list, strict or not."""
    calls: Callable[[Any], list[ToolCall] | None]
    """The calls that the host must answer, or None if this is no reply of the API."""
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


def text_of(result: Result) -> str:
    """The result's text, but never blank: several APIs refuse that."""
    if result.text and not result.text.isspace():
        return result.text
    return "(see the image)" if result.media else "(no output)"


def parts_of(result: Result, text: Callable[[str], Json], image: Callable[[Media], Json]) -> list[Json]:
    """Text, then pictures. A failure is text alone, since Anthropic's models refuse any other."""
    media = () if result.is_error else result.media
    return [text(text_of(result))] * (not media or bool(result.text.strip())) + [image(item) for item in media]


def data_url(media: Media) -> str:
    return f"data:{media.mime_type};base64,{media.base64}"
