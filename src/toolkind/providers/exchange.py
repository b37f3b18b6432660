"""Exports a session's tools to a provider, and routes the provider's calls back to them."""

import json
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from toolkind.aliases import claude_names
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.providers import mcp
from toolkind.providers.base import Builtin, Json, ToolCall
from toolkind.providers.dialect import fitted
from toolkind.providers.registry import provider_for
from toolkind.tools.tool import AnyTool, HostTool, Names
from toolkind.tools.toolbox import Definition, Toolbox

# A built-in shell starts no tasks, so the tools that follow tasks are dropped unless another tool starts them.
_START_TASKS = (ToolKind.MONITOR, ToolKind.TASK)
_FOLLOW_TASKS = (ToolKind.BACKGROUND_TASK_ACTION, ToolKind.WAIT_TASKS_ACTION, ToolKind.KILL_TASK_ACTION)

_exports = WeakKeyDictionary[Toolbox, dict[object, str]]()
"""Each toolbox's lists as JSON text, so that they stay the same bytes and the host may change its copy."""


def export(toolbox: Toolbox, provider: str | None, *, strict: bool, builtin: bool) -> list[Json]:
    lists, key = _exports.setdefault(toolbox, {}), (provider, strict, builtin)
    if key not in lists:
        lists[key] = json.dumps(_declarations(toolbox, *key))
    tools: list[Json] = json.loads(lists[key])
    return tools


def _declarations(toolbox: Toolbox, name: str | None, strict: bool, builtin: bool) -> list[Json]:
    provider = None if name is None else provider_for(name)
    if strict and (provider is None or provider.strict is None):
        raise ValueError(f"The tools of {name or 'MCP'} have no strict mode.")
    if provider is None:
        return [mcp.declaration(definition) for definition in toolbox.definitions()]
    forms = [form for form in provider.builtins() if _may_offer(toolbox, form)] if builtin else []
    definitions = _definitions_beside(toolbox, forms) if forms else toolbox.definitions()
    dialect = provider.strict if strict and provider.strict else provider.dialect
    declarations = [provider.declare(definition, strict) for definition in fitted(definitions, dialect)]
    return [form.declaration for form in forms] + provider.tool_list(declarations)


def _may_offer(toolbox: Toolbox, form: Builtin) -> bool:
    """A built-in form cannot be narrowed, so it is offered only if all of it may be used. Code mode has none."""
    return not toolbox.inner and all(map(toolbox.admits, form.tools))


def _definitions_beside(toolbox: Toolbox, forms: Sequence[Builtin]) -> list[Definition]:
    """The tools whose jobs the forms do not take over, with descriptions that speak of the forms."""
    new = [tool for form in forms for tool in form.tools]
    jobs = {job for tool in new for job in claude_names(tool.name)}
    kept = [tool for tool in toolbox.offered if isinstance(tool, HostTool) or not claude_names(tool.name) & jobs]
    if "Bash" in jobs and not any(tool.kind in _START_TASKS for tool in kept):
        kept = [tool for tool in kept if isinstance(tool, HostTool) or tool.kind not in _FOLLOW_TASKS]
    if taken := {tool.shown_name for tool in kept} & {tool.shown_name for tool in new}:
        raise ValueError(f"The name {min(taken)!r} is taken: the provider's built-in tool has it.")
    names = {tool: Names([*new, *kept], tool, sandbox_limits=toolbox.sandbox_limits) for tool in kept}
    return [Definition(tool, tool.shown_name, names[tool].fill(tool.description), tool.schema()) for tool in kept]


def route(toolbox: Toolbox, call: ToolCall, provider: str, builtin: bool) -> tuple[str | AnyTool, object]:
    """Give the tool and the arguments that a call means. `builtin` says whether built-in tools were offered.

    OpenCode's `bash` has the name of Anthropic's, and only what the model was offered tells them apart.
    """
    is_own = any(tool.shown_name == call.name for tool in toolbox.offered)
    for form in provider_for(provider).builtins() if builtin or not is_own else ():
        was_offered = builtin and _may_offer(toolbox, form)
        if form.name == call.name and (was_offered or (not is_own and form.fits(call.arguments))):
            tool, arguments = form.meaning(call.arguments)
            if not toolbox.admits(tool):
                kind = tool.kind.presentation_name
                raise Failure("denied", f"This call is denied: this session has no {kind} tool.")
            return tool, arguments
    return call.name, call.arguments
