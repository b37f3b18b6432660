"""The tools of Grok Build with fewer words."""

from toolkind.kinds import Namespace
from toolkind.namespaces.grok_build import planning, search, services
from toolkind.namespaces.grok_build_concise import files, shell
from toolkind.namespaces.shared.rule_wrappers import as_list
from toolkind.tools.tool import Surface

SURFACE = Surface(
    Namespace.GROK_BUILD_CONCISE,
    (*files.TOOLS, *search.TOOLS, *shell.TOOLS, *planning.TOOLS, *services.CONCISE_TOOLS),
    as_list,
)
