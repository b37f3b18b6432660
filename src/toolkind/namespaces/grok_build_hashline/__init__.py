"""The tools of Grok Build with line anchors in place of quoted text."""

from toolkind.kinds import Namespace
from toolkind.namespaces.grok_build import planning, services, shell
from toolkind.namespaces.grok_build_hashline import files, search
from toolkind.namespaces.shared.rule_wrappers import as_list
from toolkind.tools.tool import Surface

SURFACE = Surface(
    Namespace.GROK_BUILD_HASHLINE,
    (*files.TOOLS, *search.TOOLS, *shell.TOOLS, *planning.TOOLS, *services.TOOLS),
    as_list,
)
