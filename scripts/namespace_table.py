"""Print the table of tools for docs/reference/namespaces.md."""

from toolkind import Namespace, ToolKind
from toolkind.namespaces import surface
from toolkind.tools.tool import AnyTool


def cell(tools: list[AnyTool]) -> str:
    return ", ".join(f"(`{tool.name}`)" if tool.replaces else f"`{tool.name}`" for tool in tools)


print(f"| kind | {' | '.join(Namespace)} |")
print("| --- " * (len(Namespace) + 1) + "|")
for kind in ToolKind:
    cells = [cell([tool for tool in surface(namespace).tools if tool.kind is kind]) for namespace in Namespace]
    if any(cells):
        print(f"| {kind} | {' | '.join(cells)} |")
