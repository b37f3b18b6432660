"""What these tools add to the usual spelling of an action, when an old call is rewritten for them."""

from toolkind.actions.run_command import RunCommand
from toolkind.namespaces.grok_build import spelling
from toolkind.tools.tool import Spelling

SPELLINGS = (*spelling.SPELLINGS, Spelling("run_terminal_cmd", RunCommand, spelling.described))
