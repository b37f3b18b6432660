"""JSON as people write it in settings files: with comments, trailing commas and repeated keys."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from toolkind.kinds import bare

STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
"""A string that is not closed ends with its line."""
_COMMENT = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_STRING_OR_EXTRA = re.compile(rf"({STRING})|{_COMMENT}|,(?=(?>(?:\s++|{_COMMENT})*)[]}}])")


class BadSettings(ValueError):
    """`line` says where the text went wrong, if that is known."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def load_settings(text: str, *, is_toml: bool = False) -> dict[str, Any]:
    """Parse a settings file, which for Codex and Gemini may be TOML, or raise `BadSettings`. It may be blank."""
    try:
        value = _parse_toml(text) if is_toml else _parse_json(text)
    except RecursionError:
        raise BadSettings("This file is nested too deeply.") from None
    except ValueError as error:
        kind = "valid TOML" if is_toml else "JSON"
        if found := re.match(r"<string>:(\d+) (.*)", str(error), re.DOTALL):
            raise BadSettings(f"This is not {kind}: {found[2]}.", int(found[1])) from None
        raise BadSettings(f"This is not {kind}: {error}.") from None
    if not isinstance(value, dict):
        raise BadSettings("This JSON is not an object.")
    return value


def _parse_toml(text: str) -> object:
    import tomllib

    return tomllib.loads(text)


def _parse_json(text: str) -> object:
    strict = _STRING_OR_EXTRA.sub(lambda found: found[1] or " ", text)
    with suppress(ValueError):
        return json.loads(strict.strip() or "{}", object_pairs_hook=_merge_repeated_keys)
    import json5  # It is hundreds of times slower, but also takes single quotes and bare keys.

    return json5.loads(text, object_pairs_hook=_merge_repeated_keys)


def lookup(value: Any, key: str) -> Any:
    """Find the value of a dotted key, in any letter case."""
    for name in map(bare, key.split(".")):
        if not isinstance(value, dict):
            return None
        value = next((item for each, item in value.items() if bare(each) == name), None)
    return value


def listed(value: object) -> Sequence[Any]:
    """Give a value as a list, since people write one item where a list is wanted."""
    if isinstance(value, list | tuple):
        return value
    return [value] if value else []


def _merge_repeated_keys(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A key that was pasted in twice must not drop the first one's restrictions."""
    merged: dict[str, Any] = {}
    for key, value in pairs:
        earlier = merged.get(key)
        if isinstance(earlier, list) and isinstance(value, list):
            value = earlier + value
        elif isinstance(earlier, dict) and isinstance(value, dict):
            value = _merge_repeated_keys([*earlier.items(), *value.items()])
        merged[key] = value
    return merged
