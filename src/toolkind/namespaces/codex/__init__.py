"""The tools of Codex."""

from toolkind.namespaces.codex import files, planning, search, shell
from toolkind.tools.tool import Surface
from toolkind.tools.wrappers import as_list

SURFACE = Surface((*files.TOOLS, *search.TOOLS, *shell.TOOLS, *planning.TOOLS), as_list)
