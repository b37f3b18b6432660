"""The subcommand `mcp`. It loads the MCP SDK late, since that takes a second."""

from __future__ import annotations

import os
import signal
from argparse import Namespace as Options
from importlib.util import find_spec
from typing import Any

import toolkind
from toolkind.cli.commands import UsageError, open_session, report_problems


def mcp(options: Options) -> int:
    """Serve the tools to an MCP client over standard input and output.

    A call that needs approval is put to the client's user, if the client supports elicitation.

    examples:
      toolkind mcp -n codex --mode ask
      toolkind mcp --grok
    """
    if find_spec("mcp") is None:
        raise UsageError("The MCP server needs an extra. In toolkind's source folder, run: pip install '.[mcp]'")
    if options.grok:
        return _serve_grok(options)
    with open_session(options) as session:
        return _serve(session, instructions=session.instructions())


def _serve_grok(options: Options) -> int:
    from toolkind.bridge import grok_tools
    from toolkind.bridge.envelope import in_envelope
    from toolkind.bridge.settings import BridgeSettings

    tools = grok_tools()
    names = [tool.name for tool in tools]
    options.tools = options.tools or ",".join(names)
    if not set(options.tools.replace(",", " ").split()) <= set(names):
        raise UsageError(f"With --grok, --tools chooses among: {', '.join(names)}.")
    permissions = None
    if not options.mode:
        permissions = {"allow": names}  # Approval is left to the client, which asks before it calls a tool.
        # The project's mode holds. One in the home folder is only how the client starts, and the client enforces it.
        with open_session(Options(**vars(options) | {"no_home": True})) as project:
            options.mode = project.mode
        if options.mode == "workspace" and BridgeSettings(os.environ).allows_full_access:
            options.mode = "full-access"
    with open_session(options, extra_tools=tools, permissions=permissions) as session:
        return _serve(session, name="grok", reword=in_envelope)


def _serve(session: toolkind.Session, **server_options: Any) -> int:
    import asyncio

    from toolkind.integrations.mcp import create_server, serve_stdio

    def close(number: int, _: object) -> None:
        session.close()
        os._exit(128 + number)  # An orderly exit would wait for the thread that reads standard input.

    report_problems(session)
    # Hosts stop a server with a signal, and its commands must not outlive it.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, close)
    asyncio.run(serve_stdio(create_server(session, **server_options)))
    return 0
