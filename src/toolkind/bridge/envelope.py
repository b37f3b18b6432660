"""The JSON object that every bridge tool answers with."""

import json
from typing import Any, Literal

from toolkind.errors import ErrorCode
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

_CODES: dict[ErrorCode, Code] = {
    "denied": "PERMISSION_DENIED",
    "not_approved": "PERMISSION_DENIED",
    "stale": "PERMISSION_DENIED",
    "io": "GROK_EXIT_NONZERO",
}


class BridgeError(Exception):
    def __init__(self, code: Code, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.fields = without_nones({"code": code, "message": message, "hint": hint})


def without_nones(fields: Fields) -> Fields:
    return {key: value for key, value in fields.items() if value is not None}


def reply(tool: str, fields: Fields) -> Reply:
    ok = not fields.get("error")
    return Reply(json.dumps({"ok": ok, "tool": tool, **without_nones(fields)}, indent=2, ensure_ascii=False), not ok)


def in_envelope(tool: str, result: Result) -> Result:
    """Give the session's own refusals, which come before a tool runs, the form of the tools' failures."""
    if result.code is None or result.code == "failed":
        return result
    error = BridgeError(_CODES.get(result.code, "INVALID_ARGS"), result.reason or result.text)
    return Result(reply(tool, {"error": error.fields}).text, result.code)
