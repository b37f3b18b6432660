"""Codex's permission profiles: `default_permissions`, and the tables under `[permissions]`."""

import posixpath
from collections.abc import Iterator
from functools import reduce
from typing import Any

from toolkind.policy.settings.file import SettingsFile
from toolkind.policy.settings.model import Mode, PermissionRule
from toolkind.policy.settings.paths import add_domain_rule, add_path_rule
from toolkind.workspace.paths import is_within

_KEY = "default_permissions"
_BUILT_IN: dict[str, Mode] = {
    ":read-only": "read-only",
    ":workspace": "workspace",
    ":danger-full-access": "full-access",
}
_WORKSPACE = (":workspace_roots", ":project_roots")
_SYSTEM_FOLDERS = ["/bin", "/sbin", "/usr", "/lib", "/lib64", "/etc", "/dev", "/System", "/Library"]
_SPECIAL_PATHS = {":root": ["/"], ":slash_tmp": ["/tmp"], ":minimal": _SYSTEM_FOLDERS}

Table = dict[str, Any]


def read_profile(file: SettingsFile) -> None:
    """Codex merges its files and then looks the profile up, so the last file with a profile key reads it for all."""
    peers = [peer for peer in file.peers if peer.settings.trusted or not file.settings.trusted]
    peers = [peer for peer in peers if peer.get(_KEY) or peer.get("permissions")]
    name = next((str(peer.get(_KEY)) for peer in reversed(peers) if peer.get(_KEY)), None)
    if name is None or peers[-1] is not file:
        return
    try:
        base, profile = _resolved(name, reduce(_merged, (peer.table("permissions") for peer in peers), {}))
        entries = list(_entries(file, profile.get("filesystem", {})))
    except ValueError as error:
        file.settings.report_and_ask(f"The profile {name!r} of `{_KEY}` cannot be used: {error}.", file.line_of(_KEY))
        return
    _apply(file, name, base, entries)
    network = profile.get("network")
    if isinstance(network, dict) and isinstance(domains := network.get("domains"), dict):
        effect = "Its denials hold for commands that go through the proxy, but it does not close the other hosts."
        file.settings.report(f"`network.domains` is honoured in part. {effect}", file.line_of("domains"))
        for domain in (domain for domain, word in domains.items() if word != "allow"):
            add_domain_rule(file, "deny", "network.domains", domain)


def _merged(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _merged(earlier.get(key), value) for key, value in later.items()}
    return later


def _resolved(name: str, profiles: Table) -> tuple[Mode | None, Table]:
    """Follow `extends`. Return the mode of the built-in profile at its end, if there is one, and the merged tables."""
    merged: Table = {}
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


def _apply(file: SettingsFile, name: str, base: Mode | None, entries: list[tuple[str, str, str]]) -> None:
    """Set the mode by what the profile lets be written in the workspace, and add a rule for each entry."""
    settings, folders = file.settings, file.folders
    located = [(posixpath.normpath(folders.absolute(path, start)), access) for start, path, access in entries]
    if base in ("workspace", "full-access"):
        # The built-in profile opens the workspace, unless an entry says otherwise of that very folder.
        opened = [root for root in folders.roots if root not in dict(located)]
        entries = [*entries, *((root, ".", "write") for root in opened)]
        located += [(root, "write") for root in opened]
    written = [path.removesuffix("/**") for path, access in located if access == "write"]
    closed = [root for root in folders.roots if not any(is_within(root, path) for path in written)]
    if closed == folders.roots and not any(is_within(path, root) for path in written for root in closed):
        settings.modes[_KEY] = "read-only"
    else:
        settings.modes[_KEY] = base if name in _BUILT_IN else "workspace"
        entries = [*entries, *((root, ".", "read") for root in closed)]
    if name in _BUILT_IN:
        return
    if base is None and not any(path == "/" for path, _ in located):
        settings.report(f"The profile {name!r} opens only some folders for reading, but commands can read the rest.")
    for start, path, access in entries:
        origin = file.origin("permissions", name, path)
        rule = PermissionRule("allow", ("Read", "Edit"), f'"{path}" = "{access}"', origin, chain="profile")
        if access == "read":
            add_path_rule(file, rule._replace(tools=("Read",)), path, start)
            if path != "/":  # The sandbox and the mode already see to what lies outside the workspace.
                add_path_rule(file, rule._replace(decision="deny", tools=("Edit",)), path, start)
        else:
            add_path_rule(file, rule if access == "write" else rule._replace(decision="deny"), path, start)
