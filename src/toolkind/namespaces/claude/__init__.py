"""The tools of Claude Code."""

from toolkind.namespaces.claude import files, planning, search, services, shell, skill
from toolkind.tools.tool import Surface
from toolkind.tools.wrappers import as_reminders

SURFACE = Surface(
    (*files.TOOLS, *search.TOOLS, *shell.TOOLS, *planning.TOOLS, *services.TOOLS, *skill.TOOLS), as_reminders
)
