"""Turns globs as a model writes them into globs as ripgrep takes them. `backend/search/globs.py` matches those."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from toolkind.backend.files import TEMPORARY_GLOB
from toolkind.backend.search.globs import MAX_GLOBS, expand
from toolkind.errors import Failure

_WILDCARD = re.compile(r"[*?\[\\]")
_LISTED_GLOB = re.compile(r"(?:\{(?:[^{}]|\{[^{}]*\})*\}|\[[^\]]*\]|\\.|[^\s,])+")
_WHOLE_GLOB = re.compile(r"\*\.[^*]+$|/\*\*$")
_ROUTE_NAME = re.compile(r"(?<![^/])\[\[?(?:\.\.\.)?[A-Za-z_]\w+\]\]?(?![^/.])")


def split_globs(text: str) -> list[str]:
    """Split a list of globs at commas or blanks."""
    return _LISTED_GLOB.findall(text)


def engine_globs(given: Sequence[str], folder_spellings: Sequence[str]) -> list[str]:
    """A glob is relative to the searched folder, but may also begin with one of that folder's spellings."""
    plain = [glob for text in given for reading in _readings(text.strip()) for glob in expand(reading)]
    globs = [each for glob in plain for each in _rooted(glob, folder_spellings)]
    if len(globs) > MAX_GLOBS:
        raise Failure("bad_pattern", f"There are over {MAX_GLOBS} globs.")
    selecting = [glob.lstrip("/").split("/") for glob in globs if glob[0] != "!"]
    if not any(".git" in parts for parts in selecting):
        globs.append("!.git")
    return [*_opening_globs(selecting), *globs, f"!{TEMPORARY_GLOB}"]


def common_folder(globs: Sequence[str]) -> str:
    """Find the folder that all the selecting globs start with, if there is one."""
    selecting = [glob.lstrip("/") for glob in globs if glob[0] != "!" and glob[-1] != "/"]
    folder = posixpath.commonpath([posixpath.dirname(_WILDCARD.split(glob)[0]) for glob in selecting] or [""])
    return "" if ".." in folder.split("/") else folder


def _readings(text: str) -> Iterator[str]:
    """Give the glob and what else it plainly means: `*.ts,*.tsx` is a list, and `app/[id]/*` names a web route."""
    listed = split_globs(text)
    is_list = len(listed) > 1 and all(map(_WHOLE_GLOB.search, listed))  # `* *.png` is for names with a blank
    for glob in [text, *listed] if is_list else [text]:
        yield glob
        if _ROUTE_NAME.search(glob):
            yield _ROUTE_NAME.sub(lambda name: re.sub(r"[][]", r"\\\g<0>", name[0]), glob)


def _rooted(glob: str, folder_spellings: Sequence[str]) -> list[str]:
    sign = "!" if glob.startswith("!") else ""
    body = re.sub(r"^(\./)+", "/", glob.removeprefix("!").rstrip())
    if body.endswith("/") and not sign:
        body += "**"
    bodies = [body, *("/" + body.removeprefix(folder) for folder in folder_spellings if body.startswith(folder))]
    # Ripgrep takes a leading `#` for a comment.
    return [sign + re.sub("^#", r"\\#", each) for each in dict.fromkeys(bodies) if each.strip("/")]


def _opening_globs(globs: Sequence[Sequence[str]]) -> list[str]:
    """Make globs that let the walk into the hidden and ignored folders that these name, and into no others."""
    named = dict.fromkeys(
        "/" + "/".join(parts[: end + 1]) + "/"
        for parts in globs
        for end, name in enumerate(parts[:-1])
        if name.startswith(".") or (name and not _WILDCARD.search("".join(parts[: end + 1])))
    )
    all_name_a_top_folder = globs and all(len(parts) > 1 and not _WILDCARD.search(parts[0]) for parts in globs)
    return ["!/*/", *named] if all_name_a_top_folder else [*named]
