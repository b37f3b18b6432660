"""JSON as people write it in settings files: with comments, trailing commas and repeated keys."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
"""A string that is not closed ends with its line."""
_COMMENT = r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
_STRING_OR_EXTRA = re.compile(rf"({STRING})|{_COMMENT}|,(?=(?:\s++|{_COMMENT})*+[]}}])")


class BadSettings(ValueError):
    """`line` says where the text went wrong, if that is known."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class JsonFile:
    def __init__(self, text: str = "") -> None:
        self.text = text

    def load(self) -> dict[str, Any]:
        """Return the file's object, or raise `BadSettings`. A blank file is an empty object."""
        value = self._parse()
        if not isinstance(value, dict):
            raise BadSettings("This JSON is not an object.")
        return value

    def _parse(self) -> object:
        strict = _STRING_OR_EXTRA.sub(lambda found: found[1] or " ", self.text)
        with suppress(ValueError, RecursionError):
            return json.loads(strict.strip() or "{}", object_pairs_hook=_keeping_twins)
        import json5  # It is hundreds of times slower, but also takes single quotes and bare keys.

        try:
            return json5.loads(self.text, object_pairs_hook=_keeping_twins)
        except RecursionError:
            raise BadSettings("This JSON is nested too deeply.") from None
        except ValueError as error:
            if found := re.match(r"<string>:(\d+) (.*)", str(error), re.DOTALL):
                raise BadSettings(f"This is not JSON: {found[2]}.", int(found[1])) from None
            raise BadSettings(f"This is not JSON: {error}.") from None

    def line_of(self, *strings: str) -> int | None:
        """Find the line of the last of these keys and values. Each is sought after the one before it."""
        if not self.text:
            return None
        line = 1
        for string in strings:
            lines = self._lines.get(json.encoder.encode_basestring(string), [])
            if (at := bisect_left(lines, line)) < len(lines):
                line = lines[at]
        return line

    @cached_property
    def _lines(self) -> dict[str, list[int]]:
        lines: dict[str, list[int]] = {}
        number = 1
        for token in re.findall(rf"{STRING}|\n", self.text):
            if token == "\n":
                number += 1
            else:
                lines.setdefault(token, []).append(number)
        return lines


def load_settings(text: str, *, is_toml: bool) -> dict[str, Any]:
    """Parse a settings file, which for Codex and Gemini may be TOML. Either kind raises `BadSettings`."""
    if not is_toml:
        return JsonFile(text).load()
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadSettings(f"This is not valid TOML: {error}.") from None


def _keeping_twins(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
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
