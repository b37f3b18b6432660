"""Declares tools in the shape of MCP's `tools/list`."""

from toolkind.kinds import ToolKind
from toolkind.providers.base import Json
from toolkind.tools.toolbox import Definition

# These change only what the session remembers, or nothing.
_HARMLESS = (ToolKind.PLAN, ToolKind.SKILL, ToolKind.WAIT_TASKS_ACTION, ToolKind.GOAL_UPDATE, ToolKind.SEARCH_TOOL)
_IDEMPOTENT = (ToolKind.WRITE, ToolKind.DELETE, ToolKind.KILL_TASK_ACTION)
_WEB = {ToolKind.WEB_SEARCH, ToolKind.WEB_FETCH}
_LOCAL = {*_HARMLESS, *_IDEMPOTENT, ToolKind.EDIT, ToolKind.MOVE, *(kind for kind in ToolKind if kind.is_read_only)}


def declaration(definition: Definition) -> Json:
    tool, name, description, schema = definition
    # All four are given, since a client takes a missing hint for the worst case.
    annotations = {
        "readOnlyHint": tool.is_read_only,
        "destructiveHint": not tool.is_read_only and tool.kind not in _HARMLESS,
        "idempotentHint": tool.is_read_only or tool.kind in _IDEMPOTENT,
        "openWorldHint": tool.kind in _WEB or tool.kind not in _LOCAL,
    }
    return {
        "name": name,
        "description": description,
        "inputSchema": schema,
        "annotations": annotations,
        "_meta": {"toolkind/kind": tool.kind.value},
    }
