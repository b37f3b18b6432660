"""The tools of Codex."""

from toolkind.kinds import Namespace
from toolkind.namespaces.codex import files, planning, shell
from toolkind.namespaces.shared.rule_wrappers import as_list
from toolkind.tools.tool import Surface

SURFACE = Surface(Namespace.CODEX, (*files.TOOLS, *shell.TOOLS, *planning.TOOLS), as_list)
