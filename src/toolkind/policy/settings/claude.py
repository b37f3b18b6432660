"""Claude Code's `settings.json`. There its `sandbox` key binds only commands, and here the file tools too."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from toolkind.kinds import bare
from toolkind.policy.settings.file import SettingsFile
from toolkind.policy.settings.hooks import read_hooks
from toolkind.policy.settings.model import OUTSIDE, Decision, Mode, Origin, PermissionRule
from toolkind.project.json_file import STRING, listed

_RESTRICTING = r"\b(deny|ask|P(re|ost)ToolUse|defaultMode|sandbox|skillOverrides|disableBypass|block[RW])"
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
_SWITCHES = (_NO_BYPASS, _NO_QUESTIONS, _NO_READS_OUTSIDE, _NO_WRITES_OUTSIDE, "disableAutoMode")
_OTHER_KEYS = {"additionaldirectories", *(bare(key.removeprefix("permissions.")) for key in _SWITCHES)}
_MANAGED_RULES_ONLY, _MANAGED_HOOKS_ONLY = "allowManagedPermissionRulesOnly", "allowManagedHooksOnly"

_READ_AND_EDIT, _EDIT = ("Read", "Edit"), ("Edit",)
_PATH_LISTS: dict[str, tuple[Decision, tuple[str, ...]]] = {
    "filesystem.denyRead": ("deny", _READ_AND_EDIT),
    "filesystem.allowRead": ("allow", _READ_AND_EDIT),
    "filesystem.denyWrite": ("deny", _EDIT),
    "filesystem.deny": ("deny", _READ_AND_EDIT),
    "filesystem.ask": ("ask", _READ_AND_EDIT),
    "credentials.files": ("deny", _READ_AND_EDIT),
}
_DOMAINS: dict[str, Decision] = {"sandbox.network.allowedDomains": "allow", "sandbox.network.deniedDomains": "deny"}
_UNHONOURED = [f"sandbox.network.{key}" for key in ("allow", "ask", "deny", "strictAllowlist", "covers")]


def read_settings(file: SettingsFile) -> None:
    if not file.check_syntax(_RESTRICTING):
        _salvage_denials(file)
        return
    read_permissions(file, file.table("permissions") or file.table("permission"))
    if misplaced := {key: value for key in ("deny", "ask") if (value := file.get(key))}:
        file.report("`deny` and `ask` belong inside `permissions`. They hold all the same.")
        read_permissions(file, misplaced)
    file.switch(_NO_BYPASS, "no full access")
    file.switch(_NO_QUESTIONS, "never ask")
    _read_workspace_limits(file)
    _read_skill_overrides(file)
    if file.table("sandbox") and not _is_sandbox_off(file):
        _read_sandbox(file)

    read_hooks(file, file.get("hooks"), "claude")
    if (are_off := file.get("disableAllHooks")) is not None:
        file.hooks_off = are_off is True
    if isinstance(env := file.get("env"), dict):
        file.env = {name: value if isinstance(value, str) else json.dumps(value) for name, value in env.items()}

    file.report_keys("agent", "allowedMcpServers", "deniedMcpServers", effect="has no effect: the host chooses that")
    if isinstance(plugins := file.get("enabledPlugins"), dict) and any(plugins.values()):
        file.report_keys("enabledPlugins", effect="has no effect, so any hooks of those plugins are not run")
    if file.layer == "managed":
        file.switch(_MANAGED_RULES_ONLY, "managed grants only")
        file.switch(_MANAGED_HOOKS_ONLY, "managed hooks only")
        others = set(re.findall(r'"(\w+Only\w*)"\s*:', file.text)) - {_MANAGED_RULES_ONLY, _MANAGED_HOOKS_ONLY}
        for key in sorted(others):
            file.report(f"`{key}` is not honoured here.", file.line_of(key))


def _salvage_denials(file: SettingsFile) -> None:
    for entries in re.findall(rf'"deny"\s*:\s*\[((?:[\s,]|{STRING})*+)', file.text):
        for entry in re.findall(STRING, entries):
            with suppress(ValueError):
                read_permissions(file, {"deny": [json.loads(entry)]})


def read_permissions(file: SettingsFile, permissions: Mapping[Any, Any]) -> None:
    for key, value in permissions.items():
        if decision := _LISTS.get(bare(key)):
            for entry in listed(value):
                _read_rule(file, entry, decision, file.origin(key, str(entry)))
        elif bare(key) == "defaultmode":
            _read_mode(file, value, file.line_of(key))
        elif bare(key) == "additionaldirectories" and value:
            file.report_keys(f"permissions.{key}", effect="has no effect: only the host adds folders")
        elif bare(key) not in _OTHER_KEYS:
            file.report(f"`permissions.{key}` means nothing. The lists are allow, ask and deny.", file.line_of(key))


def _read_mode(file: SettingsFile, value: object, line: int | None) -> None:
    if (word := bare(str(value))) in _MODES:
        file.modes["defaultMode"], file.never_asks = _MODES[word], word == "dontask"
    elif not value or re.search("(?i)allow|accept|bypass", str(value)):
        file.report(f"{value!r} is no mode, so it has no effect.", line)
    else:  # It may have been meant to restrict.
        file.report(f"{value!r} is no mode, so the mode is at most `ask`.", line)
        file.modes["unknown"] = "ask"


def _read_rule(file: SettingsFile, entry: object, decision: Decision, origin: Origin) -> None:
    if isinstance(entry, str):
        file.rules += file.parse_rule(entry, decision, origin)
    elif decision == "allow":
        file.report("An allow rule that is not a string grants nothing.", origin.line)
    else:
        file.unreadable(f"A rule in `{decision}` is not a string.", origin.line)


def _read_workspace_limits(file: SettingsFile) -> None:
    """File tools never leave the workspace, so these keys bear on commands, and on the settings files."""
    if file.is_on(_NO_READS_OUTSIDE):
        file.rules.append(PermissionRule("ask", (OUTSIDE,), _NO_READS_OUTSIDE, file.origin(_NO_READS_OUTSIDE)))
    if file.is_on(_NO_WRITES_OUTSIDE):
        origin = file.origin(_NO_WRITES_OUTSIDE)
        file.rules += file.parse_rule("Edit(**/.claude/settings*.json)", "deny", origin, _NO_WRITES_OUTSIDE)
        rule = PermissionRule("ask", ("Edit",), _NO_WRITES_OUTSIDE, origin, chain=_NO_WRITES_OUTSIDE)
        file.add_path_rule(rule, "/", "/")
        for root in file.folders.roots:
            file.add_path_rule(rule._replace(decision="allow"), ".", root)


def _read_skill_overrides(file: SettingsFile) -> None:
    for name, value in file.table("skillOverrides").items():
        if value not in ("on", "name-only"):
            origin = file.origin("skillOverrides", name)
            file.rules += file.parse_rule(f"Skill({name})", "deny", origin, f"skillOverrides: {name}")


# The sandbox


def _read_sandbox(file: SettingsFile) -> None:
    for section in ("filesystem", "credentials", "network"):
        file.table(f"sandbox.{section}")
    _read_sandbox_paths(file)
    file.withheld_variables += (name for name, _ in _entries(file, "sandbox.credentials.envVars", "name"))
    for key, decision in _DOMAINS.items():
        for domain in file.strings(key, restricts=decision == "deny"):
            file.add_domain_rule(decision, key, domain)
    if _is_false(file, key := "sandbox.allowUnsandboxedCommands"):
        rule = PermissionRule("deny", ("Bash",), key, file.origin(key), "argument", "dangerouslyDisableSandbox:true")
        file.rules.append(rule)
    if _is_false(file, key := "sandbox.autoAllowBashIfSandboxed"):
        file.switches["confined commands ask"] = key
    file.switch("sandbox.enabled", "needs a sandbox")
    file.switch("sandbox.failIfUnavailable", "needs a sandbox")
    file.report_keys(*_UNHONOURED)
    if file.get(key := "sandbox.credentials.preset") != "none":
        file.report_keys(key, effect="is not read: the sandbox hides its own list of credentials")


def _is_false(file: SettingsFile, key: str) -> bool:
    return str(file.get(key)).lower() == "false"


def _is_sandbox_off(file: SettingsFile) -> bool:
    """The last file that says so decides, but one that is not trusted can switch off only its own entries."""
    for peer in reversed(file.peers):
        if peer.get("sandbox.enabled") is True:
            return False
        if peer.get("sandbox.enabled") is False and (peer is file or peer.trusted):
            return True
    return False


def _read_sandbox_paths(file: SettingsFile) -> None:
    for name, (decision, tools) in _PATH_LISTS.items():
        key = f"sandbox.{name}"
        chain = "sandbox" if name.endswith("Read") else ""
        for path, is_for_writing in _entries(file, key, "path"):
            bound = _EDIT if is_for_writing else tools
            rule = PermissionRule(decision, bound, f"{key}: {path}", file.origin(key, path), chain=chain)
            starts = [file.base, file.folders.root] if file.is_above_workspace else [file.base]
            for start in starts:
                file.add_path_rule(rule, path, start)


def _entries(file: SettingsFile, key: str, field: str) -> Iterator[tuple[str, bool]]:
    """Yield each string of a list, and whether it is only about writing. An item may be an object with `field`."""
    for item in listed(file.get(key)):
        values = listed(item.get(field) if isinstance(item, dict) else item)
        if values and all(isinstance(value, str) for value in values):
            yield from ((value, isinstance(item, dict) and item.get("access") == "write") for value in values)
        else:
            file.unreadable(f"An item of `{key}` is not understood.", file.line_of(key))
