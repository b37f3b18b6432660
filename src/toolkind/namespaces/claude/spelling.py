"""What these tools add to the usual spelling of an action, when an old call is rewritten for them."""

from toolkind.actions.run_command import RunCommand
from toolkind.actions.web.fetch import FetchPage
from toolkind.tools.tool import Spelling

SPELLINGS = (
    Spelling("Bash", RunCommand, lambda run: {"dangerouslyDisableSandbox": run.leaves_sandbox or None}),
    Spelling("WebFetch", FetchPage, lambda _: {"prompt": "Show the page."}),
)
