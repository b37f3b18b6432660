"""The JSON object that every bridge tool answers with."""

import json
from typing import Any, Literal

from toolkind.tools.result import Result
from toolkind.tools.tool import Reply

Code = Literal[
    "INVALID_ARGS",
    "GROK_NOT_FOUND",
    "GROK_NOT_LOGGED_IN",
    "INHERIT_UNAVAILABLE",
    "PERMISSION_DENIED",
    "TIMEOUT",
    "GROK_EXIT_NONZERO",
]
Fields = dict[str, Any]


class BridgeError(Exception):
    def __init__(self, code: Code, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.fields = present({"code": code, "message": message, "hint": hint})


def present(fields: Fields) -> Fields:
    return {key: value for key, value in fields.items() if value is not None}


def reply(tool: str, fields: Fields) -> Reply:
    ok = not fields.get("error")
    return Reply(json.dumps({"ok": ok, "tool": tool, **present(fields)}, indent=2, ensure_ascii=False), not ok)


def in_envelope(tool: str, result: Result) -> Result:
    """Give the session's own refusals, which come before a tool runs, the form of the tools' failures."""
    if result.code in (None, "failed"):
        return result
    code: Code = "PERMISSION_DENIED" if result.code in ("denied", "not_approved", "stale") else "INVALID_ARGS"
    error = BridgeError(code, result.text.removeprefix("Error: "))
    return Result(reply(tool, {"error": error.fields}).text, result.code)
