"""Finding out what has changed in a workspace, and keeping a copy of each content before it can be lost."""

from __future__ import annotations

import stat
import time
from collections.abc import Callable, Iterable

from toolkind.backend.tree import LEFT_OUT, UNREADABLE, FileTree, Signature, TreeView
from toolkind.workspace.checkpoints.deltas import ON_FAR_SIDE, Delta, Version
from toolkind.workspace.checkpoints.store import Store

MAX_FILE_BYTES = 32 << 20
MAX_TOTAL_BYTES = 1 << 30
_HUGE_WORKSPACE_BYTES, _HUGE_WORKSPACE_SECONDS = 64 << 20, 0.5
"""A scan whose files do not all fit copies only this much. That holds the source files, and spares time and disk."""
_SCAN_SECONDS = 5
_FREE_SHARE = 4
"""One scan takes no more than a quarter of the disk's free space."""
_BATCH_BYTES = 1 << 18

ReadTest = Callable[[str], bool]


class Tracker:
    """Knows the version of every entry as of the latest scan. It starts from what the store knows."""

    def __init__(self, tree: FileTree, store: Store) -> None:
        self._tree = tree
        self._store = store
        saved = {path: update for path, update in store.files().items() if update}
        self.versions = {path: Version(*version) for path, (_, version) in saved.items()}
        self._signatures: dict[str, Signature | None] = {path: old and tuple(old) for path, (old, _) in saved.items()}
        """An entry without one is read again when it is next looked at."""
        self._held_bytes = self._bytes_of(saved)
        self._deadline = 0.0
        # What was not held gets another chance, since the rules may have changed. A huge workspace has had its share.
        total = sum(version.size for version in self.versions.values() if version.size <= MAX_FILE_BYTES)
        if total <= MAX_TOTAL_BYTES or self._held_bytes < _HUGE_WORKSPACE_BYTES // 2:
            self._signatures |= {path: None for path, version in self.versions.items() if not version.is_held}

    def scan(self, readable: ReadTest | None) -> list[Delta]:
        """What has changed since the last scan. Files that `readable` refuses are not copied."""
        self._deadline = time.monotonic() + _SCAN_SECONDS
        view = self._tree.look()
        signatures = self._signatures
        changed = {path: signature for path, signature in view.found.items() if signatures.get(path) != signature}
        versions: dict[str, Version | None] = dict.fromkeys(self._gone(view))
        self._held_bytes -= self._bytes_of([*versions, *changed])
        versions |= self._versions_of(changed, readable)

        # The very first scan has nothing to compare with.
        deltas = [Delta(path, self.versions.get(path), new) for path, new in versions.items()] if self.versions else []
        self._update(versions, {path: each for path, each in changed.items() if each[3] < view.settled_ns})
        return _without_left_out([delta for delta in deltas if delta.is_change])

    def note(self, versions: dict[str, Version | None]) -> None:
        """Take note of what the session itself has written, so that no scan reports it."""
        self._held_bytes -= self._bytes_of(versions)
        self._update(versions, {})

    def _update(self, versions: dict[str, Version | None], signatures: dict[str, Signature]) -> None:
        if versions:
            self._store.add_files({path: new and (signatures.get(path), new) for path, new in versions.items()})
        for path, new in versions.items():
            if new:
                self.versions[path], self._signatures[path] = new, signatures.get(path)
                self._held_bytes += new.size if new.place else 0
            elif self.versions.pop(path, None):
                del self._signatures[path]

    def _bytes_of(self, paths: Iterable[str]) -> int:
        return sum([version.size for version in map(self.versions.get, paths) if version and version.place])

    def _gone(self, view: TreeView) -> list[str]:
        known = [path for path in view.examined if path in self.versions]
        folders = tuple(path.rstrip("/") + "/" for path in known if self.versions[path].is_folder)
        missing = self.versions.keys() - view.found.keys() if folders else ()
        below = [path for path in missing if path.startswith(folders)]
        return [path for path in known if path not in view.found] + below

    def _versions_of(self, changed: dict[str, Signature], readable: ReadTest | None) -> dict[str, Version | None]:
        versions: dict[str, Version | None] = {}
        files = {}
        for path, signature in changed.items():
            mode = signature[0]
            if stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                files[path] = signature
            elif stat.S_ISDIR(mode) or signature is LEFT_OUT:
                versions[path] = Version(mode, digest=UNREADABLE if UNREADABLE in signature else "")
            elif path in self.versions:  # A pipe or a socket counts as nothing.
                versions[path] = None
        versions |= self._copy(self._within_limits(files, readable))
        for path in files.keys() - versions.keys():
            mode, size, mtime_ns, _, _ = files[path]
            versions[path] = Version.unread(mode, size, mtime_ns)
        return versions

    def _within_limits(self, files: dict[str, Signature], readable: ReadTest | None) -> dict[str, Signature]:
        """The files to hold. If not all fit, the smallest do."""
        files = {path: files[path] for path in filter(readable, files) if files[path][1] <= MAX_FILE_BYTES}
        room = min(MAX_TOTAL_BYTES - self._held_bytes, self._store.free_bytes() // _FREE_SHARE)
        total = sum([signature[1] for signature in files.values()])
        if total > room:
            room = min(room, _HUGE_WORKSPACE_BYTES)
            for path in sorted(files, key=lambda path: -files[path][1]):
                total -= files.pop(path)[1]
                if total <= room:
                    break
            self._deadline = min(self._deadline, time.monotonic() + _HUGE_WORKSPACE_SECONDS)
            # What lies nearest the root is copied first, since that is what commands most often name.
            files = dict(sorted(files.items(), key=lambda file: file[0].count("/")))
        return files

    def _copy(self, files: dict[str, Signature]) -> dict[str, Version]:
        versions: dict[str, Version] = {}
        batch: list[tuple[str, int, str, bytes]] = []
        batch_bytes = 0

        def put_batch() -> None:
            places = self._store.put([data for _, _, _, data in batch]) if batch else ()
            for (path, mode, digest, data), place in zip(batch, places, strict=True):
                versions[path] = Version(mode, len(data), digest, place)
            batch.clear()

        for path, digest, data in self._tree.contents(files):
            mode, old = files[path][0], self.versions.get(path)
            if stat.S_ISLNK(mode):
                mode |= 0o777  # Some systems give a link permissions, which mean nothing.
            if data is None:
                versions[path] = Version(mode, files[path][1], digest, ON_FAR_SIDE)
            elif old and old.place and old.digest == digest:
                versions[path] = old._replace(mode=mode)
            else:
                batch.append((path, mode, digest, data))
                batch_bytes += len(data)
            if batch_bytes > _BATCH_BYTES:
                put_batch()
                batch_bytes = 0
            if time.monotonic() > self._deadline:
                break
        put_batch()
        return versions


def _without_left_out(deltas: list[Delta]) -> list[Delta]:
    """Nothing can be said of what lies in a folder that is left out or unreadable, before or after.

    A folder that is left out is dropped too, unless it is a repository, or was covered until now.
    """
    versions = [(path, version) for path, old, new in deltas for version in (old, new) if version]
    below = tuple(f"{path}/" for path, version in versions if not version.mode or version.digest == UNREADABLE)
    dropped = {path for path, version in versions if not version.mode and not path.endswith("/.git")}
    dropped -= {path for path, old, _ in deltas if old and old.mode}
    return [delta for delta in deltas if delta.path not in dropped and not delta.path.startswith(below)]
