"""Finds the files that an ignore rule might match. Only those are checked with rignore, which is slow for each path.

Each rule is widened to a quick test. A file that fails the test is surely not ignored, and any other may be.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable
from fnmatch import translate
from functools import lru_cache
from typing import NamedTuple

_FILES = (".gitignore", ".ignore", ".rgignore", ".git/info/exclude")
_NAMES = frozenset(name.partition("/")[0] for name in _FILES)
_MAX_BYTES = 1 << 16
_PLAIN_CLASS = re.compile(r"\[(?:\w(?:-\w)?)+\]", re.ASCII)
_ODD_PART = re.compile(r"^.*\[.*|^.*[^\w.*?/ +@~$#-]", re.ASCII)
"""All of a rule with another class, or else all up to its last escape, brace or unusual character."""


class Hints(NamedTuple):
    """What one folder's ignore files might name."""

    endings: tuple[str, ...]
    fits: Callable[[str], object]
    """The test for the names that no ending decides."""
    folders: tuple[str, ...]
    """Every file is named in a folder whose path holds one of these."""

    def suspects(self, folder: str, names: Collection[str]) -> Iterable[str]:
        if any(part in folder for part in self.folders):
            return names
        return [name for name in names if name.endswith(self.endings) or self.fits(name)]


def hints_in(folder: str, names: Iterable[str] = _NAMES) -> list[Hints]:
    """Give a folder's hints, if it has any. Its path ends in a slash, and it holds no other names than these."""
    if _NAMES.isdisjoint(names):
        return []
    rules = "\n".join(_read(folder + name) for name in _FILES)
    if os.path.isfile(folder + ".git"):  # A work tree's rules are in another folder.
        rules = "*"
    return [_widened(rules)] if rules.strip() else []


def _read(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            data = file.read(_MAX_BYTES)
    except OSError:
        return ""
    return data.decode(errors="replace") if len(data) < _MAX_BYTES else "*"


@lru_cache(256)
def _widened(rules: str) -> Hints:
    endings, globs, folders = [], [], []
    for rule in map(str.rstrip, rules.split("\n")):
        if not rule or rule.startswith("#") or rule.endswith("/"):
            continue
        shape = _PLAIN_CLASS.sub("?", rule.removeprefix("!").replace("?", "*"))
        folder, _, name = _ODD_PART.sub("*", shape).rpartition("/")
        ending = re.split("[*?]", name)[-1]
        if not name.strip("*"):
            folders.append(max(re.split("[*?]", folder), key=len))
        elif ending:
            endings.append(ending)
        else:
            globs.append(translate(name))
    return Hints(tuple(endings), re.compile("|".join(globs) or "(?!)").match, tuple(folders))
