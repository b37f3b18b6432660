"""Many questions about paths in one round trip, and what their answers tell."""

from __future__ import annotations

import errno
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from toolkind.backend.files import Entry, FileType, Stat
from toolkind.backend.remote.scripts import decode, encode, library, line, new_mark, quote

HEAD_BYTES = (1 << 20) + 1
"""How much of a file comes with the first question about it."""
LETTERS: dict[str, FileType] = {"f": "file", "d": "folder", "l": "link", "s": "special"}
_STAT = re.compile(rb"(\w+) (\d+) (\d+) (-?\d+) [^.|]*\.?(\d*)[^|]*\|(.*)\n", re.DOTALL)
_HASH = re.compile(rb"^(\w{64})  (.*)$", re.MULTILINE)
_MAX_ARGUMENT_BYTES = 100_000
"""Linux always lets one program have 128 KiB of arguments."""


class PathAnswer(NamedTuple):
    stat: Stat
    inode: int


class Look(NamedTuple):
    real: str
    target: bytes
    """The link's target. It is empty unless the path itself is a link."""
    readable: bool
    writable: bool
    error: int
    """What keeps the path from being followed, or 0."""
    head: bytes | None = None
    """A regular file's first bytes, if they were fetched."""
    is_whole: bool = False


@dataclass
class Facts:
    found: dict[str, PathAnswer | None] = field(default_factory=dict)
    looks: dict[str, Look] = field(default_factory=dict)
    listings: dict[str, list[Entry]] = field(default_factory=dict)
    marks: dict[str, object] = field(default_factory=dict)
    """A mark stays equal for as long as a file's content or a folder's names do. A missing path has None."""

    def update(self, newer: Facts) -> None:
        for path in newer.marks:
            self.looks.pop(path, None)  # It would be older than its mark.
        self.found |= newer.found
        self.looks |= newer.looks
        self.listings |= newer.listings
        self.marks |= newer.marks

    def deduce_missing(self, path: str) -> bool:
        """Note that a path is missing, if a listing above it shows that. Some file systems fold case and accents."""
        above = path if path.isascii() and path == posixpath.normpath(path) else "/"
        while above.strip("/"):
            above, name = posixpath.split(above)
            if above in self.listings and above in self.looks:
                if any(entry.name.casefold() == name.lower() for entry in self.listings[above]):
                    return False
                real = posixpath.join(self.looks[above].real, path[len(above) :].lstrip("/"))
                self.looks[path] = self.looks[real] = Look(real, b"", False, False, 0)
                self.found[path] = self.found[real] = None
                return True
        return False


@dataclass
class PathQuery:
    looks: dict[str, int] = field(default_factory=dict)
    """Each path with the most bytes to fetch of it."""
    opens_within: Sequence[str] = ()
    """Content is fetched ahead of need only from these files and folders, with links resolved."""
    wanted: str = ""
    """A file whose content was asked for."""
    stats: list[str] = field(default_factory=list)
    listings: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    """Further lines for `look.sh`, whose answers name their own paths."""
    mark: str = field(default_factory=new_mark)

    def script(self) -> str:
        """Marks are taken first, so that they are never newer than the content that they vouch for."""
        inside = "|".join(quote(root.rstrip("/") + "/") + "*" for root in self.opens_within) or "''"
        parts = [
            library("look"),
            f"mark={self.mark} wanted={quote(self.wanted)}\n",
            f'may_open() {{ case "$1/" in {inside}) ;; *) false; esac; }}\n',
        ]
        parts += [line("stats", *chunk) for chunk in _chunks(self._statted())]
        parts += [line("marks", *chunk) for chunk in _chunks(self.marks)]
        parts += [line("list", *self.listings), *(line("look", *each) for each in self.looks.items())]
        return "".join(parts + self.commands)

    def read(self, reply: bytes) -> Facts:
        facts = Facts(found=dict.fromkeys(self._statted()), marks=dict.fromkeys(self.marks))
        hashes: dict[str, bytes] = {}
        for record in reply.split(encode(self.mark))[1:]:
            letter, body = record[:1], record[1:]
            if letter == b"H":
                hashes |= {decode(name): digest for digest, name in _HASH.findall(body[1:])}
            else:
                _take(facts, letter, body)
        for path in facts.marks:
            found, names = facts.found.get(path), facts.listings.get(path)
            facts.marks[path] = (found, hashes.get(path)) if found else None
            if found and names is not None:  # A folder's time moves with every temporary file.
                facts.marks[path] = (found.inode, found.stat.mode, frozenset(names))
        for path, look in list(facts.looks.items()):
            if (found := facts.found.setdefault(path, None)) and look.head is not None and look.is_whole:
                facts.found[path] = found = found._replace(stat=found.stat._replace(size=len(look.head)))
            if found and look.real != path:
                facts.looks.setdefault(look.real, look._replace(target=b""))
                facts.found.setdefault(look.real, found)
        return facts

    def _statted(self) -> list[str]:
        return list(dict.fromkeys([*self.looks, *self.stats, *self.marks]))


def parse_stat(body: bytes) -> tuple[str, PathAnswer]:
    fields = _STAT.fullmatch(body)
    assert fields, body
    mode, mtime_ns = int(fields[1], 16), int(fields[4]) * 10**9 + int(fields[5].ljust(9, b"0"))
    found = Stat.of(mode, int(fields[2]), mtime_ns)
    return decode(fields[6]), PathAnswer(found, int(fields[3]))


def _take(facts: Facts, letter: bytes, body: bytes) -> None:
    if letter == b"S":
        path, found = parse_stat(body)
        facts.found[path] = None if found.stat.type == "link" else found  # BSD's stat shows a dangling link.
        return
    if letter == b"M":
        facts.marks |= dict.fromkeys(decode(body).split("\0")[:-1])
        return
    name, _, rest = body.partition(b"\0")
    path = decode(name)
    if letter == b"P":
        real, target, access, trouble, _ = rest.split(b"\0")
        error = getattr(errno, trouble.decode()) if trouble else 0
        facts.looks[path] = Look(decode(real), target, b"r" in access, b"w" in access, error)
    elif letter == b"C":
        size, _, head = rest.partition(b"\0")
        facts.looks[path] = facts.looks[path]._replace(head=head, is_whole=len(head) < int(size))
    elif letter == b"U":
        facts.looks[path] = facts.looks[path]._replace(head=None)
    else:
        entries = (each for each in decode(rest).split("\0") if each[1:] not in ("", ".", ".."))
        facts.listings[path] = [Entry(each[1:], LETTERS[each[0]]) for each in dict.fromkeys(entries)]


def _chunks(paths: Sequence[str]) -> Iterator[list[str]]:
    """Split the paths into lists that one program can be given. Each also costs a pointer and a NUL."""
    chunk: list[str] = []
    room = _MAX_ARGUMENT_BYTES
    for path in paths:
        size = len(encode(path)) + 9
        if chunk and size > room:
            yield chunk
            chunk, room = [], _MAX_ARGUMENT_BYTES
        chunk.append(path)
        room -= size
    if chunk:
        yield chunk
