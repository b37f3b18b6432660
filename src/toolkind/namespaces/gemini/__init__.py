"""The tools of Gemini CLI."""

from toolkind.kinds import Namespace
from toolkind.namespaces.gemini import files, planning, search, services, shell, skill
from toolkind.namespaces.shared.rule_wrappers import as_project_context
from toolkind.tools.tool import Surface

SURFACE = Surface(
    Namespace.GEMINI,
    (*files.TOOLS, *search.TOOLS, *shell.TOOLS, *planning.TOOLS, *services.TOOLS, *skill.TOOLS),
    as_project_context,
)
