"""The tools of OpenCode."""

from toolkind.kinds import Namespace
from toolkind.namespaces.opencode import files, services, shell
from toolkind.namespaces.shared.rule_wrappers import as_one_reminder
from toolkind.tools.tool import Surface

SURFACE = Surface(Namespace.OPENCODE, (*files.TOOLS, *shell.TOOLS, *services.TOOLS), as_one_reminder)
