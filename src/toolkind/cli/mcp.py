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
from typing import TYPE_CHECKING

from toolkind.cli.options import UsageError, open_session, report_problems

if TYPE_CHECKING:
    from toolkind.session import Session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--grok", action="store_true", help="serve the tools that hand work to the grok program instead")


def run(options: Options) -> int:
    if find_spec("mcp") is None:
        raise UsageError("The MCP server needs an extra. Install it with: pip install 'toolkind[mcp]'")
    import asyncio

    from toolkind.integrations.mcp import create_server, serve_stdio

    with open_session(options) as session:
        report_problems(session)
        _close_on_signals(session)
        asyncio.run(serve_stdio(create_server(session, instructions=session.instructions())))
    return 0


def _close_on_signals(session: Session) -> None:
    """Hosts stop a server with a signal, and its commands must not outlive it."""

    def close(number: int, _: object) -> None:
        session.close()
        os._exit(128 + number)  # an orderly exit would wait for the thread that reads standard input

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, close)
