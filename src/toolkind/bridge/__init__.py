"""The grok program on the workspace's machine, as a set of tools. Start at `grok_tools` below.

Each tool has a module, and runs as a `Job`. `program.py` starts grok under the `permissions.py` and `restrictions.py`
that apply, `transcript.py` reads its output, and `envelope.py` shapes the answer.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from toolkind.bridge import imagine, run, setup, x_search
from toolkind.bridge.envelope import Fields, reply
from toolkind.bridge.job import GrokRequest, Job
from toolkind.kinds import ToolKind
from toolkind.tools.tool import AnyTool, Tool


def grok_tools(environment: Mapping[str, str] | None = None) -> list[AnyTool]:
    """Make the tools for `Session(extra_tools=...)`. `environment` adds to the variables that they and grok see."""
    added = dict(environment or {})

    def tool(name: str, kind: ToolKind, about: str, request: type[GrokRequest], work: Callable[..., Fields]) -> AnyTool:
        return Tool(
            name,
            kind,
            about,
            request,
            action=lambda arguments: Job(work, arguments, added),
            render=lambda _arguments, fields, _names: reply(name, fields),
        )

    return [
        replace(tool("grok_setup", ToolKind.OTHER, setup.DESCRIPTION, GrokRequest, setup.setup), read_only=True),
        # A `task` is trusted to ask for itself, and grok cannot.
        tool("grok_run", ToolKind.OTHER, run.DESCRIPTION, run.RunRequest, partial(run.run, run.Conversations())),
        tool("grok_imagine", ToolKind.IMAGE_GEN, imagine.DESCRIPTION, imagine.ImagineRequest, imagine.imagine),
        tool("grok_x_search", ToolKind.WEB_SEARCH, x_search.DESCRIPTION, x_search.SearchRequest, x_search.x_search),
    ]
