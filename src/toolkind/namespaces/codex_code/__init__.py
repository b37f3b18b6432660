"""Codex's code mode: the model writes JavaScript, which calls Codex's other tools."""

from toolkind.kinds import Namespace
from toolkind.namespaces.codex_code import inner, script
from toolkind.namespaces.shared.rule_wrappers import as_list
from toolkind.tools.tool import Surface

SURFACE = Surface(Namespace.CODEX_CODE, (*script.TOOLS, *inner.TOOLS), as_list)
