"""A tool: one wire form of an action."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from string import Formatter
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from toolkind.actions.base import Action, Media
from toolkind.aliases import ALIASES
from toolkind.errors import Failure
from toolkind.kinds import ToolKind, meaning
from toolkind.tools.repair import IgnoredKey, repair, unwrapped
from toolkind.tools.schema import Parameters, Schema, accepted_schema, offered_schema

if TYPE_CHECKING:
    from toolkind.project.project import Instruction

Arguments = TypeVar("Arguments", bound=BaseModel)
Outcome = TypeVar("Outcome")

Need = Literal["search", "web", "skills", "ask_user", "subagent", "web_search", "approver", "code"]
"""What a tool may need and a session may lack."""

_MAX_FAULTS_SHOWN = 5
_SAME_JOB = {ToolKind.LIST: ToolKind.LIST_DIR, ToolKind.WRITE: ToolKind.EDIT}
_USUAL_NEEDS: dict[ToolKind, Need] = {
    ToolKind.SEARCH: "search",
    ToolKind.LIST: "search",
    ToolKind.LIST_DIR: "search",
    ToolKind.WEB_FETCH: "web",
    ToolKind.WEB_SEARCH: "web_search",
    ToolKind.ASK_USER: "ask_user",
    ToolKind.TASK: "subagent",
    ToolKind.SKILL: "skills",
    ToolKind.ENTER_PLAN: "approver",
}


class Reply(NamedTuple):
    """What a tool renders when text alone will not do."""

    text: str
    """The text for the model."""
    is_error: bool = False
    """Whether the call is reported as failed."""
    media: Sequence[Media] = ()
    """The pictures for the model."""


class ScriptForm(NamedTuple):
    """What a call of a tool gives a script."""

    returns: str
    """The TypeScript type of the value."""
    value: Callable[[Any, Reply], object]
    """Makes the value from the outcome and the reply. The outcome is None if a hook has replaced the reply."""
    render: Callable[[Any, Any, Names], str | Reply] | None = None
    """Words the reply in place of the tool's own function."""


class Decoded(NamedTuple, Generic[Arguments]):
    """A call's arguments, repaired and checked."""

    arguments: Arguments
    """An instance of the tool's `parameters`."""
    fields: dict[str, Any]
    """The repaired arguments as JSON, under the tool's own parameter names."""
    repairs: list[str]
    """Each note says what was mended."""

    @property
    def ignored(self) -> int:
        """How many of the arguments were dropped because the tool has no such parameter."""
        return sum(isinstance(note, IgnoredKey) for note in self.repairs)


@dataclass(frozen=True, eq=False)
class Tool(Generic[Arguments, Outcome]):
    """Names, a schema, limits and wording. It does no I/O."""

    name: str
    """The name that a model calls."""
    kind: ToolKind
    """What it is for. Allowlists, rules and hooks cover it by this."""
    description: str
    """A template: `{read}` stands for the session's tool of that kind, and `{offset}` for that parameter."""
    parameters: type[Arguments]
    """The model of its arguments, usually a subclass of `Parameters`."""
    action: Callable[[Arguments], Action[Outcome]]
    """Turns the checked arguments into an action."""
    render: Callable[[Arguments, Outcome, Names], str | Reply]
    """Words the action's outcome for the model."""
    read_only: bool | None = None
    """Overrides the kind's default."""
    needs: Need | None = None
    """What a session must have for the tool to be offered."""
    freeform: bool = False
    """Whether its one parameter may come as bare text."""
    from_shell: bool = False
    """Whether its relative paths start at the shell's directory, rather than at the workspace's root."""
    replaces: tuple[str, ...] = ()
    """The tools that it is an alternative to. It is always accepted, but offered only on request, in their place."""
    peers: Mapping[ToolKind, str] = field(default_factory=dict)
    """What its messages call the tools of other kinds, where it comes with tools that the session does not list."""
    wire_name: str | None = None
    """The name that a host gave it instead. Aliases, rules and hooks go by `name`."""
    wire_parameters: Mapping[str, str] = field(default_factory=dict)
    """The names that a host gave its parameters instead."""
    on_request: bool = False
    """Whether it is always accepted, but offered only if a list of tools or the model's name asks for it."""
    general: bool = True
    """Whether it may be recommended as the tool of its kind. One for notebooks or pictures alone may not."""
    grammar: str | None = None
    """A Lark grammar for a freeform tool's text, for the APIs that take one."""
    runs_scripts: bool = False
    """Whether it starts or follows scripts. It is then offered in place of the other tools, which scripts call."""
    in_script: ScriptForm | None = None
    """What a call gives a script. Without this, the script gets a host's own value."""
    spells: Mapping[type, Callable[[Any], Mapping[str, Any]]] = field(default_factory=dict)
    """For each type of action, a function that gives this tool's arguments when `Session.translate` rewrites a call.

    They are laid over the usual arguments, such as `path`, and a None is left out.
    """

    @property
    def shown_name(self) -> str:
        """The name that the model is shown."""
        return self.wire_name or self.name

    @property
    def is_read_only(self) -> bool:
        """Whether its calls change nothing."""
        return self.kind.is_read_only if self.read_only is None else self.read_only

    @property
    def judged_kind(self) -> ToolKind:
        """The kind by which rules cover it. Those for commands cover a script's calls, and not the script."""
        return ToolKind.OTHER if self.runs_scripts else self.kind

    @cached_property
    def accepted(self) -> Schema:
        """The JSON Schema of all that it accepts, hidden parameters included."""
        return accepted_schema(self.parameters)

    def schema(self) -> Schema:
        """The JSON Schema that a model is shown: a new copy each time."""
        schema = offered_schema(self.accepted)
        schema["properties"] = {self.shown(name): node for name, node in schema.get("properties", {}).items()}
        if "required" in schema:
            schema["required"] = [self.shown(name) for name in schema["required"]]
        return schema

    def shown(self, parameter: str) -> str:
        """Give the name under which the model is shown a `parameter`."""
        return self.wire_parameters.get(parameter, parameter)

    def decode(self, arguments: object) -> Decoded[Arguments]:
        """Repair and check the `arguments` that a model sent."""
        text_field = next(iter(self.accepted["properties"])) if self.freeform else None
        given = unwrapped(arguments, self.wire_parameters, text_field)
        fields, repairs = repair(given, self.accepted, text_field=text_field)
        try:
            return Decoded(self.parameters.model_validate(fields), fields, repairs)
        except ValidationError as error:
            faults = error.errors(include_url=False, include_input=False)
            raise self._bad_arguments((fault["loc"], fault["msg"]) for fault in faults) from None

    def _bad_arguments(self, faults: Iterable[tuple[Iterable[object], str]]) -> Failure:
        """Word the first few faults. Each is the path to a value, and what is wrong with that."""
        parts = []
        for path, message in islice(faults, _MAX_FAULTS_SHOWN):
            where = ".".join(self.shown(str(step)) for step in path)
            parts.append(f"{where or 'arguments'}: {message}")
        return Failure("bad_arguments", f"Invalid arguments for {self.shown_name}. {'; '.join(parts)}.")


AnyTool = Tool[Any, Any]
"""A tool with any arguments and outcome."""


class HostTool(Tool[Any, object]):
    """A tool that runs a host's function, whose effects are unknown."""


class ToolClass(Parameters):
    """A tool written as one class, under `@declare`. Its fields are the parameters, and an instance is one call."""

    tool: ClassVar[AnyTool]


class _Declarable(Protocol[Outcome]):
    """The methods of a `ToolClass`. A type checker sees by this that `render` takes what the action gives."""

    def action(self) -> Action[Outcome]: ...

    def render(self, outcome: Outcome, names: Names, /) -> str | Reply: ...


def declare(
    name: str, kind: ToolKind, description: str, **options: Any
) -> Callable[[type[_Declarable[Outcome]]], object]:
    """Give a `ToolClass` its `tool`. The options are further fields of `Tool`, and `needs` follows from the kind."""
    options.setdefault("needs", _USUAL_NEEDS.get(kind))

    def decorate(cls: Any) -> object:
        cls.tool = Tool(name, kind, description, cls, cls.action, cls.render, **options)
        return cls

    return decorate


class Surface(NamedTuple):
    """All that a namespace is. A host can pass one of its own to `Session`, in place of a namespace's name."""

    name: str
    """The name that `session.namespace` and each result's envelope give."""
    tools: Sequence[AnyTool]
    """Its tools, in the order in which they are offered."""
    wrap_rules: Callable[[Sequence[Instruction]], str] | None = None
    """Makes the text that follows a read when it brings rule files. By default, each is a system reminder."""


class Names:
    """What one session calls its tools and their parameters.

    `names["read"]` is its tool of that kind, and `names["limit"]` is that parameter of the current tool. A parameter
    wins over a kind of the same name. `names["sandbox_limits"]` is a line about what its commands may do.
    """

    def __init__(
        self,
        tools: Sequence[AnyTool],
        current: AnyTool | None = None,
        is_offered: Callable[[AnyTool], bool] = lambda _: True,
        sandbox_limits: Callable[[], str] = str,
    ) -> None:
        self._sandbox_limits = sandbox_limits
        self._tools = tools
        self._current = current
        self._is_offered = is_offered

    def __getitem__(self, key: str) -> str:
        return self._find(key) or f"a tool of the kind {key}"

    def fill(self, template: str) -> str:
        """Fill in the `{names}` of a `template`. A sentence that names a tool which is not offered is left out."""
        keys = {key for _, key, _, _ in Formatter().parse(template) if key}
        names = {key: name for key in keys if (name := self._find(key)) is not None}
        if len(names) == len(keys):
            return template.format_map(names)
        lines = [_fill_line(line, names) for line in template.split("\n")]
        return "\n".join(filter(None, lines))

    def _find(self, key: str) -> str | None:
        if key == "sandbox_limits":
            return self._sandbox_limits()
        parameters = self._current.accepted.get("properties", {}) if self._current else {}
        if key not in parameters:
            if ToolKind(key) == key:
                return self._of_kind(ToolKind(key))
            if key in ALIASES:
                return self._first(tool for tool in self._tools if tool.name == key)
            key = next((name for name in parameters if meaning(name) == meaning(key)), key)
        return self._current.shown(key) if self._current else key

    def _of_kind(self, kind: ToolKind) -> str | None:
        if self._current and kind in self._current.peers:
            return self._current.peers[kind]
        for wanted in (kind, _SAME_JOB.get(kind)):
            if name := self._first(tool for tool in self._tools if tool.kind is wanted and tool.general):
                return name
        return None

    def _first(self, tools: Iterable[AnyTool]) -> str | None:
        return next((tool.shown_name for tool in tools if self._is_offered(tool)), None)


def _fill_line(line: str, names: Mapping[str, str]) -> str:
    """Fill in the line's sentences, and leave out each that has a key which the names lack."""
    bullet = "- " if line.startswith("- ") else ""
    kept = []
    for sentence in re.split(r"(?<=\.) (?=[A-Z{`])", line.removeprefix(bullet)):
        with suppress(KeyError):
            kept.append(sentence.format_map(names))
    return bullet + " ".join(kept) if kept else ""
