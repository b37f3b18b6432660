"""Finding the few of many rules that match a path, without trying them all."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Generic, TypeVar

from toolkind.project.globs import Globs

T = TypeVar("T")
_Key = tuple[str, ...]
_ANY_PATH: _Key = ()


def _triples(text: str) -> Iterable[_Key]:
    return zip(text, text[1:], text[2:], strict=False)


def _needed(pattern: str) -> list[_Key]:
    """Runs of three characters, each of which is in `/PATH/` for every path that the pattern matches."""
    plain = re.sub(r"[\[\\].*", "*", pattern.rstrip())  # what follows a class or an escape is not worth parsing
    return [key for run in re.split(r"[*?]|//", f"/{plain.strip('/')}/") for key in _triples(run)]


class GlobIndex(Generic[T]):
    """Each pattern is filed under its rarest run of three characters, and tried only on paths that have that run."""

    def __init__(self, entries: Iterable[tuple[Globs, T]]) -> None:
        self._values: dict[Globs, list[T]] = {}
        for globs, value in entries:
            self._values.setdefault(globs, []).append(value)
        needs = {globs: [_needed(each.expanded) for each in globs.patterns if each.includes] for globs in self._values}
        uses = Counter(key for patterns in needs.values() for keys in patterns for key in keys)
        self._keys = {
            globs: {min(keys, key=uses.__getitem__, default=_ANY_PATH) for keys in patterns}
            for globs, patterns in needs.items()
        }
        self._filed: dict[_Key, set[Globs]] = {}
        for globs, keys in self._keys.items():
            for key in keys:
                self._filed.setdefault(key, set()).add(globs)

    def __bool__(self) -> bool:
        return bool(self._values)

    def take(self, path: str) -> list[T]:
        """The values whose patterns match, in any order. They leave the index, and so cost later paths nothing."""
        filed = self._filed
        candidates = set(filed.get(_ANY_PATH, ()))
        for key in filed.keys() & _triples(f"/{path}/"):
            candidates |= filed[key]
        taken = []
        for globs in candidates:
            if globs.matches(path):
                taken += self._values.pop(globs)
                for key in self._keys.pop(globs):
                    filed[key].remove(globs)
        return taken
