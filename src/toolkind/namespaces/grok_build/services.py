from toolkind.tools.tool import AnyTool

TOOLS: tuple[AnyTool, ...] = ()
CONCISE_TOOLS: tuple[AnyTool, ...] = ()
