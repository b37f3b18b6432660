"""The options that every subcommand shares, and the session that they describe."""

from __future__ import annotations

import os
import re
import sys
from argparse import ArgumentParser
from argparse import Namespace as Options
from typing import TYPE_CHECKING, Any

from toolkind.kinds import Namespace

if TYPE_CHECKING:
    from toolkind.backend.base import Backend
    from toolkind.commands.options import CommandOptions
    from toolkind.session import Session

_TOOL_ENTRY = re.compile(r"[^\s,(]+(?:\([^)]*\))?")  # A rule in parentheses may hold commas and blanks.


class UsageError(Exception):
    """The person's mistake, reported with exit code 2."""


def add_session_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("session")
    add = group.add_argument
    add("-C", "--root", default=".", metavar="DIR", help="the workspace (default: the current folder)")
    add("-n", "--namespace", metavar="NAME", help=f"{', '.join(Namespace)} (default: claude)")
    add("--model", metavar="ID", help="pick the namespace that this model was trained on")
    add("--mode", choices=["read-only", "ask", "workspace", "full-access"], help="default: workspace")
    add("--trust-project", action="store_true", help="load the project's allow rules, mode and hooks")
    add("--tools", metavar="A,B", help="only these tools: Claude names, native names or kinds")
    add("--extra-root", action="append", default=[], metavar="DIR", help="a further folder for the file tools")
    add("--allow-host", action="append", default=[], metavar="HOST", help="a host that confined commands may reach")
    add("--encoding", default="utf-8", metavar="CODEC", help="of files without a BOM (default: utf-8)")
    add("--via", metavar="COMMAND", help="work on another machine, where DIR then lies: 'ssh HOST' and the like")
    add("--checkpoints", default=True, metavar="DIR", help="where changes are kept, to be taken back")
    add("--no-home", action="store_true", help="leave out the rules and settings in your home folder")


def open_session(options: Options, **extra: Any) -> Session:
    from toolkind.session import Session

    extra.setdefault("tools", None if options.tools is None else _TOOL_ENTRY.findall(options.tools))
    try:
        return Session(
            options.root,
            options.namespace,
            model=options.model,
            mode=options.mode,
            trust_project=options.trust_project,
            extra_roots=options.extra_root,
            encoding=options.encoding,
            commands=_command_options(options.allow_host) if options.allow_host else None,
            backend=_remote(options.via) if options.via else None,
            checkpoints=options.checkpoints,
            home=None if options.no_home or options.via else os.path.expanduser("~"),
            **extra,
        )
    except (OSError, LookupError, ValueError) as error:
        raise UsageError(error) from None


def _command_options(hosts: list[str]) -> CommandOptions:
    from toolkind.commands.options import CommandOptions

    return CommandOptions(network=hosts)


def _remote(command: str) -> Backend:
    from toolkind.backend.remote import RemoteBackend

    return RemoteBackend(command)


def add_call_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tool", metavar="TOOL")
    parser.add_argument(
        "arguments", metavar="ARGS", nargs="?", default="{}", help="JSON, a patch, or - for standard input"
    )


def call_arguments(options: Options) -> str:
    from toolkind.text.encoding import decode

    data = sys.stdin.buffer.read() if options.arguments == "-" else os.fsencode(options.arguments)
    return decode(data, errors="surrogateescape")


def report_problems(session: Session) -> None:
    for problem in session.problems():
        print(f"toolkind: {problem}", file=sys.stderr)
