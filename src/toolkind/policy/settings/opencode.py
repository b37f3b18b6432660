"""`permission` in `opencode.json`, where the last rule that matches wins."""

import json
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from toolkind.policy.settings.claude_rules import alternatives
from toolkind.policy.settings.model import READ_TOOL, Decision, Origin, PermissionRule, Settings
from toolkind.project.json_file import BadJson, JsonFile

_TOOLS = {
    "read": "Read",
    "edit": "Edit",
    "glob": "Glob",
    "list": "Glob",
    "grep": "Grep",
    "bash": "Bash",
    "task": "Agent",
    "skill": "Skill",
    "lsp": "LSP",
    "question": "AskUserQuestion",
    "webfetch": "WebFetch",
    "websearch": "WebSearch",
    "todowrite": "TodoWrite",
}
_EDITING = ("write", "patch", "multiedit", "apply_patch")
_DECISIONS: dict[str, Decision] = {"allow": "allow", "ask": "ask", "deny": "deny"}

DEFAULTS = [
    PermissionRule(
        _DECISIONS[word], (READ_TOOL,), f'"read": "{pattern}"', Origin("OpenCode's defaults"), "wildcard", pattern
    )
    for pattern, word in {"*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"}.items()
]
"""Whoever writes rules for OpenCode counts on these coming before them."""


def read_opencode(text: str, settings: Settings, base: str) -> None:
    file = JsonFile(text)
    try:
        content = file.load()
    except BadJson as error:
        note = settings.doubt if re.search(r'(?i)permission|"tools"', file.text) else settings.report
        note(str(error), error.line)
        return
    if isinstance(tools := content.get("tools"), dict):
        old = {"edit" if key in _EDITING else key: "allow" if on is True else "deny" for key, on in tools.items()}
        _read_table(old, "tools", file, settings, base)
    permission = content.get("permission") or {}
    _read_table(permission if isinstance(permission, dict) else {"*": permission}, "permission", file, settings, base)
    settings.rules = merged(settings.rules)
    if content.get("permissions"):
        note = settings.doubt if re.search("deny|ask", json.dumps(content["permissions"])) else settings.report
        note("`permissions` is not read. Write the rules under `permission`.", file.line_of("permissions"))
    _report_cancelled(settings)


def _read_table(table: dict[str, Any], section: str, file: JsonFile, settings: Settings, base: str) -> None:
    for key, value in table.items():
        tools = _tools_of(key)
        for pattern, word in value.items() if isinstance(value, dict) else [("*", value)]:
            keys = (key, pattern) if isinstance(value, dict) else (key,)
            origin = Origin(settings.source, file.line_of(section, *keys))
            decision = _DECISIONS.get(str(word).strip().lower())
            if decision is None:
                settings.report(f"{word!r} is not allow, ask or deny. It is read as deny.", origin.line)
            rule = PermissionRule(decision or "deny", tools, ": ".join(map(json.dumps, keys)), origin, anchor=base)
            _add(rule, pattern, settings)


def _add(rule: PermissionRule, pattern: str, settings: Settings) -> None:
    if pattern == "*":
        settings.rules.append(rule)
        return
    try:
        patterns = alternatives(rule, pattern, partial(settings.report, line=rule.origin.line))
    except ValueError as error:
        settings.doubt(f"The rule {rule.text[:80]} cannot be matched: {error}.", rule.origin.line, rule.tools)
    else:
        settings.rules += [rule._replace(syntax="wildcard", pattern=each) for each in patterns]


def _tools_of(key: str) -> tuple[str, ...]:
    if key == "*":
        return (key,)
    known = [tool for name, tool in _TOOLS.items() if fnmatchcase(name, key.lower())]
    return (key, "Edit") if key in _EDITING else (key, *known)


def _report_cancelled(settings: Settings) -> None:
    catch_alls = {rule.tools: (at, rule) for at, rule in enumerate(settings.rules) if rule.syntax is None}
    for at, rule in enumerate(settings.rules):
        for place, other in filter(None, [catch_alls.get(rule.tools), catch_alls.get(("*",))]):
            if place > at and other.decision != rule.decision:
                message = f"The rule {rule.text} can never decide: the last match wins, and {other.text} follows it."
                settings.report(message, rule.origin.line)
                break


def merged(rules: Iterable[PermissionRule]) -> list[PermissionRule]:
    """Merge the rules of several files as OpenCode does: a key that comes again keeps its place."""
    tables: dict[tuple[str, ...], dict[str, PermissionRule]] = {}
    for rule in rules:
        tables.setdefault(rule.tools, {})[rule.pattern] = rule
    return [rule for table in tables.values() for rule in table.values()]
