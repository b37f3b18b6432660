"""A settings file in JSON, and where its strings stand."""

import json
import re
from bisect import bisect_left
from contextlib import suppress
from typing import Any

from toolkind.project.jsonc import parse_object

STRING = r'"(?:\\.|[^"\\\n])*+"?'
"""One that is not closed ends with its line."""


class JsonFile:
    def __init__(self, text: str = "") -> None:
        self.text = text
        self._lines: dict[str, list[int]] = {}
        for number, line in enumerate(text.split("\n"), 1):
            for string in re.findall(STRING, line):
                self._lines.setdefault(string, []).append(number)

    def load(self) -> dict[str, Any]:
        """Raises `BadJson`. Most files are strict JSON, which is read hundreds of times faster."""
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(self.text, object_pairs_hook=_keeping_twins), dict):
                return value
        return parse_object(self.text)

    def line_of(self, *strings: str) -> int | None:
        """The line of the last of these keys and values, each sought after the one before."""
        line = 1
        for string in strings:
            lines = self._lines.get(json.dumps(string, ensure_ascii=False), [])
            line = lines[at] if (at := bisect_left(lines, line)) < len(lines) else line
        return line if self.text else None


def _keeping_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key that was pasted in twice must not drop the first one's restrictions."""
    merged: dict[str, Any] = {}
    for key, value in pairs:
        earlier = merged.get(key)
        if isinstance(earlier, list) and isinstance(value, list):
            value = earlier + value
        elif isinstance(earlier, dict) and isinstance(value, dict):
            value = _keeping_twins([*earlier.items(), *value.items()])
        merged[key] = value
    return merged
