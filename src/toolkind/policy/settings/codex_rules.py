"""Codex's `.rules` files. They are Starlark, which is read and never run."""

import ast
import re
import shlex
import warnings
from typing import Any

from toolkind.policy.settings.file import SettingsFile
from toolkind.policy.settings.model import Decision, Origin, PermissionRule

_DECISIONS: dict[str, Decision] = {"allow": "allow", "prompt": "ask", "forbidden": "deny"}


def read_rules(file: SettingsFile) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(file.text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        _not_understood(file, "This file", file.text, getattr(error, "lineno", None))
        return
    lines = file.text.split("\n")
    for statement in statements:
        try:
            _read_rule(file, _arguments(statement), Origin(file.source, statement.lineno))
        except (ValueError, TypeError, RecursionError):
            source = "\n".join(lines[statement.lineno - 1 : statement.end_lineno])
            _not_understood(file, "This statement", source, statement.lineno)


def _not_understood(file: SettingsFile, what: str, text: str, line: int | None) -> None:
    message = f"{what} was not understood: only prefix_rule(...) with literal arguments is read."
    decides = re.search("decision|forbidden|prompt", re.sub(r"""decision\s*=\s*["']allow["']""", "", text))
    file.unreadable(message, line, ("Bash",), restricts=bool(decides))


def _arguments(statement: ast.stmt) -> dict[str, Any]:
    match statement:
        case ast.Expr(ast.Call(ast.Name("prefix_rule"), positional, keywords)):
            named = [*zip(("pattern", "decision"), positional, strict=False), *((k.arg, k.value) for k in keywords)]
            return {str(name): ast.literal_eval(value) for name, value in named}
    raise ValueError


def _read_rule(file: SettingsFile, arguments: dict[str, Any], origin: Origin) -> None:
    pattern = arguments.get("pattern")
    if not isinstance(pattern, list) or not pattern:
        raise ValueError
    words = tuple((word,) if isinstance(word, str) else tuple(map(str, word)) for word in pattern)
    word = str(arguments.get("decision", "allow"))
    if word not in _DECISIONS:
        file.report(f"{word!r} is not allow, prompt or forbidden. It is read as forbidden.", origin.line)
    decision, remark = _DECISIONS.get(word, "deny"), str(arguments.get("justification", ""))
    rule = PermissionRule(decision, ("Bash",), f"prefix_rule({pattern!r})", origin, "words", words=words, remark=remark)
    examples = [(example, key == "match") for key in ("match", "not_match") for example in arguments.get(key, ())]
    for example, expected in examples:
        if rule.begins(shlex.split(example) if isinstance(example, str) else list(example)) != expected:
            file.report(f"The example {example!r} contradicts {rule.text}, which so grants nothing.", origin.line)
            if decision == "allow":
                return
    file.rules.append(rule)
