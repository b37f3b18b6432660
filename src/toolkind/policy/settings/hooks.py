"""Reading a table of hooks. The vendors nest it alike, and differ in their events and keys."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from toolkind.kinds import bare
from toolkind.policy.settings.claude_rules import parse_rule
from toolkind.policy.settings.model import HOOK_EVENTS, Hook, HookEvent, Origin, PermissionRule, Settings, listed
from toolkind.project.json_file import JsonFile


class _HookFormat(NamedTuple):
    events: Mapping[str, HookEvent]
    """The vendor's events that concern tools, and when each is run."""
    keys: frozenset[str]
    """The keys of an entry that the vendor defines and that we honour."""


_FORMAT = _HookFormat(
    {event: event for event in HOOK_EVENTS}, frozenset(["args", "shell", "if", "async", "asyncrewake", "onfailure"])
)
_COMMON_KEYS = frozenset(["type", "command", "timeout", "matcher"])
_HARMLESS_KEYS = frozenset(["name", "id", "description", "comment", "note", "statusmessage", "once", "env"])
"""These cannot change what runs."""
_MAX_SECONDS = 1e6


def read_hooks(table: object, settings: Settings, base: str, file: JsonFile) -> None:
    if not isinstance(table, Mapping):
        settings.report("`hooks` must be an object of events.", file.line_of("hooks"))
        settings.hooks.append(Hook("PreToolUse", "", None, Origin(settings.source, file.line_of("hooks"))))
        return
    events = {bare(name): event for name, event in _FORMAT.events.items()}
    for key, groups in table.items():
        event = events.get(bare(key))
        if event is None:
            settings.report(f"{key} hooks are not run. Only these are: {', '.join(HOOK_EVENTS)}.", file.line_of(key))
            continue
        for group in listed(groups):
            matcher = str(group.get("matcher") or "") if isinstance(group, Mapping) else ""
            for handler in listed(group.get("hooks", group) if isinstance(group, Mapping) else group):
                named = handler.get("command", "") if isinstance(handler, Mapping) else ""
                hook = Hook(event, matcher.strip(), None, Origin(settings.source, file.line_of(key, str(named))))
                settings.hooks.append(_with_handler(_with_matcher(hook, settings, base), handler, settings, base))


def _with_matcher(hook: Hook, settings: Settings, base: str) -> Hook:
    """A guard whose matcher is mistaken fires too often rather than never."""
    if re.fullmatch(r"(Bash|Read|Edit|Write)\([^|]*\)", hook.matcher):
        settings.report(f"The matcher {hook.matcher} is a rule, and is read as the hook's `if`.", hook.origin.line)
        return hook._replace(matcher=hook.matcher.partition("(")[0], condition=_condition(hook.matcher, hook, base))
    try:
        re.compile(hook.matcher.removeprefix("*"))
    except (re.error, RecursionError, OverflowError):
        settings.report(f"The matcher {hook.matcher!r} is no regex, so the hook sees every call.", hook.origin.line)
        return hook._replace(matcher="")
    return hook._replace(matcher=hook.matcher.removeprefix("*"))


def _condition(text: str, hook: Hook, base: str) -> tuple[PermissionRule, ...]:
    return tuple(parse_rule(text, "ask", hook.origin, base))


def _with_handler(hook: Hook, handler: object, settings: Settings, base: str) -> Hook:
    if callable(handler):
        return hook._replace(run=handler)
    entry: Mapping[str, Any] = handler if isinstance(handler, Mapping) else {"command": handler}
    fields = {bare(str(key)): value for key, value in entry.items() if value is not None}
    if isinstance(fields.get("if"), str):
        hook = hook._replace(condition=_condition(fields["if"], hook, base))
    hook = hook._replace(
        background=fields.get("async") is True or fields.get("asyncrewake") is True,
        fails_closed=fields.get("onfailure") == "block",
    )
    if obstacle := _obstacle(entry, fields):
        outcome = "the calls that it would guard ask" if hook.guards else "it is left out"
        settings.report(f"{obstacle}, so {outcome}.", hook.origin.line)
        return hook
    timeout = fields.get("timeout")
    if isinstance(timeout, int | float) and 0 < timeout < _MAX_SECONDS:
        hook = hook._replace(timeout=timeout)
    return hook._replace(run=fields["command"], args=tuple(fields["args"]) if "args" in fields else None)


def _obstacle(entry: Mapping[str, Any], fields: Mapping[str, Any]) -> str:
    """Say why an entry cannot be run as its author meant it, if it cannot."""
    command, args = fields.get("command"), fields.get("args", [])
    if fields.get("type", "command") != "command" or not isinstance(command, str):
        return "Only hooks of type `command` can run here"
    known = _COMMON_KEYS | _HARMLESS_KEYS | _FORMAT.keys
    # A key such as `_comment`, `$comment` or `//` is how people write a remark in JSON.
    if unknown := [key for key in map(str, entry) if bare(key) not in known and key[:1].isalpha()]:
        return f"The key `{unknown[0]}` of this hook is not understood, and may change what it runs"
    if fields.get("shell", "bash") != "bash":
        return f"A hook cannot run under the shell {fields['shell']!r} here"
    if not isinstance(args, list | tuple) or not all(isinstance(argument, str) for argument in args):
        return "The `args` of a hook must be a list of strings"
    if runs_its_input(" ".join([command, *args])):
        return f"The hook `{command}` names no script, and would run the model's text as one"
    return ""


def runs_its_input(line: str) -> bool:
    """Whether a command line is a shell with no script, which takes its input for one."""
    return re.fullmatch(r"\s*(\S*/)?(env\s+)?(ba|da|z|k|a|fi)?sh(\s+-[abd-z]*)*\s*", line) is not None
