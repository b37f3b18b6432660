"""How these tools spell each action, for a history that was made with other tools."""

from toolkind.actions.run_command import RunCommand
from toolkind.namespaces.grok_build import spelling
from toolkind.tools.tool import Spelling

SPELLINGS = (*spelling.SPELLINGS, Spelling("run_terminal_cmd", RunCommand, spelling.command))
