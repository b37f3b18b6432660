from toolkind.tools.tool import AnyTool

TOOLS: tuple[AnyTool, ...] = ()
