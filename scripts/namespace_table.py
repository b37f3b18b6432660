"""Print the table of tools for docs/reference/namespaces.md."""

from toolkind import ToolKind
from toolkind.namespaces import surface
from toolkind.tools.tool import AnyTool

# The page describes the variations of these in prose.
COLUMNS = ("grok_build", "codex", "opencode", "claude", "gemini")


def cell(tools: list[AnyTool]) -> str:
    return ", ".join(f"(`{tool.name}`)" if tool.replaces or tool.on_request else f"`{tool.name}`" for tool in tools)


print(f"| kind | {' | '.join(COLUMNS)} |")
print("| --- " * (len(COLUMNS) + 1) + "|")
for kind in ToolKind:
    cells = [cell([tool for tool in surface(namespace).tools if tool.kind is kind]) for namespace in COLUMNS]
    if any(cells):
        print(f"| {kind} | {' | '.join(cells)} |")
