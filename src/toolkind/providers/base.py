"""The contract of a provider, and the helpers with which providers read an SDK's objects."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from toolkind.actions.base import Media
from toolkind.providers.content import PDF
from toolkind.providers.content import text_of as text_of
from toolkind.providers.dialect import Dialect
from toolkind.providers.parts import Answers, Content, LinkKind, Part, Prose, Role
from toolkind.providers.parts import ToolCall as ToolCall
from toolkind.providers.stops import Refusal, Stop
from toolkind.tools.tool import AnyTool
from toolkind.tools.toolbox import Definition

Json = dict[str, Any]

_MAPPINGS = dict, Mapping  # Asking for a dict first is quicker.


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
    """One tool for each job that it does."""
    choose: Callable[[object], tuple[AnyTool, object]] | None = None
    """Gives the tool and the arguments that a call's arguments mean, if there are several tools."""
    fits: Callable[[object], bool] = lambda _: True
    """Whether arguments are for this form, and not for a namespace's tool whose name was misspelt."""

    def meaning(self, arguments: object) -> tuple[AnyTool, object]:
        return self.choose(arguments) if self.choose else (self.tools[0], arguments)


class Api(Protocol):
    """All that a provider is. Its module has one as `API`, and its name stands in `registry.Provider`."""

    dialect: Dialect = Dialect()
    strict: Dialect | None = None
    links: Sequence[LinkKind] = ()
    """What it can fetch from the web itself."""
    media_types: Collection[str] = ("image/png", "image/jpeg", "image/gif", "image/webp", PDF)
    max_picture_bytes: int = 20 << 20
    has_error_flag: bool = True
    has_system_role: bool = False
    splits_text: bool = False
    """Whether neighbouring texts of the model's are pieces of one."""

    def declare(self, definition: Definition, strict: bool) -> Json:
        """Write one tool's declaration."""

    def read_reply(self, reply: Any) -> ModelReply | None:
        """Give the reply's calls and how it ended, or None if this is no reply of the API."""

    def read_item(self, item: Any, /) -> Iterable[tuple[Role, Part]]:
        """Read one item of a history, without its reasoning. Raise `ValueError` for what no other API could take."""

    def write_reply(self, texts: Sequence[Prose], calls: Sequence[ToolCall]) -> list[Json]:
        """Write the model's side. A call's arguments are a dict, or the text for a tool that `takes_text`."""

    def answer(self, answers: Answers, content: Sequence[Content] = ()) -> list[Json]:
        """Write the user's side: the results of one reply, and then anything else that the user gives."""

    def tool_list(self, declarations: list[Json]) -> list[Json]:
        return declarations

    def builtins(self) -> Sequence[Builtin]:
        return ()

    def takes_text(self, tool: AnyTool) -> bool:
        """Whether the tool is declared as one whose calls are bare text."""
        return False


def get(value: Any, *path: str) -> Any:
    """A field of a dict or of an SDK's object, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, _MAPPINGS) else getattr(value, key, None)
    return value


def plain(value: Any) -> Any:
    """An SDK's object as a dict without its null fields. Any other value stays as it is."""
    return value.model_dump(exclude_none=True, warnings=False) if hasattr(value, "model_dump") else value


def present(**fields: Any) -> Json:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value}


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def reply_of(items: Sequence[Any], stop: Stop, read_call: Callable[[Any], ToolCall | None]) -> ModelReply:
    """Make the reply that consists of these items, in which each call that the `stop` forbids has its refusal."""
    calls = []
    for item in items:
        if call := read_call(item):
            refusal = call.refusal or stop.refusal(is_last=item is items[-1])
            calls.append(call._replace(refusal=refusal) if refusal else call)
    return ModelReply(calls, stop.reason, stop.finished)


def call_of(name: str | None, arguments: object, call_id: str | None, id_key: str, **echo: object) -> ToolCall:
    """Make a call whose result must repeat its id under `id_key`, and also the fields of `echo` that have a value."""
    return ToolCall(name or "", arguments, call_id or "", present(**{id_key: call_id}, **echo))


def outside_call(call: ToolCall, group: str) -> ToolCall:
    """The call as one into the host's own namespace or toolset, which may have a tool with the name of ours."""
    name = f"{group}.{call.name}"
    refusal = Refusal("unknown_tool", f"Error: There is no tool named {name[:80]!r} here.")
    return call._replace(name=name, refusal=refusal)


def data_url(media: Media) -> str:
    return f"data:{media.mime_type};base64,{media.base64}"
