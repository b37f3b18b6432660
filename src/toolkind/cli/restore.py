"""Show the diff of one change that `toolkind history` lists, and take it back.

On a terminal it asks first. A file that has changed since makes it refuse, and the restore can be taken back in turn.
"""

import sys
from argparse import ArgumentParser
from argparse import Namespace as Options

from toolkind.cli.options import UsageError, open_session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="the change (default: the latest)")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask")
    parser.add_argument("--dry-run", action="store_true", help="only show the diff")


def run(options: Options) -> int:
    from toolkind.terminal import printable

    with open_session(options) as session:
        change = next((each for each in session.recent_changes() if options.id in (None, each.id)), None)
        if change is None:
            raise UsageError(f"The history of {session.root} has no {'such ' if options.id else ''}change.")
        print(printable(f"This is what `{change.label}` changed:\n{change.diff}"))
        if options.dry_run:
            return 0
        if sys.stdin.isatty() and not options.yes and not _confirmed():
            return 1
        result = session.undo(change.id)
    print(printable(result.text), file=sys.stderr if result.is_error else sys.stdout)
    return int(result.is_error)


def _confirmed() -> bool:
    print("Take it back? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
