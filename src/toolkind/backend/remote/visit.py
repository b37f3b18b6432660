"""What one piece of work has learned of the far side, so that it need ask only once.

The first round trip also carries the questions that the errand will lead to: about its paths, and for the watches.
A search cannot wait for that trip, since ripgrep's arguments follow from the answers. So its visit guesses them
(no link, the likely type, no watch changed), sends the questions along with ripgrep, and shows nothing until they
bear it out.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from toolkind.backend.base import Entry, Errand, FileType, Stat, WrongGuess
from toolkind.backend.remote.habits import Habits
from toolkind.backend.remote.scripts import encode, new_mark
from toolkind.backend.remote.survey import Facts, Found, Look, Survey
from toolkind.backend.remote.transport import Output, Transport

HEAD_BYTES = (1 << 20) + 1
"""How much of a file comes with the first question about it."""
_NEIGHBOUR_BYTES = 1 << 16
_MAX_NEIGHBOURS = 500
_MAX_PATH_CHARS = 4096


class _Guess(NamedTuple):
    path: str
    type: FileType


class Visit:
    def __init__(self, transport: Transport, errand: Errand, habits: Habits) -> None:
        self.facts = Facts()
        self.root = errand.roots[0] if errand.roots else None
        self.conflicts = 0
        self.hits: list[str] = []
        """Files that a search has matched. If one is opened, the others will be too."""
        self._transport = transport
        self._errand = errand
        self._habits = habits
        self._paths = [posixpath.join(errand.roots[0], path) for path in errand.paths if _is_possible(path)]
        self._has_asked = False
        self._guess = self._make_guess()
        self._guess_was_given = False
        self._vouched: dict[str, object] = {}

    def resolve(self, paths: Sequence[str]) -> list[str]:
        # Only the guard gets the guess. Whoever asks after it may keep the answer.
        if self._guess and not self._guess_was_given and list(paths) == self._paths:
            self._guess_was_given = True
            return [self._guess.path]
        self._habits.note_resolved(path for path in paths if path not in self._paths)
        if unknown := [path for path in paths if path not in self.facts.looks]:
            self.ask(Survey(dict.fromkeys(unknown, 0)))
        return [self.facts.looks[path].real for path in paths]

    def stat(self, path: str) -> Stat | None:
        if self._guess and path == self._guess.path:
            return Stat(self._guess.type, 0, 0, 0)
        if not self.facts.found.get(path) and path not in self.facts.looks and not self._is_missing(path):
            self.ask(Survey({path: 0}))
        found = self.facts.found.get(path)
        return found.stat if found else None

    def look(self, path: str, size: int) -> tuple[Look, Found | None]:
        """With at least `size` bytes, or all, of a regular file that can be read and is no link."""
        look, found = self.facts.looks.get(path), self.facts.found.get(path)
        is_file = look and found and found.stat.type == "file" and not look.target
        if look is None or (is_file and not look.is_whole and len(look.head or b"") < size):
            others = [each for each in self.hits if each not in self.facts.looks] if path in self.hits else []
            others = others[:_MAX_NEIGHBOURS]
            self.ask(Survey(dict.fromkeys(others, _NEIGHBOUR_BYTES) | {path: size}, others, wanted=path))
        return self.facts.looks[path], self.facts.found[path]

    def listing(self, path: str) -> list[Entry] | None:
        if path not in self.facts.listings and not self._is_missing(path):
            self.ask(Survey({path: 0}, listings=[path]))
        return self.facts.listings.get(path)

    def first_marks(self, paths: Sequence[str]) -> dict[str, object]:
        """For paths that a watch takes on. They are about to be read, and so are their neighbours."""
        marks = self.facts.marks
        marks |= {path: None for path in paths if path not in marks and self._is_unlisted(path)}
        if new := [path for path in paths if path not in marks]:
            looks = dict.fromkeys(self._neighbours(new[0]), _NEIGHBOUR_BYTES) | dict.fromkeys(new, HEAD_BYTES)
            self.ask(Survey(looks, list(looks), listings=[*filter(None, [shared_folder(paths)])], marks=list(looks)))
        return {path: self.facts.marks[path] for path in paths}

    def marks(self, before: Mapping[str, object]) -> Mapping[str, object]:
        """The marks that these paths have now."""
        if self._guess:
            self._vouched |= before
            return before
        if unknown := [path for path in before if path not in self.facts.marks]:
            self.ask(Survey(marks=unknown))
        return {path: self.facts.marks[path] for path in before}

    def forget(self, *, marks: bool = True) -> None:
        """Something has changed. With the marks gone, the next round trip is a first one again."""
        self.facts = Facts(marks={} if marks else self.facts.marks)
        self._has_asked = self._has_asked and not marks

    def confirm(self) -> None:
        """Make sure of the guess, if there still is one, before anything rests on it."""
        if self._guess:
            self.ask(Survey())

    def ask(self, survey: Survey) -> None:
        self._widen(survey)
        self._learn(survey, self._transport.run(survey.script()))

    def stream(self, script: str, deadline: float) -> Output:
        """A script's output. It must be harmless even if the guess is wrong."""
        if not self._guess:
            yield from self._transport.stream(script, deadline)
            return
        survey, border = Survey(), new_mark()
        self._widen(survey)
        with closing(self._transport.stream(f"{survey.script()}printf {border}\n{script}", deadline)) as output:
            data = b""
            for block in output:
                reply, found, rest = (data := data + block).partition(encode(border))
                if found:
                    self._learn(survey, reply)
                    yield rest
                    yield from output

    def _make_guess(self) -> _Guess | None:
        if self._errand.purpose != "search" or len(self._paths) != 1 or ".." in self._paths[0].split("/"):
            return None
        path = posixpath.normpath(self._paths[0])
        likely = "folder" if path == self.root else self._habits.likely_type(path)
        return _Guess(path, likely) if likely in ("file", "folder") else None

    def _widen(self, survey: Survey) -> None:
        if self._has_asked:
            return
        purpose, watched = self._errand.purpose, self._habits.watched(self.root)
        above = {folder for path in self._paths for folder in _folders_above(path)}
        near = (each.marks for each in watched if each.folder is None or each.folder in above or not self._paths)
        survey.marks = list(dict.fromkeys([*survey.marks, *self._vouched, *(path for paths in near for path in paths)]))
        for path in self._paths:
            survey.looks[path] = survey.looks.get(path) or HEAD_BYTES * (purpose != "other")
        survey.opens_within = [*survey.opens_within, *self._errand.roots]
        survey.stats += above
        if purpose == "write":
            # A deletion resolves its folder, and the rules for writing resolve what they name at their first use.
            likely = [*map(posixpath.dirname, self._paths), *self._habits.resolved]
            survey.looks = dict.fromkeys(likely, 0) | survey.looks
        elif purpose == "read":  # rule files will be looked for in each folder that is new
            unwatched = above - {each.folder for each in watched}
            survey.listings += [each for each in unwatched if f"{each}/".startswith(f"{self.root}/")]

    def _learn(self, survey: Survey, reply: bytes) -> None:
        new, facts = survey.read(reply), self.facts
        for path in survey.marks:
            facts.looks.pop(path, None)  # it would be older than its mark
        facts.found |= new.found
        facts.looks |= new.looks
        facts.listings |= new.listings
        facts.marks |= new.marks
        self._has_asked = True
        self._note_types(new)
        guess, self._guess = self._guess, None
        if guess:
            found, real = new.found[self._paths[0]], new.looks[self._paths[0]].real
            is_right = found is not None and (real, found.stat.type) == guess
            if not is_right or any(new.marks[path] != mark for path, mark in self._vouched.items()):
                raise WrongGuess

    def _note_types(self, facts: Facts) -> None:
        for folder, entries in facts.listings.items():
            for name, file_type in entries:
                self._habits.note_type(posixpath.join(folder, name), file_type)
        for path, found in facts.found.items():
            if found:
                path, look = posixpath.normpath(path), facts.looks.get(path)
                self._habits.note_type(path, "link" if look and look.real != path else found.stat.type)

    def _is_missing(self, path: str) -> bool:
        return (path in self.facts.found and self.facts.found[path] is None) or self._is_unlisted(path)

    def _is_unlisted(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        entries = self.facts.listings.get(folder)
        return entries is not None and name not in ("", ".", "..") and all(entry.name != name for entry in entries)

    def _neighbours(self, path: str) -> list[str]:
        """The Markdown files and the folders that are at the same depth in a watched tree."""
        top = posixpath.dirname(posixpath.dirname(path))
        folders = [each for each in self.facts.listings if each in self.facts.marks and posixpath.dirname(each) == top]
        found = [
            f"{folder}/{name}"
            for folder in folders
            for name, file_type in self.facts.listings[folder]
            if file_type == "folder" or (file_type == "file" and name.lower().endswith((".md", ".mdc")))
        ]
        return [each for each in found if each not in self.facts.marks][:_MAX_NEIGHBOURS]


def shared_folder(paths: Sequence[str]) -> str | None:
    """The folder of several paths that lie side by side."""
    folders = set(map(posixpath.dirname, paths))
    return folders.pop() if len(paths) > 1 and len(folders) == 1 else None


def _is_possible(path: str) -> bool:
    return len(path) <= _MAX_PATH_CHARS and "\0" not in path


def _folders_above(path: str) -> Iterator[str]:
    path = posixpath.normpath(path)
    while (folder := posixpath.dirname(path)) != path:
        yield (path := folder)
