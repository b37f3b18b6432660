"""Show the project's rule files, skills, agents, permission rules and hooks, and what is wrong with them.

examples:
  toolkind explain
  toolkind explain src/app.py --trust-project --json
"""

from __future__ import annotations

import json
from argparse import ArgumentParser
from argparse import Namespace as Options
from collections.abc import Sequence
from typing import TYPE_CHECKING

from toolkind.cli.options import UsageError, open_session
from toolkind.cli.table import print_table

if TYPE_CHECKING:
    from toolkind.policy.explain import HookEntry, RuleEntry
    from toolkind.project.explain import Entry


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="?", help="also say which rules a read of this file would bring")
    parser.add_argument("--json", action="store_true", help="print it all as JSON")


def run(options: Options) -> int:
    with open_session(options) as session:
        try:
            files = session.explain_files(options.path)
        except ValueError as error:
            raise UsageError(error) from None
        policy = session.explain_policy()
        problems = list(dict.fromkeys([*files.problems, *session.problems()]))
    if options.json:
        lists = {"files": files.entries, "rules": policy.rules, "hooks": policy.hooks, "problems": problems}
        facts = {name: [row._asdict() for row in rows] for name, rows in lists.items()}  # type: ignore[attr-defined]
        print(json.dumps({"mode": policy.mode, "mode_source": policy.mode_source, **facts}, indent=2))
        return 0

    def section(header: Sequence[str], rows: Sequence[Sequence[object]], otherwise: str) -> None:
        print()
        if rows:
            print_table(header, [[str(cell).replace(session.root + "/", "") for cell in row] for row in rows])
        else:
            print(otherwise)

    print(f"Mode: {policy.mode} ({policy.mode_source})")
    last = f"A READ OF {options.path}" if options.path else "DETAIL"
    section(("FILE", "KIND", "REACHES THE MODEL", last), list(map(_file_row, files.entries)), "No instruction files.")
    rules = [(rule.decision, rule.text, *_standing(rule)) for rule in policy.rules]
    section(("DECISION", "RULE", "FROM", "STATUS"), rules, "No permission rules.")
    hooks = [(hook.event, hook.matcher, hook.command, *_standing(hook)) for hook in policy.hooks]
    section(("HOOK", "MATCHER", "COMMAND", "FROM", "STATUS"), hooks, "No hooks.")
    section(("PROBLEM",), [(str(problem),) for problem in problems], "No problems.")
    return 0


def _file_row(entry: Entry) -> tuple[str, ...]:
    verdict = entry.detail if entry.brought is None else f"{'brings it' if entry.brought else 'no'}: {entry.why}"
    return entry.path, entry.kind, entry.when, verdict


def _standing(entry: RuleEntry | HookEntry) -> tuple[str, str]:
    status = ": ".join(filter(None, ("in force" if entry.in_force else "not in force", entry.note)))
    return f"{entry.source}:{entry.line}" if entry.line else entry.source, status
