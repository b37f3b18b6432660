"""Codex's `config.toml` and `hooks.json`."""

import re
from collections.abc import Mapping

from toolkind.policy.settings.codex_profiles import read_profile
from toolkind.policy.settings.file import SettingsFile
from toolkind.policy.settings.hooks import read_hooks
from toolkind.policy.settings.model import Mode

_SANDBOXES: dict[str, Mode] = {
    "read-only": "read-only",
    "workspace-write": "workspace",
    "danger-full-access": "full-access",
}
_APPROVALS: dict[str, Mode | None] = {"untrusted": "ask", "on-request": None, "on-failure": None, "never": None}
_MODE_KEYS: dict[str, Mapping[str, Mode | None]] = {"sandbox_mode": _SANDBOXES, "approval_policy": _APPROVALS}


def read_config(file: SettingsFile) -> None:
    if not file.parses(r"default_permissions|\[(permissions|hooks)\b"):
        for key, value in re.findall(r"""(?m)^\s*(sandbox_mode|approval_policy)\s*=\s*["']?([\w-]*)""", file.text):
            if value not in ("danger-full-access", "never"):
                _read_mode(file, key, value)
        return
    for key in _MODE_KEYS:
        value = file.get(f"profiles.{file.get('profile')}.{key}") or file.get(key)
        if value is not None and not (isinstance(value, dict) and "granular" in value):
            _read_mode(file, key, value)
    read_profile(file)
    read_hooks(file, file.get("hooks"), "codex")
    if isinstance(are_on := file.get("features.hooks"), bool):
        file.settings.hooks_off = not are_on
    file.report_keys(["shell_environment_policy"])


def _read_mode(file: SettingsFile, key: str, value: object) -> None:
    settings, choices = file.settings, _MODE_KEYS[key]
    word = str(value).strip().lower().replace("_", "-")
    if word not in choices:
        settings.report(f"{key} cannot be {value!r}, so the mode is at most `ask`.", file.line_of(key))
    settings.modes[key] = choices.get(word, "ask")
    if key == "approval_policy" and settings.trusted:
        settings.never_asks = word == "never"


def read_hooks_file(file: SettingsFile) -> None:
    if file.parses("ToolUse"):
        read_hooks(file, file.hooks_table(), "codex")
