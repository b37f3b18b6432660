"""Which tools a session may have, from lists of Claude names, native names and kinds."""

from collections.abc import Collection, Iterable, Sequence

from toolkind.aliases import ALIASES, KNOWN_TOOLS, Alias, claude_names
from toolkind.kinds import ToolKind, bare
from toolkind.tools.tool import AnyTool, HostTool

_EVERYTHING = "*"


def _tool_part(entry: str) -> str:
    """The tool that an entry names: `Bash` in `Bash(git diff:*)`, and `read_file` in `GrokBuild:read_file`."""
    return entry if isinstance(entry, ToolKind) else entry.partition("(")[0].rpartition(":")[2].strip()


def _is_scoped(entry: str) -> bool:
    return "(" in entry and not entry.endswith("(*)")


def _claude_names_of(entry: str) -> frozenset[str]:
    """The Claude names that an entry stands for."""
    if entry in ALIASES:
        return frozenset([ALIASES[entry].name])
    names = frozenset[str]() if isinstance(entry, ToolKind) else claude_names(entry)
    if entry == ToolKind.OTHER:
        return names
    return names | {alias.name for alias in ALIASES.values() if alias.kind == entry}


def _is_name_of(entry: str, tool: AnyTool) -> bool:
    if isinstance(entry, ToolKind):
        return tool.kind is entry
    server = entry.removesuffix("__*")
    return entry in (tool.name, tool.shown_name) or (server.startswith("mcp__") and tool.name.startswith(server + "__"))


def _covers(entry: str, tool: AnyTool, native: Collection[str]) -> bool:
    if _is_name_of(entry, tool) or entry == tool.kind:
        return True
    if entry in native and entry not in ALIASES:
        return False  # An exact name means that tool alone.
    return any(_stands_for(ALIASES[name], tool) for name in _claude_names_of(entry))


def _stands_for(alias: Alias, tool: AnyTool) -> bool:
    if tool.name in (*alias.tools, *alias.companions):
        return True
    # What a host's function does is unknown, so its kind counts only where no namespace has such a tool, as for LSP.
    if isinstance(tool, HostTool) and alias.tools:
        return False
    return alias.name in claude_names(tool.name, tool.kind)


def _listed(entries: Iterable[str]) -> list[str]:
    if isinstance(entries, str):
        raise TypeError("Give tool names as a list, not as one string.")
    return list(entries)


def _scopes(entries: Sequence[str]) -> dict[str, list[str]]:
    """The entries such as `Bash(git diff:*)` by tool, where the whole tool is not listed too."""
    whole = {_tool_part(entry) for entry in entries if not _is_scoped(entry)}
    scopes: dict[str, list[str]] = {}
    for entry in entries:
        name = _tool_part(entry)
        if whole.isdisjoint([name, _EVERYTHING]):
            scopes.setdefault(name, []).append(entry)
    return scopes


def _common_scopes(lists: Sequence[Sequence[str]]) -> dict[str, list[str]]:
    """Keep only the shared entries where several lists scope one tool, under whatever names."""
    scopes: dict[str, list[str]] = {}
    for entries in lists:
        earlier = dict(scopes)
        for name, rules in _scopes(entries).items():
            for other in earlier:
                if other == name or _claude_names_of(other) & _claude_names_of(name):
                    scopes[other] = rules = [rule for rule in earlier[other] if rule in rules]
            scopes[name] = rules
    return scopes


class Selection:
    """A tool must be on every list of allowed tools, the host's and an agent file's, and not be disallowed."""

    def __init__(self, allowlists: Iterable[Iterable[str] | None], *denylists: Iterable[str]) -> None:
        lists = [_listed(entries) for entries in allowlists if entries is not None]
        disallowed = [entry for entries in denylists for entry in _listed(entries)]
        self._named = [_tool_part(entry) for entries in lists for entry in entries]
        self._allowlists = [list(map(_tool_part, entries)) for entries in lists if _EVERYTHING not in entries]

        scopes = _common_scopes(lists)
        self.only = [entry for entries in scopes.values() for entry in entries]
        """Entries such as `Bash(git diff:*)`. The tool is offered, and the policy holds it to these rules."""
        self.never = [entry for entry in disallowed if _is_scoped(entry)]
        """The scoped entries that are disallowed, which become deny rules."""

        names = [_tool_part(entry) for entry in disallowed if not _is_scoped(entry)]
        names += [name for name, entries in scopes.items() if not entries]
        by_case = {bare(name): name for name in ALIASES}  # A restriction holds in any letter case.
        self._disallowed = [name if _claude_names_of(name) else by_case.get(bare(name), name) for name in names]

    def choose(self, tools: Sequence[AnyTool], requested: Collection[str]) -> tuple[list[AnyTool], list[AnyTool]]:
        """The tools to offer, and those to accept. `requested` names alternatives that suit the model."""
        native = {tool.name for tool in tools}
        permitted = [tool for tool in tools if self._permits(tool, native)]
        names = {tool.name for tool in permitted}

        def is_wanted(alternative: AnyTool) -> bool:
            if alternative.name in requested or alternative.name in self._named:
                return True
            return bool(self._allowlists) and names.isdisjoint(alternative.replaces)

        # Alternatives to the same tools are a family, and come together.
        replaced = {name for tool in permitted if is_wanted(tool) for name in tool.replaces}
        offered = [tool for tool in permitted if tool.name not in replaced and replaced.issuperset(tool.replaces)]
        offered = [tool for tool in offered if not tool.on_request or is_wanted(tool)]
        return offered, offered if self._allowlists else permitted

    def names(self, tool: str) -> bool:
        return tool in self._named

    def admits_foreign(self, tool: AnyTool) -> bool:
        """Whether another namespace's tool may run: only if all that it can do was asked for."""
        if tool.runs_scripts or self._is_disallowed(tool, ()):
            return False
        jobs = claude_names(tool.name, tool.kind)
        for entries in self._allowlists:
            granted = {job for entry in entries for job in _claude_names_of(entry)}
            if not jobs or not jobs <= granted:
                return False
        return True

    def unknown(self, tools: Sequence[AnyTool]) -> list[str]:
        """The entries that mean nothing, here or in any namespace."""
        known = {_EVERYTHING, *ToolKind, *KNOWN_TOOLS}
        entries = [entry for entry in (*self._named, *self._disallowed) if entry not in known]
        return [entry for entry in entries if not any(_is_name_of(entry, tool) for tool in tools)]

    def _permits(self, tool: AnyTool, native: Collection[str]) -> bool:
        if tool.runs_scripts:  # A script can do only what the other tools may.
            return tool.name not in self._disallowed
        for entries in self._allowlists:
            if not any(_covers(entry, tool, native) for entry in entries):
                return False
        return not self._is_disallowed(tool, native)

    def _is_disallowed(self, tool: AnyTool, native: Collection[str]) -> bool:
        # An alternative would be a way round the tool that it replaces.
        return any(
            entry == _EVERYTHING or entry in tool.replaces or _covers(entry, tool, native) for entry in self._disallowed
        )
