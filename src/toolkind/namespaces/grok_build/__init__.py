"""The tools of Grok Build."""

from toolkind.kinds import Namespace
from toolkind.namespaces.grok_build import files, services, shell
from toolkind.namespaces.shared.rule_wrappers import as_list
from toolkind.tools.tool import Surface

SURFACE = Surface(Namespace.GROK_BUILD, (*files.TOOLS, *shell.TOOLS, *services.TOOLS), as_list)
