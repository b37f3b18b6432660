"""Run one tool call, and print what the model would get.

examples:
  toolkind call --state ../s.json Read '{"file_path": "notes.txt"}'
  toolkind call --state ../s.json Write '{"file_path": "notes.txt", "content": "new\\n"}'
  toolkind call -n codex --dry-run apply_patch - < change.patch
"""

from __future__ import annotations

import json
import os
import sys
from argparse import ArgumentParser
from argparse import Namespace as Options
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toolkind.cli.options import UsageError, add_call_arguments, call_arguments, open_session, report_problems

if TYPE_CHECKING:
    from toolkind.approval import Approver, Pending
    from toolkind.tools.result import Result


def add_arguments(parser: ArgumentParser) -> None:
    add_call_arguments(parser)
    parser.add_argument("--state", type=Path, metavar="FILE", help="carry on the session in this file, and update it")
    parser.add_argument("--dry-run", action="store_true", help="show the diff or command, and change nothing")
    parser.add_argument("-y", "--yes", action="store_true", help="approve the call if it asks")
    parser.add_argument("--json", action="store_true", help="print the whole result as JSON")


def run(options: Options) -> int:
    arguments = call_arguments(options)
    with open_session(options, state=_load(options.state), approve=_approver(options)) as session:
        if options.tools:
            report_problems(session)
        if options.dry_run:
            return _preview(session.prepare(options.tool, arguments), as_json=options.json)
        result = session.call(options.tool, arguments)
        _show(result, as_json=options.json)
        if options.state:
            _save(options.state, session.state())
    return int(result.is_error)


def _approver(options: Options) -> Approver | None:
    if options.yes:
        return lambda _: True
    if not sys.stdin.isatty():
        return None
    from toolkind.terminal import ask_in_terminal

    return ask_in_terminal


def _preview(pending: Pending, *, as_json: bool) -> int:
    from toolkind.terminal import coloured

    if pending.decision != "allow":
        print(f"{pending.decision}: {pending.reason}", file=sys.stderr)
    if as_json:
        print(
            json.dumps({name: getattr(pending, name) for name in ("decision", "reason", "diff", "preview")}, indent=2)
        )
    elif pending.decision != "deny":
        wants_colour = (sys.stdout.isatty() or os.environ.get("FORCE_COLOR")) and not os.environ.get("NO_COLOR")
        print((coloured(pending.preview) if wants_colour else pending.preview).removesuffix("\n"))
    return int(pending.decision == "deny")


def _show(result: Result, *, as_json: bool) -> None:
    if as_json:
        media = [{"mime_type": item.mime_type, "base64": item.base64} for item in result.media]
        facts = {name: getattr(result, name) for name in ("text", "is_error", "code", "diff", "repairs")}
        print(json.dumps({**facts, "media": media, "_meta": result.meta}, indent=2))
        return
    print(result.text.removesuffix("\n"), file=sys.stderr if result.is_error else sys.stdout)
    pictures = [f"{item.mime_type} of {len(item.data):,} bytes (see --json)" for item in result.media]
    for note in (*result.repairs, *pictures):
        print(f"toolkind: {note}", file=sys.stderr)


def _load(path: Path | None) -> Any:
    if path is None:
        return None
    if not path.parent.is_dir():
        raise UsageError(f"The folder of the state file {path} does not exist.")
    try:
        return json.loads(path.read_bytes() or "null") if path.exists() else None
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} is not a state file: {error}") from None


def _save(path: Path, state: dict[str, Any]) -> None:
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary.write_text(json.dumps(state))
        temporary.replace(path)
    except OSError as error:
        raise UsageError(f"The call ran, but its state was not saved: {error}") from None
