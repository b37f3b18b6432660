"""A tool: one wire form of an action."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from toolkind.actions.base import Action, Media
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.tools.repair import repair
from toolkind.tools.schema import Schema, accepted_schema, offered_schema
from toolkind.tools.spellings import meaning

if TYPE_CHECKING:
    from toolkind.project.project import Instruction

Arguments = TypeVar("Arguments", bound=BaseModel)
Outcome = TypeVar("Outcome")

Need = Literal["search", "web", "skills", "ask_user", "subagent", "web_search", "approver"]
"""Backing that a session may lack."""

_MAX_ERRORS_SHOWN = 5
_SAME_JOB = {ToolKind.LIST: ToolKind.LIST_DIR, ToolKind.WRITE: ToolKind.EDIT}


class Reply(NamedTuple):
    """What a tool renders when text alone will not do."""

    text: str
    is_error: bool = False
    media: Sequence[Media] = ()


class Decoded(NamedTuple, Generic[Arguments]):
    arguments: Arguments
    fields: dict[str, Any]
    """The repaired arguments as JSON, under the tool's own parameter names."""
    repairs: list[str]


@dataclass(frozen=True, eq=False)
class Tool(Generic[Arguments, Outcome]):
    """Names, a schema, limits and wording. It does no I/O."""

    name: str
    kind: ToolKind
    description: str
    """A template: `{read}` stands for the session's tool of that kind, and `{offset}` for that parameter."""
    parameters: type[Arguments]
    action: Callable[[Arguments], Action[Outcome]]
    render: Callable[[Arguments, Outcome, Names], str | Reply]
    read_only: bool | None = None
    """Overrides the kind's default."""
    needs: Need | None = None
    freeform: bool = False
    """Whether its one parameter may come as bare text."""
    from_shell: bool = False
    """Whether its relative paths start at the shell's directory, rather than at the workspace's root."""
    replaces: tuple[str, ...] = ()
    """It is an alternative to these tools: always accepted, but offered only on request and then in their place."""
    peers: Mapping[ToolKind, str] = field(default_factory=dict)
    """What its messages call the tools of other kinds, where it comes with tools that the session does not list."""
    wire_name: str | None = None
    """The name that a host gave it instead. Aliases, rules and hooks go by `name`."""
    wire_parameters: Mapping[str, str] = field(default_factory=dict)
    """The names that a host gave its parameters instead."""

    @property
    def shown_name(self) -> str:
        return self.wire_name or self.name

    @property
    def is_read_only(self) -> bool:
        return self.kind.is_read_only if self.read_only is None else self.read_only

    @cached_property
    def accepted(self) -> Schema:
        return accepted_schema(self.parameters)

    def schema(self) -> Schema:
        """The JSON Schema that a model is shown: a new copy each time."""
        schema = offered_schema(self.accepted)
        schema["properties"] = {self.shown(name): node for name, node in schema.get("properties", {}).items()}
        if "required" in schema:
            schema["required"] = [self.shown(name) for name in schema["required"]]
        return schema

    def shown(self, parameter: str) -> str:
        return self.wire_parameters.get(parameter, parameter)

    def decode(self, arguments: object) -> Decoded[Arguments]:
        fields, repairs = repair(arguments, self.accepted, freeform=self.freeform, renamed=self.wire_parameters)
        try:
            return Decoded(self.parameters.model_validate(fields), fields, repairs)
        except ValidationError as error:
            faults = [
                f"{'.'.join(self.shown(str(part)) for part in fault['loc']) or 'arguments'}: {fault['msg']}"
                for fault in error.errors(include_url=False, include_input=False)[:_MAX_ERRORS_SHOWN]
            ]
            raise Failure("bad_arguments", f"Invalid arguments for {self.shown_name}. {'; '.join(faults)}.") from None


AnyTool = Tool[Any, Any]


class Surface(NamedTuple):
    """All that a namespace is."""

    tools: Sequence[AnyTool]
    wrap_rules: Callable[[Sequence[Instruction]], str]
    """The text that follows a read when it brings rule files."""


class Names:
    """`names["read"]` is the session's tool of that kind, and `names["limit"]` the current tool's parameter."""

    def __init__(self, offered: Sequence[AnyTool], current: AnyTool | None = None) -> None:
        self._offered = offered
        self._current = current

    def __getitem__(self, key: str) -> str:
        kind = ToolKind(key)
        return self.tool(kind) if kind == key else self.parameter(key)

    def tool(self, kind: ToolKind) -> str:
        if self._current and kind in self._current.peers:
            return self._current.peers[kind]
        for wanted in (kind, _SAME_JOB.get(kind)):
            for tool in self._offered:
                if tool.kind is wanted:
                    return tool.shown_name
        return f"a {kind.presentation_name.lower()} tool"

    def parameter(self, name: str) -> str:
        if self._current is None:
            return name
        known = self._current.accepted.get("properties", {})
        own = name if name in known else next((other for other in known if meaning(other) == meaning(name)), name)
        return self._current.shown(own)

    def fill(self, template: str) -> str:
        return template.format_map(self)

    def explain(self, failure: Failure, *, nothing_written: bool = False) -> str:
        """The one wording of failures. It reads as a failure by itself, since some APIs have no flag for that."""
        closing = " ".join(filter(None, ("Nothing was written." * nothing_written, self.fill(failure.advice))))
        return "\n".join(filter(None, (f"Error: {failure.problem}", failure.excerpt, closing)))
