"""One settings file, as its reader sees it."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from toolkind.policy.folders import Folders
from toolkind.policy.settings.claude_rules import parse_rule
from toolkind.policy.settings.model import Decision, Origin, PermissionRule, Settings, Switch
from toolkind.project.json_file import STRING, BadSettings, listed, load_settings, lookup


class SettingsFile:
    """A reader takes values from here by dotted keys, in any letter case, and puts what they mean into `settings`."""

    def __init__(self, settings: Settings, folders: Folders, base: str, text: str = "", is_toml: bool = False) -> None:
        self.settings = settings
        self.folders = folders
        self.base = base
        """The folder that the file is about: the project's, or the vendor's own in the home folder."""
        self.text = text
        self.peers: Sequence[SettingsFile] = [self]
        """All files of this format, of which a later one overrides an earlier one."""
        self._is_toml = is_toml

    @cached_property
    def _parsed(self) -> dict[str, Any] | BadSettings:
        try:
            return load_settings(self.text, is_toml=self._is_toml)
        except BadSettings as error:
            return error

    def parses(self, restricting_words: str) -> bool:
        """Report a file that does not parse. If its text matches the regex, it may have held a restriction."""
        if not isinstance(error := self._parsed, BadSettings):
            return True
        if re.search(restricting_words, self.text, re.IGNORECASE):
            self.settings.report_and_ask(str(error), error.line)
        else:
            self.settings.report(f"{error} It was left out.", error.line)
        return False

    def get(self, key: str) -> Any:
        return lookup(self._parsed, key)

    def is_on(self, key: str) -> bool:
        """A switch that restricts is on for anything but a plain no."""
        return str(self.get(key) or "").lower() not in ("", "false")

    def table(self, key: str) -> Mapping[str, Any]:
        """Return a table that may hold restrictions."""
        value = self.get(key) or {}
        if isinstance(value, dict):
            return value
        self.settings.report_and_ask(f"`{key}` must be an object.", self.line_of(*key.split(".")))
        return {}

    def strings(self, key: str, *, restricts: bool = True) -> list[str]:
        entries = listed(self.get(key))
        if not all(isinstance(entry, str) for entry in entries):
            note = self.settings.report_and_ask if restricts else self.settings.report
            note(f"`{key}` must be a list of strings.", self.line_of(*key.split(".")))
        return [entry for entry in entries if isinstance(entry, str)]

    def hooks_table(self) -> object:
        """Return the events of a file that holds only hooks, where people forget the outer `hooks`."""
        if self.get("hooks") is not None or not isinstance(self._parsed, dict):
            return self.get("hooks")
        return {key: value for key, value in self._parsed.items() if isinstance(value, list)}

    def line_of(self, *strings: str) -> int | None:
        """Find the line of the last of these keys and values. Each is sought after the one before it."""
        line = 1
        for string in strings:
            lines = self._lines.get(string, [])
            if (at := bisect_left(lines, line)) < len(lines):
                line = lines[at]
        return line if self.text else None

    @cached_property
    def _lines(self) -> dict[str, list[int]]:
        """Map each string and bare word to the lines that it is on, since a file may hold thousands of rules."""
        lines: dict[str, list[int]] = {}
        for number, line in enumerate(self.text.split("\n"), 1):
            for token in re.findall(rf"{STRING}|'[^']*'|[\w-]+", line):
                text = token[1:-1] if token[0] in "\"'" else token
                unescaped = re.sub(r"\\(.)", r"\1", text) if "\\" in text else text
                lines.setdefault(unescaped, []).append(number)
        return lines

    def origin(self, key: str, *values: str) -> Origin:
        return Origin(self.settings.source, self.line_of(*key.split("."), *values))

    def report_keys(self, keys: Sequence[str], effect: str = "is not honoured here") -> None:
        """Report each of these keys that the file sets."""
        for key in keys:
            if self.get(key) not in (None, False, {}):
                self.settings.report(f"`{key}` {effect}.", self.origin(key).line)

    def switch(self, key: str, switch: Switch) -> None:
        if self.is_on(key):
            self.settings.switches[switch] = key

    def rules(self, text: str, decision: Decision, origin: Origin, written: str = "") -> list[PermissionRule]:
        """Read a rule in Claude's syntax. `written` is what the user wrote, if that was something else.

        A restriction in a file above the workspace has its paths start both at that file's folder and at the workspace.
        """
        report, root = partial(self.settings.report, line=origin.line), self.folders.root
        rules = parse_rule(text, decision, origin, root if self.is_above_workspace else self.base, report)
        if self.is_above_workspace and decision != "allow":
            paths = [rule for rule in parse_rule(text, decision, origin, self.base) if rule.syntax == "gitignore"]
            rules += [rule._replace(anchor=self.folders.absolute(rule.anchor, self.base)) for rule in paths]
        return [rule._replace(text=written) for rule in rules] if written else rules

    @property
    def is_above_workspace(self) -> bool:
        return self.settings.is_projects and self.base != self.folders.root
