"""A tree on the far side, where `find` lists it and git keeps its contents. `tree.sh` is its other half."""

from __future__ import annotations

import posixpath
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from toolkind.backend.files import is_temporary
from toolkind.backend.remote.scripts import decode, encode, library, line, new_mark, printing
from toolkind.backend.remote.transport import Transport
from toolkind.backend.tree import (
    LEFT_OUT,
    MAX_ENTRIES,
    MAX_LISTING_SECONDS,
    REGENERABLE,
    REGENERABLE_MARKERS,
    TOO_MANY,
    UNREADABLE,
    FileTree,
    NotCovered,
    Signature,
    TreeView,
    git_digest,
)

_KEPT_DAYS = 45
"""The host starts afresh after 14 days, which renews every content, and then needs it for 30 more."""
_MAX_STORE_KILOBYTES = 5 << 20
_FILES_AT_ONCE = 2000
_SECOND_NS = 10**9
_STORE = "*/toolkind/checkpoints-1"


class RemoteTree(FileTree):
    """`on_change` is called when folders have been changed."""

    def __init__(self, transport: Transport, root: str, on_change: Callable[[], None]) -> None:
        self._transport = transport
        self._root = root
        self._on_change = on_change
        self._mark = new_mark()
        self._digest = ""

    def look(self) -> TreeView:
        tests = [word for name in (".git", *sorted(REGENERABLE)) for word in ("-o", "-name", name)]
        limits = MAX_ENTRIES + 1, MAX_LISTING_SECONDS + 2  # The far side's clock and programs are coarse and slow.
        script = "" if self._digest else line("open_store", _KEPT_DAYS, _MAX_STORE_KILOBYTES)
        script += line("list_tree", self._root, *limits, self._digest, "-path", _STORE, *tests)
        header, _, listing = decode(self._run(script)).partition("\n")
        if not header:
            raise NotCovered("The store cannot be written on the far side.")
        if listing.count("\n") > MAX_ENTRIES or header == "slow":
            raise NotCovered(TOO_MANY)
        now, store, digest = header.split()
        examined, found = [] if digest == self._digest else [self._root], self._parse(listing, store)
        # Times come in whole seconds, so a listing that is this fresh could stay the same through another change.
        settled_ns = (int(now) - 2) * _SECOND_NS
        self._digest = digest if all(signature[3] < settled_ns for signature in found.values()) else "-"
        return TreeView(examined, found, settled_ns)

    def _parse(self, listing: str, store: str) -> dict[str, Signature]:
        found: dict[str, Signature] = {}
        for row in listing.split(self._mark)[1:]:
            mode_text, size, modified, changed, inode, path = row[:-1].split(" ", 5)
            mode, name = int(mode_text, 16), posixpath.basename(path)
            is_closed = name in REGENERABLE or path.endswith(_STORE[1:])
            if name == ".git" or (stat.S_ISDIR(mode) and is_closed and path != self._root):
                found[path] = LEFT_OUT
            elif stat.S_ISDIR(mode):
                found[path] = (mode, 0, 0, 0, 0 if mode & 0o500 == 0o500 else UNREADABLE)
            elif not is_temporary(name):
                # With the store's id in every signature, all is kept again once the store has been made anew.
                mtime_ns, ctime_ns = int(modified) * _SECOND_NS, int(changed) * _SECOND_NS
                found[path] = (mode, int(size), mtime_ns, ctime_ns, f"{inode} {store}")
        marked = {posixpath.dirname(path) for path in found if posixpath.basename(path) in REGENERABLE_MARKERS}
        found |= dict.fromkeys(marked - {self._root}, LEFT_OUT)
        closed = tuple(
            f"{path}/" for path, signature in found.items() if signature is LEFT_OUT or UNREADABLE in signature
        )
        return {path: signature for path, signature in found.items() if not path.startswith(closed)}

    def contents(self, files: Mapping[str, Signature]) -> Iterator[tuple[str, str, bytes | None]]:
        if links := [path for path, signature in files.items() if stat.S_ISLNK(signature[0])]:
            script = "".join(line("read_link", path) + "printf '%s\\0' \"$target\"\n" for path in links)
            for path, target in zip(links, self._run(script).split(b"\0"), strict=False):
                yield path, git_digest(target), target
        regular = [path for path, signature in files.items() if stat.S_ISREG(signature[0])]
        for start in range(0, len(regular), _FILES_AT_ONCE):
            paths = regular[start : start + _FILES_AT_ONCE]
            digests = decode(self._run(_piped(map(_quoted_for_git, paths), "keep"))).split()
            yield from ((path, digest, None) for path, digest in zip(paths, digests, strict=False) if digest != "-")

    def fetch(self, digests: Sequence[str]) -> dict[str, bytes]:
        reply = self._run(_piped(digests, "in_store cat-file --batch"))
        contents, start = {}, 0
        while (end := reply.find(b"\n", start)) >= 0:
            digest, kind, *size = decode(reply[start:end]).split()
            start = end + 1
            if kind == "blob":
                contents[digest] = reply[start : start + int(size[0])]
                start += int(size[0]) + 1
        return contents

    def set_folders(self, modes: Mapping[str, int | None]) -> None:
        if not modes:
            return
        script = [line("make_folder", folder) for folder, mode in sorted(modes.items()) if mode is not None]
        for folder, mode in sorted(modes.items(), reverse=True):
            script.append(line("set_folder", folder, "" if mode is None else f"{mode:05o}"))
        self._run("".join(script))
        self._on_change()

    def _run(self, script: str) -> bytes:
        return self._transport.run(f"{library('look', 'records', 'tree')}mark={self._mark}\n{script}")


def _quoted_for_git(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _piped(lines: Iterable[str], command: str) -> str:
    text = "".join(f"{each}\n" for each in lines)
    return f"{printing(encode(text))} | {command}"
