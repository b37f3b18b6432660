"""Which tools a session may have, from lists of Claude names, native names and kinds."""

from collections.abc import Collection, Iterable, Sequence

from toolkind.aliases import ALIASES, Alias, claude_names
from toolkind.kinds import ToolKind, bare
from toolkind.tools.tool import AnyTool

_EVERYTHING = "*"


def _head(entry: str) -> str:
    """`Bash` for `Bash(git diff:*)`, and `read_file` for `GrokBuild:read_file`."""
    return entry if isinstance(entry, ToolKind) else entry.partition("(")[0].rpartition(":")[2].strip()


def _is_scoped(entry: str) -> bool:
    return "(" in entry and not entry.endswith("(*)")


def _jobs(entry: str) -> frozenset[str]:
    """The Claude names that an entry stands for."""
    if entry in ALIASES:
        return frozenset([ALIASES[entry].name])
    of_kind = {alias.name for alias in ALIASES.values() if alias.kind == entry != ToolKind.OTHER}
    return frozenset(of_kind) | (frozenset() if isinstance(entry, ToolKind) else claude_names(entry))


def _names_it(entry: str, tool: AnyTool) -> bool:
    if isinstance(entry, ToolKind):
        return tool.kind is entry
    server = entry.removesuffix("__*")
    return entry in (tool.name, tool.shown_name) or (server.startswith("mcp__") and tool.name.startswith(server + "__"))


def _covers(entry: str, tool: AnyTool, native: Collection[str]) -> bool:
    if _names_it(entry, tool) or entry == tool.kind:
        return True
    if entry in native and entry not in ALIASES:
        return False  # an exact name means that tool alone
    aliases = [ALIASES[job] for job in _jobs(entry)]
    # Where no namespace has a tool for the job, as for LSP, the name means a host's tool of that kind.
    return any(
        tool.name in (*alias.tools, *alias.companions) if alias.tools else _is_only_of_kind(alias, tool)
        for alias in aliases
    )


def _is_only_of_kind(alias: Alias, tool: AnyTool) -> bool:
    return tool.kind is alias.kind and tool.kind not in (ToolKind.OTHER, ToolKind.EXECUTE)


def _listed(entries: Iterable[str]) -> list[str]:
    if isinstance(entries, str):
        raise TypeError("Give tool names as a list, not as one string.")
    return list(entries)


def _scopes(entries: Sequence[str]) -> dict[str, list[str]]:
    """The entries such as `Bash(git diff:*)` by tool, where the whole tool is not listed too."""
    whole = {_head(entry) for entry in entries if not _is_scoped(entry)}
    heads = [] if _EVERYTHING in whole else [_head(entry) for entry in entries if _head(entry) not in whole]
    return {head: [entry for entry in entries if _head(entry) == head] for head in heads}


def _common_scopes(lists: Sequence[Sequence[str]]) -> dict[str, list[str]]:
    """Where several lists scope one tool, under whatever names, only the entries that they share."""
    scopes: dict[str, list[str]] = {}
    for entries in lists:
        earlier = dict(scopes)
        for head, rules in _scopes(entries).items():
            for other in (other for other in earlier if other == head or _jobs(other) & _jobs(head)):
                scopes[other] = rules = [rule for rule in earlier[other] if rule in rules]
            scopes[head] = rules
    return scopes


class Selection:
    """A tool must be on every list of allowed tools, the host's and an agent file's, and not be disallowed."""

    def __init__(self, allowlists: Iterable[Iterable[str] | None], *denylists: Iterable[str]) -> None:
        lists = [_listed(entries) for entries in allowlists if entries is not None]
        disallowed = [entry for entries in denylists for entry in _listed(entries)]
        self._named = [_head(entry) for entries in lists for entry in entries]
        self._limits = [list(map(_head, entries)) for entries in lists if _EVERYTHING not in entries]

        scopes = _common_scopes(lists)
        self.only = [entry for entries in scopes.values() for entry in entries]
        """Entries such as `Bash(git diff:*)`. The tool is offered, and the policy holds it to these rules."""
        self.never = [entry for entry in disallowed if _is_scoped(entry)]
        """The same for what is disallowed: deny rules."""

        by_case = {bare(name): name for name in ALIASES}  # a restriction holds whatever its letter case
        heads = [_head(entry) for entry in disallowed if not _is_scoped(entry)]
        heads += [head for head, entries in scopes.items() if not entries]
        self._disallowed = [head if _jobs(head) else by_case.get(bare(head), head) for head in heads]

    def choose(self, tools: Sequence[AnyTool], requested: Collection[str]) -> tuple[list[AnyTool], list[AnyTool]]:
        """The tools to offer, and those to accept. `requested` names alternatives that suit the model."""
        native = {tool.name for tool in tools}
        permitted = [tool for tool in tools if self._permits(tool, native)]
        names = {tool.name for tool in permitted}

        def is_wanted(alternative: AnyTool) -> bool:
            asked = alternative.name in requested or alternative.name in self._named
            return asked or (bool(self._limits) and not names.intersection(alternative.replaces))

        # Alternatives to the same tools are a family, and come together.
        replaced = {name for tool in permitted if is_wanted(tool) for name in tool.replaces}
        offered = [tool for tool in permitted if tool.name not in replaced and replaced.issuperset(tool.replaces)]
        return offered, offered if self._limits else permitted

    def names(self, tool: str) -> bool:
        return tool in self._named

    def admits_foreign(self, tool: AnyTool) -> bool:
        """Whether another namespace's tool may run: only if all that it can do was asked for."""
        jobs = claude_names(tool.name)
        granted = ({job for entry in entries for job in _jobs(entry)} for entries in self._limits)
        return all(jobs and jobs <= each for each in granted) and not self._is_disallowed(tool, ())

    def unknown(self, tools: Sequence[AnyTool]) -> list[str]:
        """The entries that mean nothing, here or in any namespace."""
        companions = {name for alias in ALIASES.values() for name in alias.companions}
        return [
            entry
            for entry in (*self._named, *self._disallowed)
            if not (entry == _EVERYTHING or entry == ToolKind(entry) or entry in companions or _jobs(entry))
            and not any(_names_it(entry, tool) for tool in tools)
        ]

    def _permits(self, tool: AnyTool, native: Collection[str]) -> bool:
        allowed = all(any(_covers(entry, tool, native) for entry in entries) for entries in self._limits)
        return allowed and not self._is_disallowed(tool, native)

    def _is_disallowed(self, tool: AnyTool, native: Collection[str]) -> bool:
        # An alternative would be a way round the tool that it replaces.
        return any(
            entry == _EVERYTHING or entry in tool.replaces or _covers(entry, tool, native) for entry in self._disallowed
        )
