"""The grok program on the workspace's machine, as a set of tools. Start at `grok_tools` below.

Each tool has a module, and runs as a `Job`. `program.py` starts grok under the `permissions.py` and `restrictions.py`
that apply, `transcript.py` reads its output, and `envelope.py` shapes the answer.
"""

from collections.abc import Mapping
from functools import partial

from toolkind.bridge import imagine, run, setup, x_search
from toolkind.bridge.conversations import Conversations
from toolkind.bridge.envelope import Fields, reply
from toolkind.bridge.job import Job
from toolkind.kinds import ToolKind
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import AnyTool, Reply, Tool


def grok_tools(environment: Mapping[str, str] | None = None) -> list[AnyTool]:
    """Make the tools for `Session(extra_tools=...)`. `environment` adds to the variables that they and grok see."""
    added, conversations = dict(environment or {}), Conversations()
    return [
        Tool(
            "grok_setup",
            ToolKind.OTHER,
            setup.DESCRIPTION,
            Parameters,
            lambda _: Job(setup.setup, added),
            partial(_render, "grok_setup"),
            read_only=True,
        ),
        Tool(
            "grok_run",
            ToolKind.OTHER,  # A `task` is trusted to ask for itself, and grok cannot.
            run.DESCRIPTION,
            run.RunRequest,
            lambda request: Job(partial(run.run, conversations, request), added, (request.folder(),)),
            partial(_render, "grok_run"),
        ),
        Tool(
            "grok_imagine",
            ToolKind.IMAGE_GEN,
            imagine.DESCRIPTION,
            imagine.ImagineRequest,
            lambda request: Job(partial(imagine.imagine, request), added, (request.folder(), request.destination())),
            partial(_render, "grok_imagine"),
        ),
        Tool(
            "grok_x_search",
            ToolKind.WEB_SEARCH,
            x_search.DESCRIPTION,
            x_search.SearchRequest,
            lambda request: Job(partial(x_search.x_search, request), added, (request.folder(),)),
            partial(_render, "grok_x_search"),
        ),
    ]


def _render(name: str, _request: object, fields: Fields, _names: object) -> Reply:
    return reply(name, fields)
