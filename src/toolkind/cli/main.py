"""The `toolkind` command. Each subcommand is a function, whose docstring is its help."""

import atexit
import gc
import io
import logging
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from inspect import cleandoc
from pathlib import Path

from toolkind import __version__
from toolkind.cli import commands, explain, mcp
from toolkind.errors import BackendLost
from toolkind.kinds import Namespace

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_EXAMPLES = """\
examples:
  toolkind tools -n codex
  toolkind call Read '{"file_path": "README.md", "limit": 20}'
  toolkind call -n codex --dry-run apply_patch - < change.patch
  toolkind check Bash '{"command": "git push --force"}'
  toolkind explain src/app.py
  toolkind history
  toolkind mcp -n opencode

exit codes: 0 success, 1 the call failed or would not be allowed, 2 wrong usage"""


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Output is UTF-8 like the input, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if arguments is None:  # The process is ours. Collecting garbage among its imports, or at its exit, only slows it.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    options = _parser().parse_args(arguments)
    logging.getLogger("toolkind").addHandler(logging.NullHandler())  # The subcommands report problems themselves.
    try:
        code: int = options.run(options)
        sys.stdout.flush()
        return code
    except (commands.UsageError, BackendLost, ImportError) as error:
        print(f"toolkind: {error}", file=sys.stderr)
        return 2 if isinstance(error, commands.UsageError) else 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # The flush at exit would complain.
        return 141
    except KeyboardInterrupt:
        return 130


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is no whole number of zero or more")
    return int(text)


def _parser() -> ArgumentParser:
    about = "Coding tools for agents, in every vendor's wire format."
    parser = ArgumentParser("toolkind", None, about, _EXAMPLES, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--version", action="version", version=f"toolkind {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    session, call = _session_options(), _call_options()

    def subcommand(run: Callable[..., int], *shared: ArgumentParser) -> Callable[..., object]:
        """Add a subcommand, and give the function that adds its own options."""
        text = cleandoc(run.__doc__ or "")
        subparser = subparsers.add_parser(
            run.__name__,
            help=text.partition("\n")[0],
            description=text,
            parents=[*shared, session],
            formatter_class=RawDescriptionHelpFormatter,
        )
        subparser.set_defaults(run=run)
        return subparser.add_argument

    add = subcommand(commands.tools)
    add("--json", action="store_true", help="print the schemas, in MCP's shape")
    add("--provider", metavar="API", help="print the schemas in this API's shape, such as anthropic")

    add = subcommand(commands.call, call)
    add("--state", type=Path, metavar="FILE", help="carry on the session in this file, and update it")
    add("--dry-run", action="store_true", help="show the diff or command, and change nothing")
    add("-y", "--yes", action="store_true", help="approve the call if it asks")
    add("--json", action="store_true", help="print the whole result as JSON")

    add = subcommand(commands.check, call)
    add("--json", action="store_true", help="print the decision as JSON")

    add = subcommand(explain.explain)
    add("path", metavar="PATH", nargs="?", help="also say which rules a read of this file would bring")
    add("--json", action="store_true", help="print it all as JSON")

    add = subcommand(commands.history)
    add("--limit", type=_count, default=20, metavar="N", help="how many to list (default: 20)")

    add = subcommand(commands.restore)
    add("id", metavar="ID", nargs="?", help="the change (default: the latest)")
    add("-y", "--yes", action="store_true", help="do not ask")
    add("--dry-run", action="store_true", help="only show the diff")

    add = subcommand(mcp.mcp)
    add("--grok", action="store_true", help="serve the tools that hand work to the grok program instead")
    return parser


def _call_options() -> ArgumentParser:
    parser = ArgumentParser(add_help=False)
    add = parser.add_argument
    add("tool", metavar="TOOL")
    add("arguments", metavar="ARGS", nargs="?", default="{}", help="JSON, a patch, or - for standard input")
    return parser


def _session_options() -> ArgumentParser:
    parser = ArgumentParser(add_help=False)
    add = parser.add_argument_group("session").add_argument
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
    return parser
