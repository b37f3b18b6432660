"""The rules in `opencode.json`, where the last one that matches wins."""

import json
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from toolkind.aliases import claude_names
from toolkind.policy.settings.claude_rules import alternatives
from toolkind.policy.settings.file import SettingsFile
from toolkind.policy.settings.model import DECISIONS, READ_TOOL, Decision, Origin, PermissionRule
from toolkind.project.json_file import listed

_KEYS = ("read", "edit", "glob", "grep", "bash", "task", "skill", "question", "webfetch", "websearch", "todowrite")
"""OpenCode's tools of these names have their permissions under the same key."""
_TOOLS = {key: min(claude_names(key)) for key in _KEYS}
_TOOLS |= {"list": "Glob", "shell": "Bash", "subagent": "Agent", "lsp": "LSP"}
_EDITING = ("write", "patch", "multiedit", "apply_patch")
_AGENT_RULES = ("permission", "permissions", "tools")
_IN_LIST = 1
"""The rank that marks a rule of version 2's list, which is never merged with another."""

_ENV_FILES: dict[str, Decision] = {"*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"}
DEFAULTS = [
    PermissionRule(decision, (READ_TOOL,), f'"read": "{pattern}"', Origin("OpenCode's defaults"), "wildcard", pattern)
    for pattern, decision in _ENV_FILES.items()
]
"""Whoever writes rules for OpenCode counts on these coming before them."""


def read_config(file: SettingsFile) -> None:
    file.check_syntax('permission|"tools"|"policies"')
    if isinstance(tools := file.get("tools"), dict):
        words = {key: "allow" if is_on is True else "deny" for key, is_on in tools.items()}
        _read_table(file, "tools", {"edit" if key in _EDITING else key: word for key, word in words.items()})
    permission = file.get("permission") or {}
    _read_table(file, "permission", permission if isinstance(permission, dict) else {"*": permission})
    if isinstance(permissions := file.get("permissions"), dict):
        file.report("OpenCode takes such a table only under `permission`. Its restrictions hold here all the same.")
        _read_table(file, "permissions", permissions, chain="permissions")
    else:
        for origin, action, resource, effect in _items(file, "permissions"):
            decision, text = _decision(file, effect, origin), f"{json.dumps(action)}: {json.dumps(resource)}"
            rule = PermissionRule(decision, _tools_of(action), text, origin, anchor=file.base, rank=_IN_LIST)
            _add(file, rule, resource)
    file.rules = merged(file.rules)
    _report_cancelled(file)
    for key in ("policies", "experimental.policies"):
        _read_policies(file, key)
    default_agent = file.get("default_agent") or "build"
    keys = [f"{table}.{default_agent}.{key}" for table in ("agent", "agents") for key in _AGENT_RULES]
    file.report_keys(*keys, effect=f'holds only in a session with agent="{default_agent}"')


def _read_table(file: SettingsFile, section: str, table: dict[str, Any], chain: str = "") -> None:
    for key, value in table.items():
        tools = _tools_of(key)
        for pattern, word in value.items() if isinstance(value, dict) else [("*", value)]:
            keys = (key, pattern) if isinstance(value, dict) else (key,)
            origin, text = file.origin(section, *keys), ": ".join(map(json.dumps, keys))
            rule = PermissionRule(_decision(file, word, origin), tools, text, origin, anchor=file.base)
            _add(file, rule._replace(chain=chain, rank=len(file.rules)) if chain else rule, pattern)


def _items(file: SettingsFile, key: str) -> Iterator[tuple[Origin, str, str, object]]:
    """Yield the action, resource and effect of each item in one of version 2's lists."""
    for item in listed(file.get(key)):
        match item:
            case {"action": str(action), "effect": effect} if isinstance(resource := item.get("resource", "*"), str):
                yield file.origin(key, action, resource), action.strip(), resource.strip(), effect
            case {"effect": "allow"}:
                file.report(f"An allow in `{key}` is not understood.", file.line_of(key))
            case _:
                file.unreadable(f"An item of `{key}` is not understood.", file.line_of(key))


def _read_policies(file: SettingsFile, key: str) -> None:
    """A policy's denial holds whatever the rules allow."""
    for origin, action, resource, effect in _items(file, key):
        if effect != "allow" and (action == "permission" or fnmatchcase("tool.use", action)):
            tool, _, pattern = resource.partition(":")
            rule = PermissionRule("deny", _tools_of(tool), f"{key}: {resource}", origin, anchor=file.base, chain=key)
            _add(file, rule, pattern or "*")


def _decision(file: SettingsFile, word: object, origin: Origin) -> Decision:
    if (decision := str(word).strip().lower()) in DECISIONS:
        return decision
    file.report(f"{word!r} is not allow, ask or deny. It is read as deny.", origin.line)
    return "deny"


def _add(file: SettingsFile, rule: PermissionRule, pattern: str) -> None:
    try:
        for each in alternatives(rule, pattern, partial(file.report, line=rule.origin.line)):
            file.rules.append(rule if pattern == "*" else rule._replace(syntax="wildcard", pattern=each))
    except ValueError as error:
        file.unreadable(f"The rule {rule.text[:80]} cannot be matched: {error}.", rule.origin.line, rule.tools)


def _tools_of(key: str) -> tuple[str, ...]:
    if key == "*":
        return (key,)
    known = [tool for name, tool in _TOOLS.items() if fnmatchcase(name, key.lower())]
    return (key, "Edit") if key in _EDITING else (key, *known)


def _report_cancelled(file: SettingsFile) -> None:
    catch_alls = {rule.tools: (at, rule) for at, rule in enumerate(file.rules) if rule.syntax is None}
    for at, rule in enumerate(file.rules):
        for place, other in filter(None, [catch_alls.get(rule.tools), catch_alls.get(("*",))]):
            if place > at and other.decision != rule.decision:
                message = f"The rule {rule.text} can never decide: the last match wins, and {other.text} follows it."
                file.report(message, rule.origin.line)
                break


def merged(rules: Iterable[PermissionRule]) -> list[PermissionRule]:
    """Merge the rules of several files as OpenCode does: a key that comes again keeps its place."""
    tables: dict[object, dict[str, PermissionRule]] = {}
    for at, rule in enumerate(rules):
        tables.setdefault(at if rule.rank or rule.chain else rule.tools, {})[rule.pattern] = rule
    return [rule for table in tables.values() for rule in table.values()]
