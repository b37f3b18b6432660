"""Claude Code's `settings.json`, and the same shapes given from Python."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from toolkind.kinds import bare
from toolkind.policy.settings.claude_sandbox import read_sandbox
from toolkind.policy.settings.file import SettingsFile
from toolkind.policy.settings.hooks import read_hooks
from toolkind.policy.settings.model import OUTSIDE, Decision, Mode, Origin, PermissionRule
from toolkind.policy.settings.paths import add_path_rule
from toolkind.project.json_file import STRING, listed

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
_NO_BYPASS = "permissions.disableBypassPermissionsMode"
_NO_QUESTIONS = "permissions.denyInsteadOfPrompting"
_NO_READS_OUTSIDE = "permissions.blockReadsOutsideWorkingDirectories"
_NO_WRITES_OUTSIDE = "permissions.blockWritesOutsideWorkingDirectories"
_OTHER_KEYS = {
    bare(key.removeprefix("permissions."))
    for key in (_NO_BYPASS, _NO_QUESTIONS, _NO_READS_OUTSIDE, _NO_WRITES_OUTSIDE, "disableAutoMode")
}
_MANAGED_RULES_ONLY, _MANAGED_HOOKS_ONLY = "allowManagedPermissionRulesOnly", "allowManagedHooksOnly"


def read_settings(file: SettingsFile) -> None:
    settings = file.settings
    if not file.parses(r"\b(deny|ask|P(re|ost)ToolUse|defaultMode|sandbox|skillOverrides|disableBypass|block[RW])"):
        _salvage_denials(file)
        return
    read_permissions(file, file.table("permissions") or file.table("permission"))
    if misplaced := {key: value for key in ("deny", "ask") if (value := file.get(key))}:
        settings.report("`deny` and `ask` belong inside `permissions`. They hold all the same.")
        read_permissions(file, misplaced)
    file.switch(_NO_BYPASS, "no full access")
    file.switch(_NO_QUESTIONS, "never ask")
    _read_workspace_limits(file)
    _read_skill_overrides(file)
    read_sandbox(file)

    read_hooks(file, file.get("hooks"), "claude")
    if (are_off := file.get("disableAllHooks")) is not None:
        settings.hooks_off = are_off is True
    if isinstance(env := file.get("env"), dict):
        settings.env = {name: value if isinstance(value, str) else json.dumps(value) for name, value in env.items()}

    file.report_keys(["agent", "allowedMcpServers", "deniedMcpServers"], "has no effect: the host chooses that")
    if isinstance(plugins := file.get("enabledPlugins"), dict) and any(plugins.values()):
        file.report_keys(["enabledPlugins"], "has no effect, so any hooks of those plugins are not run")
    if settings.layer == "managed":
        file.switch(_MANAGED_RULES_ONLY, "managed grants only")
        file.switch(_MANAGED_HOOKS_ONLY, "managed hooks only")
        others = set(re.findall(r'"(\w+Only\w*)"\s*:', file.text)) - {_MANAGED_RULES_ONLY, _MANAGED_HOOKS_ONLY}
        for key in sorted(others):
            settings.report(f"`{key}` is not honoured here.", file.line_of(key))


def _salvage_denials(file: SettingsFile) -> None:
    for entries in re.findall(rf'"deny"\s*:\s*\[((?:[\s,]|{STRING})*+)', file.text):
        for entry in re.findall(STRING, entries):
            with suppress(ValueError):
                read_permissions(file, {"deny": [json.loads(entry)]})


def read_permissions(file: SettingsFile, permissions: Mapping[Any, Any]) -> None:
    settings = file.settings
    for key, value in permissions.items():
        if decision := _LISTS.get(bare(key)):
            for entry in listed(value):
                _read_rule(file, entry, decision, file.origin(key, str(entry)))
        elif bare(key) == "defaultmode":
            _read_mode(file, value, file.line_of(key))
        elif bare(key) == "additionaldirectories":
            file.report_keys([f"permissions.{key}"] if value else [], "has no effect: only the host adds folders")
        elif bare(key) not in _OTHER_KEYS:
            settings.report(f"`permissions.{key}` means nothing. The lists are allow, ask and deny.", file.line_of(key))


def _read_mode(file: SettingsFile, value: object, line: int | None) -> None:
    settings = file.settings
    if (word := bare(str(value))) in _MODES:
        settings.modes["defaultMode"], settings.never_asks = _MODES[word], word == "dontask"
    elif not value or re.search("(?i)allow|accept|bypass", str(value)):
        settings.report(f"{value!r} is no mode, so it has no effect.", line)
    else:  # It may have been meant to restrict.
        settings.report(f"{value!r} is no mode, so the mode is at most `ask`.", line)
        settings.modes["unknown"] = "ask"


def _read_rule(file: SettingsFile, entry: object, decision: Decision, origin: Origin) -> None:
    if isinstance(entry, str):
        file.settings.rules += file.rules(entry, decision, origin)
    elif decision == "allow":
        file.settings.report("An allow rule that is not a string grants nothing.", origin.line)
    else:
        file.settings.report_and_ask(f"A rule in `{decision}` is not a string.", origin.line)


def _read_workspace_limits(file: SettingsFile) -> None:
    """File tools never leave the workspace, so these keys bear on commands, and on the settings files."""
    if file.is_on(_NO_READS_OUTSIDE):
        file.settings.rules.append(PermissionRule("ask", (OUTSIDE,), _NO_READS_OUTSIDE, file.origin(_NO_READS_OUTSIDE)))
    if file.is_on(_NO_WRITES_OUTSIDE):
        origin = file.origin(_NO_WRITES_OUTSIDE)
        file.settings.rules += file.rules("Edit(**/.claude/settings*.json)", "deny", origin, _NO_WRITES_OUTSIDE)
        rule = PermissionRule("ask", ("Edit",), _NO_WRITES_OUTSIDE, origin, chain=_NO_WRITES_OUTSIDE)
        add_path_rule(file, rule, "/", "/")
        for root in file.folders.roots:
            add_path_rule(file, rule._replace(decision="allow"), ".", root)


def _read_skill_overrides(file: SettingsFile) -> None:
    for name, value in file.table("skillOverrides").items():
        if value not in ("on", "name-only"):
            origin = file.origin("skillOverrides", name)
            file.settings.rules += file.rules(f"Skill({name})", "deny", origin, f"skillOverrides: {name}")
