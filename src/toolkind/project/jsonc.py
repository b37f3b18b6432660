"""JSON as people write it in settings files, with comments and trailing commas."""

import re
from typing import Any


class BadJson(ValueError):
    """`line` says where, if that is known."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def parse_object(text: str) -> dict[str, Any]:
    """The object that a file holds, with its keys in order. A blank file is an empty one."""
    if not text.strip():
        return {}
    import json5

    try:
        value = json5.loads(text)
    except RecursionError:
        raise BadJson("This JSON is nested too deeply.") from None
    except ValueError as error:
        found = re.match(r"<string>:(\d+) (.*)", str(error), re.DOTALL)
        raise BadJson(f"This is not JSON: {found[2] if found else error}.", int(found[1]) if found else None) from None
    if not isinstance(value, dict):
        raise BadJson("This JSON is not an object.")
    return value
