"""The tools of OpenCode."""

from toolkind.kinds import Namespace
from toolkind.namespaces.opencode import files, planning, search, services, shell, skill
from toolkind.namespaces.shared.rule_wrappers import as_one_reminder
from toolkind.tools.tool import Surface

SURFACE = Surface(
    Namespace.OPENCODE,
    (*files.TOOLS, *search.TOOLS, *shell.TOOLS, *planning.TOOLS, *services.TOOLS, *skill.TOOLS),
    as_one_reminder,
)
