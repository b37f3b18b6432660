"""The tools of Grok Build."""

from toolkind.kinds import Namespace
from toolkind.namespaces.grok_build import files, planning, search, services, shell
from toolkind.namespaces.shared.rule_wrappers import as_list
from toolkind.tools.tool import Surface

SURFACE = Surface(
    Namespace.GROK_BUILD,
    (*files.TOOLS, *search.TOOLS, *shell.TOOLS, *planning.TOOLS, *services.TOOLS),
    as_list,
)
