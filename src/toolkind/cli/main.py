"""The `toolkind` command. Each subcommand is a module with `add_arguments` and `run`."""

import atexit
import gc
import io
import logging
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence

from toolkind import __version__
from toolkind.cli import call, check, explain, history, mcp, restore, tools
from toolkind.cli.options import UsageError, add_session_options
from toolkind.errors import BackendLost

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


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "toolkind",
        description="Coding tools for agents, in every vendor's wire format.",
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"toolkind {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in (tools, call, check, explain, history, restore, mcp):
        about = module.__doc__ or ""
        command = commands.add_parser(
            module.__name__.rpartition(".")[2],
            help=about.partition("\n")[0],
            description=about,
            formatter_class=RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        add_session_options(command)
        command.set_defaults(run=module.run)
    return parser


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
    except (UsageError, BackendLost, ImportError) as error:
        print(f"toolkind: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # The flush at exit would complain.
        return 141
    except KeyboardInterrupt:
        return 130
