"""The short subcommands, and what all of them share."""

from __future__ import annotations

import json
import os
import re
import sys
import time
from argparse import Namespace as Options
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import toolkind
from toolkind.terminal import ask_in_terminal, coloured, printable
from toolkind.text.encoding import decode

_TOOL_ENTRY = re.compile(r"[^\s,(]+(?:\([^)]*\))?")  # A rule in parentheses may hold commas and blanks.


class UsageError(Exception):
    """The person's mistake, reported with exit code 2."""


def tools(options: Options) -> int:
    """List a namespace's tools, or export their schemas.

    examples:
      toolkind tools -n grok_build_hashline
      toolkind tools --model gpt-5.5 --provider openai_responses
    """
    with open_session(options) as session:
        if options.tools:
            report_problems(session)
        if options.json or options.provider:
            try:
                print(json.dumps(session.tools(options.provider), indent=2))
            except ValueError as error:
                raise UsageError(error) from None
            return 0
        rows = []
        for tool, name, _, schema in session.definitions():
            parameters = (key if key in schema.get("required", ()) else f"[{key}]" for key in schema["properties"])
            rows.append((name, tool.kind, "yes" if tool.is_read_only else "no", " ".join(parameters)))
        print_table(("TOOL", "KIND", "READ-ONLY", "PARAMETERS"), rows)
    return 0


def call(options: Options) -> int:
    r"""Run one tool call, and print what the model would get.

    examples:
      toolkind call --state ../s.json Read '{"file_path": "notes.txt"}'
      toolkind call --state ../s.json Write '{"file_path": "notes.txt", "content": "new\n"}'
      toolkind call -n codex --dry-run apply_patch - < change.patch
    """
    arguments = _call_arguments(options)
    state = _load_state(options.state) if options.state else None
    with open_session(options, state=state, approve=_approver(options)) as session:
        if options.tools:
            report_problems(session)
        if options.dry_run:
            return _preview(session.prepare(options.tool, arguments), as_json=options.json)
        result = session.call(options.tool, arguments)
        _show(result, as_json=options.json)
        if options.state:
            _save_state(options.state, session.state())
    return int(result.is_error)


def check(options: Options) -> int:
    """Say whether a call would be allowed, and why, without running it.

    The exit code is 0 for allow, and 1 for ask or deny. PreToolUse hooks do run.

    examples:
      toolkind check Bash '{"command": "npm publish"}' --mode ask
      toolkind check -n opencode read '{"filePath": ".env"}'
    """
    with open_session(options) as session:
        pending = session.prepare(options.tool, _call_arguments(options))
        report_problems(session)
    as_json = json.dumps({"decision": pending.decision, "reason": pending.reason})
    print(as_json if options.json else f"{pending.decision}: {pending.reason}")
    return int(pending.decision != "allow")


def history(options: Options) -> int:
    """List the recent changes that sessions made in the workspace, newest first.

    `toolkind restore ID` takes one back.
    """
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


def restore(options: Options) -> int:
    """Show the diff of one change that `toolkind history` lists, and take it back.

    On a terminal it asks first. A file that has changed since makes it refuse.
    The restore can be taken back in turn.
    """
    with open_session(options) as session:
        change = next((each for each in session.recent_changes() if options.id in (None, each.id)), None)
        if change is None:
            raise UsageError(f"The history of {session.root} has no {'such ' if options.id else ''}change.")
        print(printable(f"This is what `{change.label}` changed:\n{change.diff}"))
        if options.dry_run:
            return 0
        if sys.stdin.isatty() and not options.yes:
            print("Take it back? [y/N] ", end="", flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                return 1
        result = session.undo(change.id)
    print(printable(result.text), file=sys.stderr if result.is_error else sys.stdout)
    return int(result.is_error)


def open_session(options: Options, **extra: Any) -> toolkind.Session:
    try:
        return toolkind.Session(
            options.root,
            options.namespace,
            model=options.model,
            mode=options.mode,
            trust_project=options.trust_project,
            tools=None if options.tools is None else _TOOL_ENTRY.findall(options.tools),
            extra_roots=options.extra_root,
            encoding=options.encoding,
            commands=toolkind.CommandOptions(network=options.allow_host) if options.allow_host else None,
            backend=toolkind.RemoteBackend(options.via) if options.via else None,
            checkpoints=options.checkpoints,
            home=None if options.no_home or options.via else os.path.expanduser("~"),
            **extra,
        )
    except (OSError, LookupError, ValueError) as error:
        raise UsageError(error) from None


def report_problems(session: toolkind.Session) -> None:
    for problem in session.problems():
        print(f"toolkind: {problem}", file=sys.stderr)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [list(header), *([printable(str(cell).replace("\n", " ")) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _call_arguments(options: Options) -> str:
    data = sys.stdin.buffer.read() if options.arguments == "-" else os.fsencode(options.arguments)
    return decode(data, errors="surrogateescape")


def _approver(options: Options) -> toolkind.Approver | None:
    if options.yes:
        return lambda _: True
    return ask_in_terminal if sys.stdin.isatty() else None


def _preview(pending: toolkind.Pending, *, as_json: bool) -> int:
    if pending.decision != "allow":
        print(f"{pending.decision}: {pending.reason}", file=sys.stderr)
    if as_json:
        facts = {name: getattr(pending, name) for name in ("decision", "reason", "diff", "preview")}
        print(json.dumps(facts, indent=2))
    elif pending.decision != "deny":
        wants_colour = (sys.stdout.isatty() or os.environ.get("FORCE_COLOR")) and not os.environ.get("NO_COLOR")
        print((coloured(pending.preview) if wants_colour else pending.preview).removesuffix("\n"))
    return int(pending.decision == "deny")


def _show(result: toolkind.Result, *, as_json: bool) -> None:
    if as_json:
        media = [{"mime_type": item.mime_type, "base64": item.base64} for item in result.media]
        facts = {name: getattr(result, name) for name in ("text", "is_error", "code", "diff", "repairs")}
        print(json.dumps({**facts, "media": media, "_meta": result.meta}, indent=2))
        return
    print(result.text.removesuffix("\n"), file=sys.stderr if result.is_error else sys.stdout)
    pictures = [f"{item.mime_type} of {len(item.data):,} bytes (see --json)" for item in result.media]
    for note in (*result.repairs, *pictures):
        print(f"toolkind: {note}", file=sys.stderr)


def _load_state(path: Path) -> Any:
    if not path.parent.is_dir():
        raise UsageError(f"The folder of the state file {path} does not exist.")
    try:
        return json.loads(path.read_bytes() or "null") if path.exists() else None
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} is not a state file: {error}") from None


def _save_state(path: Path, state: dict[str, Any]) -> None:
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary.write_text(json.dumps(state))
        temporary.replace(path)
    except OSError as error:
        raise UsageError(f"The call ran, but its state was not saved: {error}") from None
