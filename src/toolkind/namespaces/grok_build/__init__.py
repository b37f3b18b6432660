"""The tools of Grok Build."""

from toolkind.namespaces.grok_build import files, planning, search, services, shell
from toolkind.tools.tool import Surface
from toolkind.tools.wrappers import as_list

SURFACE = Surface((*files.TOOLS, *search.TOOLS, *shell.TOOLS, *planning.TOOLS, *services.TOOLS), as_list)
