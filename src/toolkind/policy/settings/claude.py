"""Claude Code's `settings.json`, and the same shapes given from Python."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from toolkind.kinds import bare
from toolkind.policy.settings.claude_rules import parse_rule
from toolkind.policy.settings.hooks import read_hooks
from toolkind.policy.settings.model import Decision, Mode, Origin, Settings, listed
from toolkind.project.json_file import STRING, BadJson, JsonFile

_MODES: dict[str, Mode] = {
    "plan": "read-only",
    "default": "ask",
    "manual": "ask",
    "dontask": "ask",
    "acceptedits": "workspace",
    "auto": "workspace",
    "bypasspermissions": "full-access",
}
_LISTS: dict[str, Decision] = {
    "allow": "allow",
    "ask": "ask",
    **dict.fromkeys(("deny", "denied", "disallow", "disallowed", "block", "blocked"), "deny"),
}
_OTHER_KEYS = ("defaultmode", "additionaldirectories", "disablebypasspermissionsmode", "disableautomode")
_NO_FILE = JsonFile()


def read_claude(text: str, settings: Settings, base: str) -> None:
    file = JsonFile(text)
    try:
        content = {bare(key): value for key, value in file.load().items()}
    except BadJson as error:
        _salvage(file, error, settings, base)
        return
    permissions = content.get("permissions") or content.get("permission") or {}
    if isinstance(permissions, dict):
        read_permissions(permissions, settings, base, file)
    else:
        settings.doubt("`permissions` must be an object.", file.line_of("permissions"))
    if misplaced := {key: value for key, value in content.items() if key in ("deny", "ask")}:
        settings.report("`deny` and `ask` belong inside `permissions`. They hold all the same.")
        read_permissions(misplaced, settings, base, file)
    read_hooks(content.get("hooks") or {}, settings, base, file)
    if "disableallhooks" in content:
        settings.hooks_off = content["disableallhooks"] is True


def _salvage(file: JsonFile, error: BadJson, settings: Settings, base: str) -> None:
    if not re.search(r"(?i)\b(deny|ask|PreToolUse|defaultMode)\b", file.text):
        settings.report(f"{error} It was left out.", error.line)
        return
    settings.doubt(str(error), error.line)
    for entries in re.findall(rf'"deny"\s*:\s*\[((?:[\s,]|{STRING})*+)', file.text):
        for entry in re.findall(STRING, entries):
            with suppress(ValueError):
                read_permissions({"deny": [json.loads(entry)]}, settings, base, file)


def read_permissions(permissions: Mapping[str, Any], settings: Settings, base: str, file: JsonFile = _NO_FILE) -> None:
    for key, value in permissions.items():
        if decision := _LISTS.get(bare(key)):
            for entry in listed(value):
                _read_rule(entry, decision, Origin(settings.source, file.line_of(key, str(entry))), settings, base)
        elif bare(key) == "defaultmode":
            _read_mode(value, settings, file.line_of(key))
        elif bare(key) == "additionaldirectories" and value:
            settings.report("additionalDirectories has no effect: only the host adds folders.", file.line_of(key))
        elif bare(key) not in _OTHER_KEYS:
            settings.report(f"`permissions.{key}` means nothing. The lists are allow, ask and deny.", file.line_of(key))


def _read_mode(value: object, settings: Settings, line: int | None) -> None:
    if (word := bare(str(value))) in _MODES:
        settings.modes["defaultMode"], settings.never_asks = _MODES[word], word == "dontask"
    elif not value or re.search("(?i)allow|accept|bypass", str(value)):
        settings.report(f"{value!r} is no mode, so it has no effect.", line)
    else:  # It may have been meant to restrict.
        settings.report(f"{value!r} is no mode, so the mode is at most `ask`.", line)
        settings.modes["unknown"] = "ask"


def _read_rule(entry: object, decision: Decision, origin: Origin, settings: Settings, base: str) -> None:
    if isinstance(entry, str):
        settings.rules += parse_rule(entry, decision, origin, base, partial(settings.report, line=origin.line))
    elif decision == "allow":
        settings.report("An allow rule that is not a string grants nothing.", origin.line)
    else:
        settings.doubt(f"A rule in `{decision}` is not a string.", origin.line)
