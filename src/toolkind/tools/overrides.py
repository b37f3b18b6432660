"""A host's changes to a namespace: other names and descriptions, and further tools."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from toolkind.actions.host import literal
from toolkind.tools.tool import AnyTool, Tool

# Every provider accepts names of these forms.
_TOOL_NAME = r"[A-Za-z_][A-Za-z0-9_-]{0,63}"
_PARAMETER_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,63}"


class Override(NamedTuple):
    """What the model is shown of a tool instead. Rules, hooks and allowlists keep to its own names."""

    name: str | None = None
    """The tool's new name."""
    parameters: Mapping[str, str] = {}
    """Maps a parameter's own name to its new one."""
    description: str | None = None
    """The new description, which is taken literally."""


def check_tool_name(name: str) -> str:
    if not re.fullmatch(_TOOL_NAME, name):
        raise ValueError(f"{name!r} cannot be a tool's name, which must match {_TOOL_NAME}.")
    return name


def check_tools(tools: Sequence[AnyTool]) -> None:
    for tool in tools:
        if not isinstance(tool, Tool):
            raise TypeError(f"{tool!r} is not a Tool. Make one with Tool(...) or host_tool(...).")
        check_tool_name(tool.name)
    if taken := _repeated(tool.name for tool in tools) or _repeated(tool.shown_name for tool in tools):
        raise ValueError(f"The name {taken!r} is taken: two tools of this session would have it.")


def check_parameters(tool: AnyTool, names: Iterable[str]) -> None:
    known = tool.accepted.get("properties", {})
    for name in names:
        if name not in known:
            raise ValueError(f"{tool.name} has no parameter {name!r}. It has: {', '.join(known) or 'none'}.")


def customised(
    tools: Sequence[AnyTool],
    extra: Sequence[AnyTool],
    overrides: Mapping[str, Override],
    foreign: Callable[[], Iterable[AnyTool]],
) -> Sequence[AnyTool]:
    """A namespace's tools and the host's, overridden. An override for another namespace's tool waits for a switch."""
    if not extra and not overrides:
        return tools
    tools = [*tools, *extra]
    unknown = overrides.keys() - {tool.name for tool in tools}
    if unknown and (unknown := unknown - {tool.name for tool in foreign()}):
        raise ValueError(f"There is no tool named {min(unknown)!r} to override, in any namespace.")
    tools = [_overridden(tool, overrides[tool.name]) if tool.name in overrides else tool for tool in tools]
    check_tools(tools)
    return tools


def _overridden(tool: AnyTool, override: Override) -> AnyTool:
    if override.parameters:
        _check_renaming(tool, override.parameters)
    return replace(
        tool,
        wire_name=tool.wire_name if override.name is None else check_tool_name(override.name),
        wire_parameters={**tool.wire_parameters, **override.parameters},
        description=literal(override.description) if override.description else tool.description,
    )


def _check_renaming(tool: AnyTool, renamed: Mapping[str, str]) -> None:
    check_parameters(tool, renamed)
    for new in renamed.values():
        if not re.fullmatch(_PARAMETER_NAME, new):
            raise ValueError(f"{new!r} cannot be a parameter's name, which must match {_PARAMETER_NAME}.")
    if taken := _repeated(renamed.get(name, name) for name in tool.accepted["properties"]):
        raise ValueError(f"The name {taken!r} is taken: two parameters of {tool.name} would have it.")


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
