"""Many questions about paths in one round trip, and what their answers tell."""

from __future__ import annotations

import errno
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from toolkind.backend.base import Entry, FileType, Stat
from toolkind.backend.remote.scripts import decode, encode, library, line, new_mark, quote

_TYPES: dict[int, FileType] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder"}
LETTERS: dict[str, FileType] = {"f": "file", "d": "folder", "l": "link", "s": "special"}
_STAT = re.compile(rb"(\w+) (\d+) (\d+) (-?\d+) \S+ [\d:]+\.?(\d*) (?:[+-]\d+ )?(.*)\n", re.DOTALL)
_HASH = re.compile(rb"^(\w{64})  (.*)$", re.MULTILINE)
_MAX_ARGUMENT_BYTES = 100_000
"""For one program. Linux always takes 128 KiB."""


class Found(NamedTuple):
    stat: Stat
    inode: int


class Look(NamedTuple):
    real: str
    target: bytes
    """Empty unless the path itself is a link."""
    readable: bool
    writable: bool
    error: int
    """What keeps the path from being followed, or 0."""
    head: bytes | None = None
    """A regular file's first bytes, if they were fetched."""
    is_whole: bool = False


@dataclass
class Facts:
    found: dict[str, Found | None] = field(default_factory=dict)
    looks: dict[str, Look] = field(default_factory=dict)
    listings: dict[str, list[Entry]] = field(default_factory=dict)
    marks: dict[str, object] = field(default_factory=dict)
    """Equal for as long as a file's content or a folder's names are. None for what is missing."""


@dataclass
class Survey:
    looks: dict[str, int] = field(default_factory=dict)
    """Each path with the most bytes to fetch of it."""
    opens_within: Sequence[str] = ()
    """Content is fetched ahead of need only from these files and folders, with links resolved."""
    wanted: str = ""
    """A file whose content was asked for."""
    stats: list[str] = field(default_factory=list)
    listings: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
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
        return "".join(parts)

    def read(self, reply: bytes) -> Facts:
        facts = Facts(found=dict.fromkeys(self._statted()))
        hashes: dict[str, bytes] = {}
        for record in reply.split(encode(self.mark))[1:]:
            letter, body = record[:1], record[1:]
            if letter == b"H":
                hashes |= {decode(name): digest for digest, name in _HASH.findall(body[1:])}
            else:
                _take(facts, letter, body)
        for path in self.marks:
            found, names = facts.found[path], facts.listings.get(path)
            facts.marks[path] = (found, hashes.get(path)) if found else None
            if found and names is not None:  # a folder's time moves with every temporary file
                facts.marks[path] = (found.inode, found.stat.mode, frozenset(names))
        for path, look in list(facts.looks.items()):
            if (found := facts.found[path]) and look.head is not None and look.is_whole:
                facts.found[path] = found = found._replace(stat=found.stat._replace(size=len(look.head)))
            if found and look.real != path:
                facts.looks.setdefault(look.real, look._replace(target=b""))
                facts.found.setdefault(look.real, found)
        return facts

    def _statted(self) -> list[str]:
        return list(dict.fromkeys([*self.looks, *self.stats, *self.marks]))


def nanoseconds(seconds: bytes, fraction: bytes) -> int:
    return int(seconds) * 10**9 + int(fraction.ljust(9, b"0"))


def _parse_stat(body: bytes) -> tuple[str, Found]:
    fields = _STAT.fullmatch(body)
    assert fields, body
    mode, mtime_ns = int(fields[1], 16), nanoseconds(fields[4], fields[5])
    found = Stat(_TYPES.get(stat.S_IFMT(mode), "special"), int(fields[2]), stat.S_IMODE(mode), mtime_ns)
    return decode(fields[6]), Found(found, int(fields[3]))


def _take(facts: Facts, letter: bytes, body: bytes) -> None:
    if letter == b"S":
        path, facts.found[path] = _parse_stat(body)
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
    """As many at a time as one program can be given. Each also costs a pointer and a NUL."""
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
