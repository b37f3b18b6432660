"""Print each speed ratio beside its target, as a Markdown table.

    python benchmarks/run.py [SUITE ...] [--chart FILE.svg]

The exit code is 1 if a target is missed.
"""

import argparse
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from chart import chart
from timing import Row, duration

SUITES = (
    "patch_speed",
    "files",
    "edits",
    "startup",
    "search",
    "rules",
    "settings",
    "commands",
    "network",
    "checkpoints",
    "interfaces",
    "turns",
    "history",
    "code_mode",
    "remote",
)


def verdict(row: Row) -> str:
    return "" if row.target is None else f"{round(row.target, 2):g} {'met' if row.ratio >= row.target else 'MISSED'}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", default=SUITES, metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--chart", type=Path, help="also draw the rows that have a peer")
    options = parser.parse_args()
    print("| work | beside | ours | theirs | times as fast | target |\n| --- | --- | --: | --: | --: | --- |")
    rows = []
    for suite in options.suites:
        for row in import_module(suite).rows():
            rows.append(row)
            cells = (row.work, row.beside, duration(row.ours), duration(row.theirs), f"{row.ratio:.2f}", verdict(row))
            print("| " + " | ".join(cells) + " |", flush=True)
    if options.chart:
        options.chart.write_text(chart([row for row in rows if (row.target or 0) >= 1]))
    return int(any(row.ratio < (row.target or 0) for row in rows))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as state:
        os.environ["XDG_STATE_HOME"] = state  # Checkpoints stay out of the real home folder.
        sys.exit(main())
