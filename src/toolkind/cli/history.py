"""List the recent changes that sessions made in the workspace, newest first.

`toolkind restore ID` takes one back.
"""

import time
from argparse import ArgumentParser
from argparse import Namespace as Options

from toolkind.cli.options import open_session
from toolkind.cli.table import print_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--limit", type=int, default=20, metavar="N", help="how many to list (default: 20)")


def run(options: Options) -> int:
    from toolkind.workspace.preview import some_names

    with open_session(options) as session:
        changes = session.recent_changes()[: options.limit]
    if not changes:
        print(f"No changes are recorded for {session.root}.")
        return 0
    rows = []
    for change in changes:
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(change.time))
        rows.append((change.id, when, change.label[:60], some_names(change.names, 3)))
    print_table(("id", "time", "call", "changed"), rows)
    return 0
