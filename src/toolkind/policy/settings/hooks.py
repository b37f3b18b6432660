"""Reading a table of hooks. The vendors nest it alike, and differ in their events and keys."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from toolkind.kinds import bare
from toolkind.policy.settings.file import SettingsFile
from toolkind.policy.settings.model import HOOK_EVENTS, Hook, HookEvent, Vendor
from toolkind.project.json_file import listed


class _HookFormat(NamedTuple):
    events: Mapping[str, HookEvent]
    """The vendor's events that concern tools, and when each is run."""
    keys: Collection[str] = ()
    """The vendor's own keys of an entry that are honoured."""
    ignored: Collection[str] = ()
    """The vendor ignores these keys of an entry, or they mean nothing here."""
    timeout: float = 600
    timeout_unit: float = 1
    """An entry's `timeout` times this gives seconds."""


_FORMATS: dict[Vendor, _HookFormat] = {
    "claude": _HookFormat(
        {event: event for event in HOOK_EVENTS}, ("args", "shell", "if", "async", "asyncrewake", "onfailure"), ("env",)
    ),
    "codex": _HookFormat(
        {event: event for event in HOOK_EVENTS[:3]}, ("async",), ("if", "commandwindows", "additionalcontextlimit")
    ),
    "cursor": _HookFormat(
        {
            **dict.fromkeys(("beforeShellExecution", "beforeReadFile", "beforeMCPExecution"), "PreToolUse"),
            **dict.fromkeys(("preToolUse", "subagentStart"), "PreToolUse"),
            **dict.fromkeys(("afterShellExecution", "afterFileEdit", "afterMCPExecution"), "PostToolUse"),
            "postToolUse": "PostToolUse",
            "postToolUseFailure": "PostToolUseFailure",
        },
        ("failclosed",),
        ("looplimit",),
    ),
    "gemini": _HookFormat({"BeforeTool": "PreToolUse", "AfterTool": "PostToolUse"}, ("env",), (), 60, 0.001),
}
_NOT_EVENTS = ("state", "enabled", "disabled", "notifications")
"""Codex and Gemini keep these settings among the events."""
_COMMON_KEYS = frozenset(["type", "command", "timeout", "matcher"])
_HARMLESS_KEYS = frozenset(["name", "id", "description", "comment", "note", "statusmessage", "once"])
"""Keys of an entry that cannot change what runs."""
_MAX_TIMEOUT = 1e8


def hooks_table(file: SettingsFile) -> object:
    """Return the events of a file that holds only hooks, where people forget the outer `hooks`."""
    if file.get("hooks") is not None or not isinstance(file.parsed, dict):
        return file.get("hooks")
    return {key: value for key, value in file.parsed.items() if isinstance(value, list)}


def read_hooks(file: SettingsFile, table: object, vendor: Vendor) -> None:
    events, timeout = _FORMATS[vendor].events, _FORMATS[vendor].timeout
    if table and not isinstance(table, Mapping):
        file.report("`hooks` must be an object of events, so every call asks.", file.line_of("hooks"))
        file.hooks.append(Hook("PreToolUse", "", None, file.origin("hooks")))
    names = {bare(name): name for name in events}
    for key, groups in table.items() if isinstance(table, Mapping) else ():
        if name := names.get(bare(key)):
            template = Hook(events[name], "", None, file.origin(key), timeout, vendor=vendor, vendor_event=name)
            for group in listed(groups):
                _read_group(file, _with_folder(file, template), group)
        elif key not in _NOT_EVENTS:
            file.report(f"{key} hooks are not run. Only these are: {', '.join(events)}.", file.line_of(key))


def _with_folder(file: SettingsFile, hook: Hook) -> Hook:
    """Claude's and Codex's hooks run where the session starts. The others' run in the folder that they came from."""
    if hook.vendor in ("cursor", "gemini") and file.is_above_workspace:
        return hook._replace(folder=file.base, project=file.base)
    if hook.vendor == "cursor" and file.layer == "user":
        return hook._replace(folder=file.base)
    return hook


def _read_group(file: SettingsFile, template: Hook, group: object) -> None:
    """A group has a matcher and a list of entries. Cursor's, and any that a host gives, may be an entry itself."""
    matcher, entries = "", group
    if isinstance(group, Mapping):
        matcher, entries = str(group.get("matcher") or "").strip(), group.get("hooks", group)
    # Gemini switches hooks off by their names.
    disabled = [*listed(file.get("hooksConfig.disabled")), *listed(file.get("hooks.disabled"))]
    for entry in listed(entries):
        command = entry.get("command", "") if isinstance(entry, Mapping) else ""
        if template.vendor == "gemini" and isinstance(entry, Mapping) and entry.get("name", command) in disabled:
            continue
        hook = _with_matcher(file, template._replace(origin=file.origin(template.vendor_event, str(command))), matcher)
        file.hooks.append(hook._replace(run=entry) if callable(entry) else _with_entry(file, hook, entry))


def _with_matcher(file: SettingsFile, hook: Hook, matcher: str) -> Hook:
    """A guard whose matcher is mistaken fires too often rather than never."""
    if hook.vendor in ("claude", "codex") and re.fullmatch(r"(Bash|Read|Edit|Write)\([^|]*\)", matcher):
        file.report(f"The matcher {matcher} is a rule, and is read as the hook's `if`.", hook.origin.line)
        return _with_condition(file, hook._replace(matcher=matcher.partition("(")[0]), matcher)
    try:
        return hook._replace(matcher=re.compile(matcher.removeprefix("*")).pattern)
    except (re.error, RecursionError, OverflowError):
        file.report(f"The matcher {matcher!r} is no regex, so the hook sees every call.", hook.origin.line)
        return hook


def _with_condition(file: SettingsFile, hook: Hook, text: str) -> Hook:
    return hook._replace(condition=tuple(file.parse_rule(text, "ask", hook.origin)))


def _with_entry(file: SettingsFile, hook: Hook, written: object) -> Hook:
    entry: Mapping[str, Any] = written if isinstance(written, Mapping) else {"command": written}
    format_ = _FORMATS[hook.vendor]
    honoured = {*_COMMON_KEYS, *format_.keys}
    fields = {bare(str(key)): value for key, value in entry.items() if bare(str(key)) in honoured and value is not None}
    if isinstance(fields.get("if"), str):
        hook = _with_condition(file, hook, fields["if"])
    hook = hook._replace(
        background=fields.get("async") is True or fields.get("asyncrewake") is True,
        fails_closed=fields.get("onfailure") == "block" or fields.get("failclosed") is True,
    )
    known = {*honoured, *_HARMLESS_KEYS, *format_.ignored}
    # A key such as `_comment`, `$comment` or `//` is how people write a remark in JSON.
    unknown = [key for key in map(str, entry) if bare(key) not in known and key[:1].isalpha()]
    if obstacle := _obstacle(hook, fields, unknown):
        outcome = "the calls that it would guard ask" if hook.guards else "it is left out"
        file.report(f"{obstacle}, so {outcome}.", hook.origin.line)
        return hook
    timeout = fields.get("timeout")
    if isinstance(timeout, int | float) and 0 < timeout < _MAX_TIMEOUT:
        hook = hook._replace(timeout=timeout * format_.timeout_unit)
    return hook._replace(
        run=fields["command"],
        args=tuple(fields["args"]) if "args" in fields else None,
        env=tuple((name, str(value)) for name, value in fields.get("env", {}).items()),
    )


def _obstacle(hook: Hook, fields: Mapping[str, Any], unknown: list[str]) -> str:
    """Say why an entry cannot be run as its author meant it, if it cannot."""
    command, args = fields.get("command"), fields.get("args", [])
    if fields.get("type", "command") != "command" or not isinstance(command, str):
        return "Only hooks of type `command` can run here"
    if unknown:
        return f"The key `{unknown[0]}` of this hook is not understood, and may change what it runs"
    if fields.get("shell", "bash") != "bash":
        return f"A hook cannot run under the shell {fields['shell']!r} here"
    if not isinstance(args, list | tuple) or not all(isinstance(argument, str) for argument in args):
        return "The `args` of a hook must be a list of strings"
    if not isinstance(fields.get("env", {}), Mapping):
        return "The `env` of a hook must be an object"
    if hook._replace(run=command, args=tuple(args)).runs_its_input:
        return f"The hook `{command}` names no script, and would run the model's text as one"
    return ""
