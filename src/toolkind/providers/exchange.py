"""Exports a session's tools to a provider, and routes the provider's calls back to them."""

import json
from collections.abc import Sequence

from toolkind.aliases import claude_names
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.providers import mcp
from toolkind.providers.base import Builtin, Json, ToolCall
from toolkind.providers.dialect import fitted
from toolkind.providers.registry import provider_for
from toolkind.tools.overrides import HostTool
from toolkind.tools.tool import AnyTool, Names
from toolkind.tools.toolbox import Definition, Toolbox

# A built-in shell starts no tasks, so the tools that follow tasks are dropped unless another tool starts them.
_START_TASKS = (ToolKind.MONITOR, ToolKind.TASK)
_FOLLOW_TASKS = (ToolKind.BACKGROUND_TASK_ACTION, ToolKind.WAIT_TASKS_ACTION, ToolKind.KILL_TASK_ACTION)


class Exchange:
    def __init__(self, toolbox: Toolbox, offered_builtin: set[str]) -> None:
        """`offered_builtin` holds the providers whose last tool list had their built-in tools. `tools` updates it."""
        self.toolbox = toolbox
        self._offered_builtin = offered_builtin
        self._exports: dict[tuple[str | None, bool, bool], str] = {}

    def tools(self, provider: str | None, *, strict: bool, builtin: bool) -> list[Json]:
        key = provider, strict, builtin
        if key not in self._exports:
            self._exports[key] = json.dumps(self._export(*key))
        if provider and builtin:
            self._offered_builtin.add(provider)
        elif provider:
            self._offered_builtin.discard(provider)
        tools: list[Json] = json.loads(self._exports[key])  # The host may change its copy.
        return tools

    def route(self, call: ToolCall, provider: str, builtin: bool) -> tuple[str | AnyTool, object]:
        """Give the tool and the arguments that a call means. `builtin` says what the model was offered."""
        form = self._form_meant(call, provider, builtin)
        if form is None:
            return call.name, call.arguments
        tool, arguments = form.choose(call.arguments)
        if not self.toolbox.admits(tool):
            raise Failure("denied", f"This call is denied: this session has no {tool.kind.presentation_name} tool.")
        return tool, arguments

    def _export(self, name: str | None, strict: bool, builtin: bool) -> list[Json]:
        provider = None if name is None else provider_for(name)
        if strict and (provider is None or provider.strict is None):
            raise ValueError(f"The tools of {name or 'MCP'} have no strict mode.")
        if provider is None:
            return [mcp.declaration(definition) for definition in self.toolbox.definitions()]
        forms = [form for form in provider.builtins() if self._may_offer(form)] if builtin else []
        definitions = self._definitions_beside(forms) if forms else self.toolbox.definitions()
        dialect = provider.strict if strict and provider.strict else provider.dialect
        return [form.declaration for form in forms] + provider.declare(fitted(definitions, dialect), strict)

    def _may_offer(self, form: Builtin) -> bool:
        """A built-in form cannot be narrowed, so it is offered only if all of it may be used. Code mode has none."""
        return not self.toolbox.inner and all(map(self.toolbox.admits, form.tools))

    def _definitions_beside(self, forms: Sequence[Builtin]) -> list[Definition]:
        """The tools whose jobs the forms do not take over, with descriptions that speak of the forms."""
        new = [tool for form in forms for tool in form.tools]
        jobs = {job for tool in new for job in claude_names(tool.name)}
        offered = self.toolbox.offered
        kept = [tool for tool in offered if isinstance(tool, HostTool) or not claude_names(tool.name) & jobs]
        if "Bash" in jobs and not any(tool.kind in _START_TASKS for tool in kept):
            kept = [tool for tool in kept if isinstance(tool, HostTool) or tool.kind not in _FOLLOW_TASKS]
        if taken := {tool.shown_name for tool in kept} & {tool.shown_name for tool in new}:
            raise ValueError(f"The name {min(taken)!r} is taken: the provider's built-in tool has it.")
        names = {tool: Names([*new, *kept], tool, sandbox_limits=self.toolbox.sandbox_limits) for tool in kept}
        return [Definition(tool, tool.shown_name, names[tool].fill(tool.description), tool.schema()) for tool in kept]

    def _form_meant(self, call: ToolCall, provider: str, builtin: bool) -> Builtin | None:
        """OpenCode's `bash` has the name of Anthropic's. Only what the model was offered tells them apart."""
        is_own = any(tool.shown_name == call.name for tool in self.toolbox.offered)
        if is_own and not builtin:
            return None
        for form in provider_for(provider).builtins():
            if form.name == call.name:
                was_offered = builtin and self._may_offer(form)
                return form if was_offered or (not is_own and form.fits(call.arguments)) else None
        return None
