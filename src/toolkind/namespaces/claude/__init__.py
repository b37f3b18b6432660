"""The tools of Claude Code."""

from toolkind.kinds import Namespace
from toolkind.namespaces.claude import files, services, shell
from toolkind.tools.tool import Surface

SURFACE = Surface(Namespace.CLAUDE, (*files.TOOLS, *shell.TOOLS, *services.TOOLS))
