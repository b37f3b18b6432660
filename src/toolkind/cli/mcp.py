"""Serve the tools to an MCP client over standard input and output.

A call that needs approval is put to the client's user, if the client supports elicitation.

examples:
  toolkind mcp -n codex --mode ask
  toolkind mcp --grok
"""

from __future__ import annotations

import os
import signal
from argparse import ArgumentParser
from argparse import Namespace as Options
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from toolkind.cli.options import UsageError, open_session, report_problems

if TYPE_CHECKING:
    from toolkind.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--grok", action="store_true", help="serve the tools that hand work to the grok program instead"
    )


def run(options: Options) -> int:
    if find_spec("mcp") is None:
        raise UsageError("The MCP server needs an extra. In toolkind's source folder, run: pip install '.[mcp]'")
    if options.grok:
        return _serve_grok(options)
    with open_session(options) as session:
        return _serve(session, instructions=session.instructions())


def _serve_grok(options: Options) -> int:
    from toolkind.bridge import grok_tools
    from toolkind.bridge.envelope import in_envelope

    tools = grok_tools()
    names = [tool.name for tool in tools]
    options.tools = options.tools or ",".join(names)
    if not set(options.tools.replace(",", " ").split()) <= set(names):
        raise UsageError(f"With --grok, --tools chooses among: {', '.join(names)}.")
    # Without --mode, approval is left to the client, which asks before it calls a tool.
    permissions = None if options.mode else {"allow": names}
    options.mode = options.mode or _mode_for_grok(options)
    with open_session(options, extra_tools=tools, permissions=permissions) as session:
        return _serve(session, name="grok", reword=in_envelope)


def _mode_for_grok(options: Options) -> str:
    """The project's mode holds. One in the home folder is only how the client starts, and the client enforces it."""
    from toolkind.bridge.permissions import allows_full_access
    from toolkind.bridge.settings import BridgeSettings

    with open_session(Options(**vars(options) | {"no_home": True})) as project:
        mode = project.mode
    return "full-access" if mode == "workspace" and allows_full_access(BridgeSettings(os.environ)) else mode


def _serve(session: Session, **server_options: Any) -> int:
    import asyncio

    from toolkind.integrations.mcp import create_server, serve_stdio

    report_problems(session)
    _close_on_signals(session)
    asyncio.run(serve_stdio(create_server(session, **server_options)))
    return 0


def _close_on_signals(session: Session) -> None:
    """Hosts stop a server with a signal, and its commands must not outlive it."""

    def close(number: int, _: object) -> None:
        session.close()
        os._exit(128 + number)  # An orderly exit would wait for the thread that reads standard input.

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, close)
