"""The seam's operations, each answered from the cache in hand or by a round trip."""

from __future__ import annotations

import errno
import posixpath
import random
import shlex
import threading
import time
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import Self

from toolkind.backend.base import Backend, Conflict, NotAFile, OpenFile, PrefetchHint, TooLarge
from toolkind.backend.files import Change, Entry, File, Stat
from toolkind.backend.locking import wait_for_lock
from toolkind.backend.process import Process, Runner, SandboxChoice, Spec
from toolkind.backend.record import WriteRecord
from toolkind.backend.remote.call_cache import CallCache, PrefetchHistory, RemoteWatch
from toolkind.backend.remote.calls import Calls, Run
from toolkind.backend.remote.commit import abandoned_records, commit, remove
from toolkind.backend.remote.machine import Machine
from toolkind.backend.remote.path_query import HEAD_BYTES, Look, PathAnswer, PathQuery
from toolkind.backend.remote.pipes import Pipes
from toolkind.backend.remote.process import RemoteRunner
from toolkind.backend.remote.scripts import decode, encode, library, line, matcher, os_error
from toolkind.backend.remote.search import RemoteRipgrep
from toolkind.backend.remote.transport import Transport
from toolkind.backend.remote.tree import RemoteTree
from toolkind.backend.search.base import Engine
from toolkind.backend.tree import FileTree, git_digest
from toolkind.backend.watch import Watch
from toolkind.errors import BackendLost

_MAX_BACKOFF_SECONDS = 0.5
_BLOCK_BYTES = 1 << 16
_PART_BLOCKS = 128


class _Current(threading.local):
    """The call that this thread is working on."""

    cache: CallCache | None = None
    commits_seen = 0

    def forget(self) -> None:
        """A program or a nested call may change anything."""
        if self.cache:
            self.cache.forget()


class RemoteBackend(Backend):
    """Files and commands on another machine. Any number of sessions and threads may share one.

    `via` is a command that runs its further arguments there, such as `ssh HOST` or `docker exec -i NAME`, as a string
    or a list. Or it is a function that runs a shell line there and gives its output. Nothing connects until first use.
    `is_sandbox` declares that the far side is itself a sandbox, so that its commands count as confined.
    """

    def __init__(self, via: str | Sequence[str] | Run, *, is_sandbox: bool = False) -> None:
        self.is_sandbox = is_sandbox
        self._transport = _transport(via)
        self._machine = Machine(self._transport)
        self._current = _Current()
        self._shared = self.runner()
        self._history = PrefetchHistory()
        self._turns = threading.Condition()
        self._locked: set[str] = set()
        self._commits = 0
        weakref.finalize(self, self._transport.close)

    def close(self) -> None:
        """Hang up, which ends the commands that still run. Later use connects again."""
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def batch(self, hint: Callable[[], PrefetchHint] = PrefetchHint) -> Iterator[None]:
        current = self._current
        outer = current.cache
        current.cache = CallCache(self._transport, hint(), self._history)
        current.commits_seen = self._commits
        try:
            yield
        finally:
            current.cache = outer
            current.forget()

    def resolve(self, paths: Sequence[str]) -> list[str]:
        start = self._machine.traits().folder
        return self._cache().resolve([posixpath.join(start, path) for path in paths])

    def stat(self, path: str) -> Stat | None:
        cache = self._cache()
        found, look = cache.stat(path), cache.facts.looks.get(path)
        if found is None and look:
            _check_reachable(path, look)
        return found.stat if found else None

    def list_folder(self, path: str) -> list[Entry]:
        entries = self._cache().listing(path)
        if entries is None:
            found = self.stat(path)
            if found is None:
                raise os_error(errno.ENOENT, path)
            raise os_error(errno.EACCES if found.type == "folder" else errno.ENOTDIR, path)
        return list(entries)

    def prefetch_folders(self, folders: Sequence[str], most: int, skipped: Collection[str]) -> None:
        self._cache().ask(PathQuery(commands=[matcher("is_skipped", skipped), line("list_nearby", most, *folders)]))

    @contextmanager
    def open(self, path: str) -> Iterator[OpenFile]:
        look, found = self._cache().look(path, HEAD_BYTES)
        if found is None:
            _check_reachable(path, look)
            raise os_error(errno.ENOENT, path)
        yield RemoteFile(self._transport, path, look, found)

    def load(self, path: str, limit: int) -> File | None:
        cache = self._cache()
        look, found = cache.facts.looks.get(path), cache.facts.found.get(path)
        if not (look and (look.target or (found and found.stat.size > limit))):
            look, found = cache.look(path, limit + 1)
        if look.target:
            return File(look.target, is_link=True)
        if found is None:
            _check_reachable(path, look)
            return None
        if found.stat.size > limit or len(data := _head(path, look, found)) > limit:
            raise TooLarge(path)
        # The mode is looked at too, since root may write anything and a rename asks nobody.
        writable = look.writable and bool(found.stat.mode & 0o222)
        return File(data, found.stat.mode, mtime_ns=found.stat.mtime_ns, writable=writable)

    def commit(self, changes: Sequence[Change], prune: Sequence[str] = ()) -> list[str]:
        cache = self._cache()
        began = time.monotonic()
        try:
            folders, facts = commit(self._transport, changes, prune)
        except Conflict:
            cache.forget()
            cache.conflicts += 1
            # Rivals who all tried again at once would keep spoiling each other's work.
            time.sleep(random.uniform(0, min((time.monotonic() - began) * cache.conflicts**2, _MAX_BACKOFF_SECONDS)))
            raise
        self._commits += 1
        cache.forget(marks=False)
        cache.facts.found |= facts.found
        return folders

    @contextmanager
    def lock(self, paths: Sequence[str]) -> Iterator[None]:
        """This backend's threads take turns. Other processes are kept apart by `commit`, which locks and compares."""

        def try_to_lock() -> bool:
            with self._turns:
                is_free = self._turns.wait_for(lambda: self._locked.isdisjoint(paths), timeout=0.1)
                self._locked.update(paths if is_free else ())
            return is_free

        wait_for_lock(try_to_lock, posixpath.dirname(paths[0]))
        try:
            cache, is_stale = self._current.cache, self._current.commits_seen != self._commits
            if cache and (is_stale or not cache.facts.looks.keys() >= set(paths)):
                folders = dict.fromkeys(map(posixpath.dirname, paths), 0)
                cache.ask(PathQuery(folders | dict.fromkeys(paths, HEAD_BYTES), paths))
            yield
        finally:
            with self._turns:
                self._locked.difference_update(paths)
                self._turns.notify_all()

    def interrupted_writes(self) -> Iterable[WriteRecord]:
        return abandoned_records(self._transport)

    def remove(self, paths: Sequence[str]) -> None:
        if paths:
            remove(self._transport, paths)
            self._current.forget()

    def make_scratch(self) -> str:
        folder = self._transport.run('made=$(mktemp -d "${TMPDIR:-/tmp}/toolkind-XXXXXXXX") && cd -P "$made" && pwd')
        if not folder:
            raise OSError(errno.EIO, "No temporary folder can be made on the far side")
        return decode(folder[:-1])

    def remove_scratch(self, path: str) -> None:
        with suppress(BackendLost):
            self._transport.run(line("rm -rf --", path))

    def spawn(self, spec: Spec) -> Process:
        return self._shared.spawn(spec)

    def runner(self, sandbox: SandboxChoice = "auto") -> Runner:
        return RemoteRunner(self._machine, self._current.forget)

    def search(self, encoding: str) -> Engine | None:
        works = encoding in ("utf-8", "utf-8-sig") and "rg" in self._machine.traits().programs
        return RemoteRipgrep(self._transport, self._cache()) if works else None

    def watch(self, paths: Sequence[str] = ()) -> Watch:
        watch = RemoteWatch(self._cache)
        self._history.note_watch(watch)
        watch.add(paths)
        return watch

    def tree(self, root: str, private: Collection[str]) -> FileTree:
        return RemoteTree(self._transport, root, self._current.forget)

    def tree_problem(self) -> str:
        return "" if "git" in self._machine.traits().programs else "The far side has no git."

    def digest(self, data: bytes) -> str:
        return git_digest(data)

    def machine_name(self) -> str:
        return self._machine.traits().name

    def _cache(self) -> CallCache:
        return self._current.cache or CallCache(self._transport, PrefetchHint(), PrefetchHistory())


class RemoteFile:
    """The file's start came with the first question. The rest comes in parts of 8 MiB, of which the first is kept."""

    def __init__(self, transport: Transport, path: str, look: Look, found: PathAnswer) -> None:
        head = _head(path, look, found)
        self.stat = found.stat
        self._transport = transport
        self._path = path
        self._inode = found.inode
        self._is_whole = look.is_whole
        self._head = head if look.is_whole else head[: len(head) - len(head) % _BLOCK_BYTES]
        self._first_part: bytes | None = None

    def blocks(self) -> Iterator[bytes]:
        for part in self._parts():
            for start in range(0, len(part), _BLOCK_BYTES):
                yield part[start : start + _BLOCK_BYTES]

    def _parts(self) -> Iterator[bytes]:
        yield self._head
        if self._is_whole:
            return
        starts = count(len(self._head) // _BLOCK_BYTES, _PART_BLOCKS)
        first = next(starts)
        part = self._first_part = self._fetch(first) if self._first_part is None else self._first_part
        yield part
        while len(part) == _PART_BLOCKS * _BLOCK_BYTES:
            yield (part := self._fetch(next(starts)))

    def _fetch(self, first: int) -> bytes:
        query = PathQuery(stats=[self._path])
        reply = self._transport.run(library("look") + line("part", self._path, first, _PART_BLOCKS) + query.script())
        found = query.read(reply).found[self._path]
        if found is None or found.inode != self._inode:
            raise OSError(errno.ESTALE, "It was replaced while it was being read", self._path)
        return reply[: reply.rindex(encode(query.mark))]


def _transport(via: str | Sequence[str] | Run) -> Transport:
    if callable(via):
        return Calls(via)
    argv = shlex.split(via) if isinstance(via, str) else list(via)
    if not argv:
        raise ValueError("Give a command that leads to the far side, such as 'ssh HOST'.")
    return Pipes(argv)


def _check_reachable(path: str, look: Look) -> None:
    if look.error:
        raise os_error(look.error, path)
    if any(len(name.encode(errors="replace")) > 255 for name in path.split("/")):
        raise os_error(errno.ENAMETOOLONG, path)


def _head(path: str, look: Look, found: PathAnswer) -> bytes:
    if found.stat.type == "folder":
        raise IsADirectoryError(path)
    if found.stat.type != "file":
        raise NotAFile(path)
    if look.target:
        raise os_error(errno.ELOOP, path)
    if look.head is None:
        raise os_error(errno.EIO if look.readable else errno.EACCES, path)
    return look.head
