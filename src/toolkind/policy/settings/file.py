"""One settings file while it is read: its values, and the ways to turn them into rules."""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from toolkind.backend.base import TooLarge
from toolkind.policy.folders import Folders
from toolkind.policy.settings.claude_rules import alternatives, anchored, check_path, parse_rule
from toolkind.policy.settings.model import NETWORK, Decision, Layer, Origin, PermissionRule, Settings, Switch
from toolkind.project.json_file import STRING, BadSettings, listed, load_settings, lookup
from toolkind.text.encoding import decode

MAX_SETTINGS_BYTES = 1 << 20
_PATTERN_RANK = 10_000
"""A restriction with a wildcard outranks every exception: `**/.env` is meant to hold inside them too."""


class SettingsFile(Settings):
    """A reader takes values from here by dotted keys, in any letter case, and adds what they mean."""

    def __init__(self, program: str, source: str, trusted: bool, layer: Layer, folders: Folders, base: str) -> None:
        super().__init__(program, source, trusted, layer)
        self.folders = folders
        self.base = base
        """The folder that the file is about: the project's, or the vendor's own in the home folder."""
        self.is_above_workspace = self.is_projects and base != folders.root
        self.text = ""
        self.peers: Sequence[SettingsFile] = [self]
        """All files of this format, of which a later one overrides an earlier one."""

    # Values

    def load(self, path: str) -> None:
        backend = self.folders.workspace.backend
        try:
            with backend.open(backend.resolve([path])[0]) as source:
                if source.stat.size > MAX_SETTINGS_BYTES:
                    raise TooLarge(0, f"it is larger than {MAX_SETTINGS_BYTES >> 20} MiB")
                text = decode(b"".join(source.blocks()))
        except OSError as error:
            self.unreadable(f"This file cannot be read: {error.strerror or 'it is not a regular file'}.")
            return
        if "\0" in text:
            self.unreadable("This file is not text.")
        else:
            self.text = re.sub(r"\r\n?", "\n", text)

    @cached_property
    def parsed(self) -> dict[str, Any] | BadSettings:
        try:
            return load_settings(self.text, is_toml=self.source.endswith(".toml"))
        except BadSettings as error:
            return error

    def check_syntax(self, restricting_words: str) -> bool:
        """Report a file that does not parse, which then has no keys. If the regex matches, it may have restricted."""
        if not isinstance(error := self.parsed, BadSettings):
            return True
        if re.search(restricting_words, self.text, re.IGNORECASE):
            self.unreadable(str(error), error.line)
        else:
            self.report(f"{error} It was left out.", error.line)
        return False

    def get(self, key: str) -> Any:
        return lookup(self.parsed, key)

    def is_on(self, key: str) -> bool:
        """A switch that restricts is on for anything but a plain no."""
        return str(self.get(key) or "").lower() not in ("", "false")

    def table(self, key: str) -> Mapping[str, Any]:
        """Return a table that may hold restrictions."""
        value = self.get(key) or {}
        if isinstance(value, dict):
            return value
        self.unreadable(f"`{key}` must be an object.", self.line_of(key))
        return {}

    def strings(self, key: str, *, restricts: bool = True) -> list[str]:
        entries = listed(self.get(key))
        if not all(isinstance(entry, str) for entry in entries):
            self.unreadable(f"`{key}` must be a list of strings.", self.line_of(key), restricts=restricts)
        return [entry for entry in entries if isinstance(entry, str)]

    # Lines and problems

    def line_of(self, key: str, *values: str) -> int | None:
        """Find the line of a dotted key, or of the last of the values. Each is sought after the one before it."""
        line = 1
        for string in (*key.split("."), *values):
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
        return Origin(self.source, self.line_of(key, *values))

    def report_keys(self, *keys: str, effect: str = "is not honoured here") -> None:
        """Report each of these keys that the file sets."""
        for key in keys:
            if self.get(key) not in (None, False, {}):
                self.report(f"`{key}` {effect}.", self.line_of(key))

    def unreadable(
        self, message: str, line: int | None = None, tools: tuple[str, ...] = ("*",), *, restricts: bool = True
    ) -> None:
        """Report a part that cannot be read. If it may have been a restriction, all that it may have covered asks."""
        if restricts:
            self.rules.append(PermissionRule("ask", tools, "(unreadable)", Origin(self.source, line), remark=message))
            covered = "Every call" if "*" in tools else "What it may cover"
            message += f" {covered} asks until it is mended and a new session begins."
        self.report(message, line)

    # Rules

    def switch(self, key: str, switch: Switch) -> None:
        if self.is_on(key):
            self.switches[switch] = key

    def parse_rule(self, text: str, decision: Decision, origin: Origin, written: str = "") -> list[PermissionRule]:
        """Read a rule in Claude's syntax. `written` is what the user wrote, if that was something else.

        A restriction in a file above the workspace has its paths start both at that file's folder and at the workspace.
        """
        report, root = partial(self.report, line=origin.line), self.folders.root
        rules = parse_rule(text, decision, origin, root if self.is_above_workspace else self.base, report)
        if self.is_above_workspace and decision != "allow":
            paths = [rule for rule in parse_rule(text, decision, origin, self.base) if rule.syntax == "gitignore"]
            rules += [rule._replace(anchor=self.folders.absolute(rule.anchor, self.base)) for rule in paths]
        return [rule._replace(text=written) for rule in rules] if written else rules

    def add_domain_rule(self, decision: Decision, key: str, domain: str) -> None:
        """Add a rule for the connections of commands."""
        rules = self.parse_rule(f"WebFetch(domain:{domain})", decision, self.origin(key, domain), f"{key}: {domain}")
        self.rules += [rule._replace(tools=(NETWORK,)) for rule in rules]

    def add_path_rule(self, rule: PermissionRule, path: str, start: str) -> None:
        """Add a rule for a path of a sandbox's settings and all that is below it. A narrower path ranks higher.

        Such a path is no rule pattern: `/x` is absolute, and `x` lies directly in the folder `start`.
        """
        path, line = re.sub(r"/(\*\*)?$", "", path.strip()) or "/", rule.origin.line
        try:
            check_path(path)
            spellings = alternatives(rule, path, partial(self.report, line=line))
        except ValueError as error:
            message = f"The path {path[:80]!r} cannot be matched: {error}."
            self.unreadable(message, line, rule.tools, restricts=rule.restricts)
            return
        for spelling in spellings:
            if re.match("~(/|$)", spelling):
                anchor, relative = self.folders.absolute("~"), spelling[1:]
            else:
                anchor, relative = "/" if spelling.startswith("/") else start, spelling
            placed = anchored(rule._replace(syntax="gitignore"), anchor, relative)
            names = posixpath.normpath(placed.anchor + placed.pattern.removesuffix("/**")).split("/")
            depth = len(list(filter(None, names))) + 1
            is_pattern = rule.restricts and re.search(r"[*?]", spelling)
            placed = placed._replace(rank=_PATTERN_RANK if is_pattern else depth)
            # An exception for reading also opens the folders above it, which one for changing must not.
            self.rules += [placed] if rule.restricts else [placed._replace(tools=(tool,)) for tool in rule.tools]
