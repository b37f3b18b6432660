"""Ripgrep's globs: checking them, spelling out their braces, and matching paths against them."""

import re
from collections.abc import Callable, Sequence

from toolkind.backend.search.base import timed_out
from toolkind.errors import Failure
from toolkind.text.globs import TOKEN, expand_braces

MAX_GLOBS = 256
"""The most globs in one search, once braces are spelled out."""
MAX_GLOB_CHARS = 1000
_MAX_SECONDS = 1

_PART = re.compile(rf"(?<![^/])\*\*(?:/|\Z)|\*+|{TOKEN.pattern}", re.DOTALL)
_BY_ENDING = re.compile(r"(?:\*\*/)?\*([\w.-]*)")
_WILDCARDS = {"**/": "(?:[^/]*/)*", "?": "[^/]"}


def _bad(glob: str, reason: str) -> Failure:
    advice = r"To match one of [ ] {{ }} * ? itself, put a \ before it."
    return Failure("bad_pattern", f"The glob {glob[:100]!r} is not valid: {reason}.", advice)


def expand(glob: str) -> list[str]:
    """Check a glob and spell out its braces. Versions of ripgrep differ on nested and empty ones."""
    if len(glob) > MAX_GLOB_CHARS or re.search("[\0\ud800-\udfff]", glob):
        raise _bad(glob, "it is too long, or holds a character that no name does")
    depth = 0
    for token in TOKEN.findall(glob):
        depth += {"{": 1, "}": -1}.get(token, 0)
        if depth < 0 or token in ("[", "\\") or any(low > high for low, high in _ranges(token)):
            raise _bad(glob, f"{token} is unmatched or malformed")
    if depth:
        raise _bad(glob, "{ is never closed")
    try:
        return expand_braces(glob, MAX_GLOBS)
    except ValueError as error:
        raise _bad(glob, str(error)) from None


def _ranges(token: str) -> list[tuple[str, str]]:
    """Give the members of a class. Any other token has none."""
    members = re.sub("^[!^]", "", token[1:-1])
    return [(low, high or low) for low, high in re.findall("(?s)(.)(?:-(.))?", members)]


def selects(globs: Sequence[str]) -> bool:
    """Whether these globs select files, rather than only leave some out."""
    return any(not glob.startswith("!") for glob in globs)


def file_test(globs: Sequence[str], *, hidden: bool) -> Callable[[str], bool]:
    """Make the test of what ripgrep would keep without ignore files. The last glob that matches decides."""
    if not globs:
        return lambda path: hidden or path[path.rfind("/") + 1] != "."
    import regex

    latest_first = [glob for glob in reversed(globs) if not glob.endswith("/")]
    choices = "|".join(f"({_translate(glob.removeprefix('!'))})" for glob in latest_first)
    matches = regex.compile(choices or "(?!)", regex.DOTALL).fullmatch
    endings = tuple(re.split(r"[*?\]/\\]", glob.removeprefix("!"))[-1] for glob in latest_first)
    is_selecting = selects(globs)
    # Most globs are like `*.py`, where the ending alone decides.
    taken = tuple(found[1] for found in map(_BY_ENDING.fullmatch, globs) if found)
    barred = tuple(ending for ending, glob in zip(endings, latest_first, strict=True) if glob[0] == "!")

    def kept(path: str) -> bool:
        if path.endswith(taken) and not path.endswith(barred):
            return True
        try:
            found = path.endswith(endings) and matches(_bytewise(path), timeout=_MAX_SECONDS)
        except TimeoutError:
            raise timed_out() from None
        if found:
            return latest_first[(found.lastindex or 0) - 1][0] != "!"
        return not is_selecting and (hidden or path[path.rfind("/") + 1] != ".")

    return kept


def _bytewise(text: str) -> str:
    """To ripgrep, `?` and a class stand for one byte."""
    return text if text.isascii() else text.encode(errors="surrogateescape").decode("latin-1")


def _translate(glob: str) -> str:
    glob = _bytewise(glob.removeprefix("/") if "/" in glob else "**/" + glob)
    parts = _PART.findall(glob)
    if parts[-1:] == ["**"] and f"/{glob}".endswith("/**"):
        return "".join(map(_translate_part, parts[:-1])) + ".+"
    return "".join(map(_translate_part, parts))


def _translate_part(part: str) -> str:
    if part in _WILDCARDS:
        return _WILDCARDS[part]
    if part.startswith("*"):
        return "[^/]*"
    if part.startswith("["):
        members = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in _ranges(part) if low <= high)
        return f"[^{members}]" if part[1] in "!^" else f"[{members}]"
    return re.escape(part[-1])
