"""Grok's `config.toml`. Its guards are not translated, so they are reported."""

from toolkind.policy.settings.file import SettingsFile


def read_config(file: SettingsFile) -> None:
    file.check_syntax(r"\[(permission|hooks)\b")
    file.report_keys("permission", "hooks")
