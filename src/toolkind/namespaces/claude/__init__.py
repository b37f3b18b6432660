"""The tools of Claude Code."""

from toolkind.kinds import Namespace
from toolkind.namespaces.claude import files, planning, search, services, shell, skill
from toolkind.tools.tool import Surface

SURFACE = Surface(
    Namespace.CLAUDE, (*files.TOOLS, *search.TOOLS, *shell.TOOLS, *planning.TOOLS, *services.TOOLS, *skill.TOOLS)
)
