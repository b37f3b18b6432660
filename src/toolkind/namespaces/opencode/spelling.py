"""What these tools add to the usual spelling of an action, when an old call is rewritten for them."""

from toolkind.actions.services import Delegate
from toolkind.tools.tool import Spelling

SPELLINGS = (Spelling("task", Delegate, lambda task: {"subagent_type": task.assignment.agent or "general"}),)
