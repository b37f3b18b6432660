"""Codex's `hooks.json`, and the modes, permission profiles and hooks of its `config.toml`."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

from toolkind.policy.settings.file import SettingsFile
from toolkind.policy.settings.hooks import hooks_table, read_hooks
from toolkind.policy.settings.model import Mode, PermissionRule
from toolkind.workspace.paths import is_within

_SANDBOXES: dict[str, Mode] = {
    "read-only": "read-only",
    "workspace-write": "workspace",
    "danger-full-access": "full-access",
}
_APPROVALS: dict[str, Mode | None] = {"untrusted": "ask", "on-request": None, "on-failure": None, "never": None}
_MODE_KEYS: dict[str, Mapping[str, Mode | None]] = {"sandbox_mode": _SANDBOXES, "approval_policy": _APPROVALS}

_PROFILE = "default_permissions"
_BUILT_IN: dict[str, Mode] = {
    ":read-only": "read-only",
    ":workspace": "workspace",
    ":danger-full-access": "full-access",
}
_WORKSPACE = (":workspace_roots", ":project_roots")
_SYSTEM_FOLDERS = ["/bin", "/sbin", "/usr", "/lib", "/lib64", "/etc", "/dev", "/System", "/Library"]
_SPECIAL_PATHS = {":root": ["/"], ":slash_tmp": ["/tmp"], ":minimal": _SYSTEM_FOLDERS}


def read_config(file: SettingsFile) -> None:
    if not file.check_syntax(r"default_permissions|\[(permissions|hooks)\b"):
        for key, value in re.findall(r"""(?m)^\s*(sandbox_mode|approval_policy)\s*=\s*["']?([\w-]*)""", file.text):
            if value not in ("danger-full-access", "never"):
                _read_mode(file, key, value)
        return
    for key in _MODE_KEYS:
        value = file.get(f"profiles.{file.get('profile')}.{key}") or file.get(key)
        if value is not None and not (isinstance(value, dict) and "granular" in value):
            _read_mode(file, key, value)
    _read_profile(file)
    read_hooks(file, file.get("hooks"), "codex")
    if isinstance(are_on := file.get("features.hooks"), bool):
        file.hooks_off = not are_on
    file.report_keys("shell_environment_policy")


def _read_mode(file: SettingsFile, key: str, value: object) -> None:
    choices = _MODE_KEYS[key]
    word = str(value).strip().lower().replace("_", "-")
    if word not in choices:
        file.report(f"{key} cannot be {value!r}, so the mode is at most `ask`.", file.line_of(key))
    file.modes[key] = choices.get(word, "ask")
    if key == "approval_policy" and file.trusted:
        file.never_asks = word == "never"


def read_hooks_file(file: SettingsFile) -> None:
    file.check_syntax("ToolUse")
    read_hooks(file, hooks_table(file), "codex")


# Permission profiles


def _read_profile(file: SettingsFile) -> None:
    """Codex merges its files and then looks the profile up, so the last file with a profile key reads it for all."""
    peers = [peer for peer in file.peers if peer.trusted or not file.trusted]
    peers = [peer for peer in peers if peer.get(_PROFILE) or peer.get("permissions")]
    name = next((str(peer.get(_PROFILE)) for peer in reversed(peers) if peer.get(_PROFILE)), None)
    if name is None or peers[-1] is not file:
        return
    try:
        base, profile = _resolved(name, reduce(_merged, (peer.table("permissions") for peer in peers), {}))
        entries = list(_entries(file, profile.get("filesystem", {})))
    except ValueError as error:
        file.unreadable(f"The profile {name!r} of `{_PROFILE}` cannot be used: {error}.", file.line_of(_PROFILE))
        return
    _apply_profile(file, name, base, entries)
    match profile:
        case {"network": {"domains": dict(domains)}}:
            effect = "Its denials hold for commands that go through the proxy, but it does not close the other hosts."
            file.report(f"`network.domains` is honoured in part. {effect}", file.line_of("domains"))
            for domain in (domain for domain, word in domains.items() if word != "allow"):
                file.add_domain_rule("deny", "network.domains", domain)


def _merged(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _merged(earlier.get(key), value) for key, value in later.items()}
    return later


def _resolved(name: str, profiles: dict[str, Any]) -> tuple[Mode | None, dict[str, Any]]:
    """Follow `extends`. Return the mode of the built-in profile at its end, if there is one, and the merged tables."""
    merged: dict[str, Any] = {}
    followed: list[str] = []
    while name not in _BUILT_IN:
        if name in followed:
            raise ValueError(f"{name!r} extends itself")
        if not isinstance(profile := profiles.get(name), dict):
            raise ValueError(f"there is no table [permissions.{name}]")
        followed.append(name)
        merged = _merged(profile, merged)
        if "extends" not in profile:
            return None, merged
        name = str(profile["extends"])
    return _BUILT_IN[name], merged


def _entries(file: SettingsFile, filesystem: object) -> Iterator[tuple[str, str, str]]:
    """Yield the folder that each path starts at, the path, and the access to it."""
    if not isinstance(filesystem, dict):
        raise ValueError("`filesystem` is not a table")
    for key, value in filesystem.items():
        if key == "glob_scan_max_depth":
            continue
        for path, access in value.items() if isinstance(value, dict) else [(".", value)]:
            if access not in ("read", "write", "deny", "none"):
                raise ValueError(f"{access!r} is not read, write or deny")
            if key in _WORKSPACE:
                starts = [file.base, *file.folders.roots] if file.is_above_workspace else file.folders.roots
                yield from ((start, path, access) for start in starts)
            else:
                for folder in _special_paths(file, key) if key.startswith(":") else [key]:
                    yield file.folders.root, posixpath.normpath(posixpath.join(folder, path)), access


def _special_paths(file: SettingsFile, key: str) -> list[str]:
    if key == ":tmpdir":
        return list(filter(None, [file.folders.variables.get("TMPDIR")]))
    if key not in _SPECIAL_PATHS:
        raise ValueError(f"the path {key} is not known")
    return _SPECIAL_PATHS[key]


def _apply_profile(file: SettingsFile, name: str, base: Mode | None, entries: list[tuple[str, str, str]]) -> None:
    """Set the mode by what the profile lets be written in the workspace, and add a rule for each entry."""
    folders = file.folders
    located = [(posixpath.normpath(folders.absolute(path, start)), access) for start, path, access in entries]
    if base in ("workspace", "full-access"):
        # The built-in profile opens the workspace, unless an entry says otherwise of that very folder.
        opened = [root for root in folders.roots if root not in dict(located)]
        entries = [*entries, *((root, ".", "write") for root in opened)]
        located += [(root, "write") for root in opened]
    written = [path.removesuffix("/**") for path, access in located if access == "write"]
    closed = [root for root in folders.roots if not any(is_within(root, path) for path in written)]
    if closed == folders.roots and not any(is_within(path, root) for path in written for root in closed):
        file.modes[_PROFILE] = "read-only"
    else:
        file.modes[_PROFILE] = base if name in _BUILT_IN else "workspace"
        entries = [*entries, *((root, ".", "read") for root in closed)]
    if name in _BUILT_IN:
        return
    if base is None and not any(path == "/" for path, _ in located):
        file.report(f"The profile {name!r} opens only some folders for reading, but commands can read the rest.")
    for start, path, access in entries:
        origin = file.origin("permissions", name, path)
        rule = PermissionRule("allow", ("Read", "Edit"), f'"{path}" = "{access}"', origin, chain="profile")
        if access == "read":
            file.add_path_rule(rule._replace(tools=("Read",)), path, start)
            if path != "/":  # The sandbox and the mode already see to what lies outside the workspace.
                file.add_path_rule(rule._replace(decision="deny", tools=("Edit",)), path, start)
        else:
            file.add_path_rule(rule if access == "write" else rule._replace(decision="deny"), path, start)
