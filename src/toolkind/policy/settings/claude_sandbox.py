"""The `sandbox` key of Claude Code's settings. There it binds only commands, and here the file tools too."""

from collections.abc import Iterator

from toolkind.policy.settings.file import SettingsFile
from toolkind.policy.settings.model import Decision, PermissionRule
from toolkind.policy.settings.paths import add_domain_rule, add_path_rule
from toolkind.project.json_file import listed

_READ_AND_EDIT, _EDIT = ("Read", "Edit"), ("Edit",)
_PATH_LISTS: dict[str, tuple[Decision, tuple[str, ...]]] = {
    "filesystem.denyRead": ("deny", _READ_AND_EDIT),
    "filesystem.allowRead": ("allow", _READ_AND_EDIT),
    "filesystem.denyWrite": ("deny", _EDIT),
    "filesystem.deny": ("deny", _READ_AND_EDIT),
    "filesystem.ask": ("ask", _READ_AND_EDIT),
    "credentials.files": ("deny", _READ_AND_EDIT),
}
_DOMAIN_LISTS: dict[str, Decision] = {"allowedDomains": "allow", "deniedDomains": "deny"}
_UNHONOURED = ("network.allow", "network.ask", "network.deny", "network.strictAllowlist", "network.covers")


def read_sandbox(file: SettingsFile) -> None:
    if not file.table("sandbox") or _is_switched_off(file):
        return
    settings = file.settings
    for section in ("filesystem", "credentials", "network"):
        file.table(f"sandbox.{section}")
    _read_paths(file)
    settings.withheld_variables += (name for name, _ in _entries(file, "sandbox.credentials.envVars", "name"))
    for name, decision in _DOMAIN_LISTS.items():
        key = f"sandbox.network.{name}"
        for domain in file.strings(key, restricts=decision == "deny"):
            add_domain_rule(file, decision, key, domain)
    if _is_false(file, key := "sandbox.allowUnsandboxedCommands"):
        rule = PermissionRule("deny", ("Bash",), key, file.origin(key), "argument", "dangerouslyDisableSandbox:true")
        settings.rules.append(rule)
    if _is_false(file, key := "sandbox.autoAllowBashIfSandboxed"):
        settings.switches["confined commands ask"] = key
    file.switch("sandbox.enabled", "needs a sandbox")
    file.switch("sandbox.failIfUnavailable", "needs a sandbox")
    file.report_keys([f"sandbox.{key}" for key in _UNHONOURED])
    if file.get("sandbox.credentials.preset") != "none":
        file.report_keys(["sandbox.credentials.preset"], "is not read: the sandbox hides its own list of credentials")


def _is_false(file: SettingsFile, key: str) -> bool:
    return str(file.get(key)).lower() == "false"


def _is_switched_off(file: SettingsFile) -> bool:
    """The last file that says so decides, but one that is not trusted can switch off only its own entries."""
    for peer in reversed(file.peers):
        if peer.get("sandbox.enabled") is True:
            return False
        if peer.get("sandbox.enabled") is False and (peer is file or peer.settings.trusted):
            return True
    return False


def _read_paths(file: SettingsFile) -> None:
    for name, (decision, tools) in _PATH_LISTS.items():
        key = f"sandbox.{name}"
        chain = "sandbox" if name.endswith("Read") else ""
        for path, is_for_writing in _entries(file, key, "path"):
            bound = _EDIT if is_for_writing else tools
            rule = PermissionRule(decision, bound, f"{key}: {path}", file.origin(key, path), chain=chain)
            starts = [file.base, file.folders.root] if file.is_above_workspace else [file.base]
            for start in starts:
                add_path_rule(file, rule, path, start)


def _entries(file: SettingsFile, key: str, field: str) -> Iterator[tuple[str, bool]]:
    """Yield each string of a list, and whether it is only about writing. An item may be an object with `field`."""
    for item in listed(file.get(key)):
        values = listed(item.get(field) if isinstance(item, dict) else item)
        if values and all(isinstance(value, str) for value in values):
            yield from ((value, isinstance(item, dict) and item.get("access") == "write") for value in values)
        else:
            file.settings.report_and_ask(f"An item of `{key}` is not understood.", file.origin(key).line)
