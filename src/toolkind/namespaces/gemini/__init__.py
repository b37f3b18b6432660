"""The tools of Gemini CLI."""

from toolkind.kinds import Namespace
from toolkind.namespaces.gemini import files, services, shell
from toolkind.namespaces.shared.rule_wrappers import as_project_context
from toolkind.tools.tool import Surface

SURFACE = Surface(Namespace.GEMINI, (*files.TOOLS, *shell.TOOLS, *services.TOOLS), as_project_context)
