"""Joins the chunks of a Gemini stream, which has no final response."""

import re
from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from toolkind.providers.base import Json

_PATH_STEP = re.compile(r"""\.([^.\[]+)|\[([0-9]+)\]|\[['"](.*?)['"]\]""")


def joined(parts: Iterable[Json]) -> list[Json]:
    """The parts of one content, given those of all the chunks in order and in the SDK's spelling."""
    whole: list[Json] = []
    open_strings: set[str] = set()
    for part in deepcopy(list(parts)):
        last = whole[-1] if whole else {}
        if "function_call" in part:
            piece, earlier = part["function_call"], last.get("function_call", {})
            is_another_call = piece.get("name") and (not piece.get("id") or piece["id"] != earlier.get("id"))
            if not is_another_call and earlier.pop("will_continue", False):
                last |= part | {"function_call": earlier | piece}
            else:
                whole.append(part)
                open_strings.clear()
            _set_partial_arguments(whole[-1]["function_call"], open_strings)
        elif _is_plain_text(part) and _is_plain_text(last) and bool(part.get("thought")) == bool(last.get("thought")):
            last["text"] += part["text"]
        elif part.get("text") != "" or "thought_signature" in part:
            whole.append(part)
    return whole


def _is_plain_text(part: Json) -> bool:
    """A signed part must go back as it came."""
    return "text" in part and "thought_signature" not in part


def _set_partial_arguments(call: Json, open_strings: set[str]) -> None:
    """Vertex streams a call as values at JSON paths, and a string in several pieces."""
    for piece in call.pop("partial_args", ()):
        path = piece["json_path"]
        steps = [int(index) if index else name or quoted for name, index, quoted in _PATH_STEP.findall(path)]
        value = next((piece[key] for key in ("string_value", "number_value", "bool_value") if key in piece), None)
        if value is None and "null_value" not in piece:  # The wire leaves out an empty string.
            value = ""
        call["args"] = _with_value(call.get("args"), steps, value, append=path in open_strings)
        if piece.get("will_continue"):
            open_strings.add(path)
        else:
            open_strings.discard(path)


def _with_value(node: Any, steps: list[str | int], value: Any, *, append: bool) -> Any:
    if not steps:
        return node + value if append else value
    step, *rest = steps
    if isinstance(step, int):
        node = node or []
        node += [None] * (step + 1 - len(node))
        node[step] = _with_value(node[step], rest, value, append=append)
    else:
        node = node or {}
        node[step] = _with_value(node.get(step), rest, value, append=append)
    return node
