"""The subcommand `explain`."""

from __future__ import annotations

import json
from argparse import Namespace as Options
from collections.abc import Sequence

import toolkind
from toolkind.cli.commands import UsageError, open_session, print_table
from toolkind.terminal import printable

_MAX_DETAIL_CHARS = 100
_WHEN = {
    "start": "Given in the system prompt",
    "listed": "Listed in the system prompt, and loaded when needed",
    "first read": "Given with the first read below their folder",
    "matching read": "Given with the first read that matches",
    "never": "Never given to the model",
}


def explain(options: Options) -> int:
    """Show the project's rule files, skills, agents, permission rules and hooks, and what is wrong with them.

    examples:
      toolkind explain
      toolkind explain src/app.py --trust-project --json
    """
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

    def section(title: str, header: Sequence[str], rows: Sequence[Sequence[object]], otherwise: str = "") -> None:
        if rows:
            print(f"\n{title}:")
            print_table(header, [[str(cell).replace(session.root + "/", "") for cell in row] for row in rows])
        elif otherwise:
            print(f"\n{otherwise}")

    print(f"Workspace: {printable(session.root)}\nMode: {policy.mode} ({policy.mode_source})")
    on_read = [entry for entry in files.entries if options.path and entry.when in ("first read", "matching read")]
    if options.path:
        read = f"A read of {printable(options.path)} would"
        rows = [(entry.path, entry.kind, entry.why) for entry in on_read if entry.brought]
        section(f"{read} bring", ("FILE", "KIND", "WHY"), rows, f"{read} bring no rules.")
        others = [(each.path, each.kind, each.why, _detail(each)) for each in on_read if not each.brought]
        section("It would not bring", ("FILE", "KIND", "WHY NOT", "DETAIL"), others)
    for when, title in _WHEN.items():
        entries = [entry for entry in files.entries if entry.when == when and entry not in on_read]
        section(title, ("FILE", "KIND", "DETAIL"), [(entry.path, entry.kind, _detail(entry)) for entry in entries])
    if not files.entries:
        print("\nNo rule files, instruction files, skills or agents.")
    rules = [(rule.decision, rule.text, *_source_and_status(rule)) for rule in policy.rules]
    section("Permission rules", ("DECISION", "RULE", "FROM", "STATUS"), rules, "No permission rules.")
    hooks = [(hook.event, hook.matcher, hook.command, *_source_and_status(hook)) for hook in policy.hooks]
    section("Hooks", ("EVENT", "MATCHER", "COMMAND", "FROM", "STATUS"), hooks, "No hooks.")
    places = [(_place(problem.source, problem.line), problem.message) for problem in problems]
    section("Problems", ("WHERE", "WHAT"), places, "No problems.")
    return 0


def _detail(entry: toolkind.ExplainedFile) -> str:
    """Descriptions can fill a screen. `--json` has them whole."""
    return entry.detail if len(entry.detail) <= _MAX_DETAIL_CHARS else entry.detail[:_MAX_DETAIL_CHARS] + "..."


def _place(source: str, line: int | None) -> str:
    return f"{source}:{line}" if line else source


def _source_and_status(entry: toolkind.RuleEntry | toolkind.HookEntry) -> tuple[str, str]:
    status = ": ".join(filter(None, ("in force" if entry.in_force else "not in force", entry.note)))
    return _place(entry.source, entry.line), status
