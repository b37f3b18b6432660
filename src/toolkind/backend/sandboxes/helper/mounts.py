"""A mount namespace that shows the host's files as one set of rules allows.

The host's tree is made read-only, and each path that a rule names is mounted over it, from the shallowest to the
deepest. Mounts are made on descriptors, since running commands can change what a path means.
"""

import errno
import os
import select
import stat
from _queue import SimpleQueue
from _thread import start_new_thread
from contextlib import suppress

from . import kernel
from .rules import DEVICES, SYSTEM_FOLDERS, Rules, entries, named_paths, open_exactly, parents, state_of

_READ_ONLY, _NO_SETUID, _NO_DEVICES, _NO_EXECUTION, _REMOUNT = 1, 2, 4, 8, 32
_BIND, _RECURSIVE, _PRIVATE = 1 << 12, 1 << 14, 1 << 18
_LOCKED_FLAGS = {b"nosuid": _NO_SETUID, b"nodev": _NO_DEVICES, b"noexec": _NO_EXECUTION}
_UNREACHABLE = (errno.ENOENT, errno.ENOTDIR, errno.EINVAL, errno.EACCES, errno.ESTALE, errno.ENOTCONN)
_DEVICE_LINKS = {
    "ptmx": "pts/ptmx",
    "fd": "/proc/self/fd",
    **{name: f"/proc/self/fd/{number}" for number, name in enumerate(("stdin", "stdout", "stderr"))},
}

_MAX_REBUILT_ENTRIES = 500
_PAUSE_MS, _PAUSE_MS_PER_PATH = 50, 0.2

_WRITE, _READ, _HIDE, _EMPTY = "write", "read", "hide", "empty"


class MountView:
    """Making one moves the calling thread into the new namespace."""

    def __init__(self, rules: Rules, host_sockets: list[str]) -> None:
        self._paths = named_paths(rules)
        self._rebuilt = _folders_to_rebuild(rules, host_sockets)
        self._made_for = state_of(self._paths, self._rebuilt)
        kernel.unshare(kernel.NEW_MOUNTS)
        kernel.mount("", "/", _RECURSIVE | _PRIVATE)
        kernel.mount("proc", "/proc", _NO_SETUID | _NO_DEVICES | _NO_EXECUTION, "proc")
        self._builder = _Builder(rules, host_sockets, self._rebuilt)
        self._builder.build()
        self._namespace = os.open("/proc/thread-self/ns/mnt", os.O_RDONLY)
        self._table, self._menders_table = _MountTable(), _MountTable()
        self._starts: SimpleQueue[bool] = SimpleQueue()
        start_new_thread(self._keep_covered, ([*rules.hidden, *rules.read_only, *dict(rules.replaced)],))

    def enter(self) -> None:
        kernel.checked(kernel.libc.setns(self._namespace, kernel.NEW_MOUNTS), "setns")

    def is_current(self) -> bool:
        """The kernel drops a mount when the host replaces the file beneath it, as an editor's save does."""
        return not self._table.changes_within(0) and state_of(self._paths, self._rebuilt) == self._made_for

    def note_start(self) -> None:
        if self._starts.empty():
            self._starts.put(True)

    def close(self) -> None:
        """Start no more programs in it. Those that run stay covered."""
        self._starts.put(False)
        os.close(self._namespace)
        os.close(self._table.descriptor)

    def _keep_covered(self, paths: list[str]) -> None:
        """While programs run here, mount again over each file that the host has saved anew.

        A dropped mount wakes this thread at once. A mount that has moved away with a backup does not, so it also polls.
        """
        pause, state = _PAUSE_MS + len(paths) * _PAUSE_MS_PER_PATH, None
        while self._starts.get():
            empty_looks = 0
            while empty_looks < 2:  # One look can miss a program that forks and ends.
                has_dropped = self._menders_table.changes_within(pause)
                with suppress(OSError):  # The host may be saving once more. The next round sees to that.
                    now = state_of(paths, ())
                    if has_dropped or now != state:
                        self._builder.mend(paths)
                    state = now
                    empty_looks = 0 if _has_programs() else empty_looks + 1
        self._builder.close()
        os.close(self._menders_table.descriptor)


class _MountTable:
    """Tells of each change to the mounts of this thread's namespace, once."""

    def __init__(self) -> None:
        self.descriptor = os.open("/proc/thread-self/mountinfo", os.O_RDONLY)
        self._poll = select.poll()
        self._poll.register(self.descriptor, select.POLLPRI)

    def changes_within(self, milliseconds: float) -> bool:
        return bool(self._poll.poll(milliseconds))


def _has_programs() -> bool:
    """Whether a process is in this thread's namespace."""
    own = os.readlink("/proc/thread-self/ns/mnt")
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):  # It has ended.
            if os.readlink(f"/proc/{pid}/ns/mnt") == own:
                return True
    return False


def _folders_to_rebuild(rules: Rules, host_sockets: list[str]) -> set[str]:
    """The read-only folders that hold a hidden file, such as the home folder. Their entries are mounted one by one.

    Otherwise a login that the host renews by renaming would lose its mount, and running programs could read it.
    """
    if rules.readable is not None:
        return set()
    named = {"/dev", *SYSTEM_FOLDERS, *host_sockets, *rules.writable, *rules.hidden}
    folders = {os.path.dirname(path) for path in (*rules.hidden, *dict(rules.replaced)) if os.path.isfile(path)} - {"/"}
    outside = [folder for folder in folders if named.isdisjoint([folder, *parents(folder)])]
    return {folder for folder in outside if 0 < len(entries(folder)) <= _MAX_REBUILT_ENTRIES}


def _kinds(rules: Rules, host_sockets: list[str], rebuilt: set[str]) -> dict[str, str]:
    """What to mount at each path. Of two rules for one path, the later one here wins."""
    kinds = {"/": _READ, **{path: _READ for folder in rebuilt for path in entries(folder)}}
    kinds |= dict.fromkeys(host_sockets, _HIDE)
    if rules.readable is not None and "/" not in rules.readable:
        others = [entry for entry in os.scandir("/") if entry.path not in SYSTEM_FOLDERS and not entry.is_symlink()]
        kinds |= {entry.path: _EMPTY if entry.is_dir() else _HIDE for entry in others}
        kinds |= {path: _READ for path in SYSTEM_FOLDERS if path.count("/") > 1}
    kinds |= {"/dev": _EMPTY, **dict.fromkeys(DEVICES, _READ)}
    for path in rules.readable or ():
        if not any(folder in rules.writable for folder in parents(path)):
            kinds[path] = _READ
    kinds |= dict.fromkeys(rules.writable, _WRITE)
    kinds |= dict.fromkeys(rules.read_only, _READ)
    kinds |= dict.fromkeys(rebuilt, _EMPTY)
    kinds |= {path: _WRITE for path, _ in rules.replaced}
    kinds |= dict.fromkeys(rules.hidden, _HIDE)
    above_shown = {folder for path, kind in kinds.items() if kind in (_WRITE, _READ) for folder in parents(path)}
    return {path: _EMPTY if kind == _HIDE and path in above_shown else kind for path, kind in kinds.items()}


class _Builder:
    def __init__(self, rules: Rules, host_sockets: list[str], rebuilt: set[str]) -> None:
        self._wanted = _kinds(rules, host_sockets, rebuilt)
        self._rebuilt = rebuilt
        self._replaced = dict(rules.replaced)
        self._mounted = {"/": self._wanted.pop("/"), "/proc": _READ}
        self._sources: dict[str, int] = {}
        self._pinned: set[str] = set()

    def build(self) -> None:
        try:
            self._open_sources(["/", *(path for path, kind in self._wanted.items() if kind in (_WRITE, _READ))])
            self._make_closed_folder()
            for path in sorted(self._wanted):
                self._place(path, self._wanted[path])
            self._finish_devices()
            self._make_read_only()
        except OSError:
            self.close()
            raise
        self._close_read_sources()

    def mend(self, paths: list[str]) -> None:
        """Mount again at those of the paths that have lost their mount."""
        table = _mount_options()
        self._pinned &= table.keys()
        lost = sorted(path for path in {*paths} if path in self._mounted and path not in table)
        self._open_sources([path for path in lost if self._wanted[path] == _READ])
        for path in lost:
            above = self._mount_above(path)
            if above in lost and above not in _mount_options():
                continue  # Its mount point would be made in the host's own folder.
            with suppress(OSError):  # The others must be covered all the same.
                self._place(path, self._wanted[path])
        self._close_read_sources()
        if lost and _mount_options() != table:  # Remounting wakes the caller, so it must not follow a failure.
            self._make_read_only()

    def _close_read_sources(self) -> None:
        """There may be hundreds, and `mend` opens them anew."""
        for path in [path for path in self._sources if self._wanted.get(path) == _READ and path != os.devnull]:
            os.close(self._sources.pop(path))

    def close(self) -> None:
        while self._sources:
            os.close(self._sources.popitem()[1])

    def _open_sources(self, paths: list[str]) -> None:
        """Open what is to be shown, before any mount covers it."""
        for path in paths:
            if (descriptor := open_exactly(self._replaced.get(path, path))) is not None:
                self._sources[path] = descriptor
            elif path in self._replaced:
                self._wanted[path] = _HIDE

    def _make_closed_folder(self) -> None:
        """A hidden folder is closed and not empty, or git would record its files as deleted.

        Its group is one that the user namespace does not map, so that root's capabilities do not open it.
        """
        kernel.mount("closed", "/dev", _READ_ONLY, "tmpfs", "mode=000")
        self._sources["closed"] = os.open("/dev", os.O_PATH)
        kernel.libc.setfsgid(os.getgid())

    def _place(self, path: str, kind: str) -> None:
        if kind in (_WRITE, _READ) and path not in self._sources:
            return
        above = self._mount_above(path)
        is_in_place = above not in self._replaced and self._mounted[above] in (_WRITE, _READ)
        if is_in_place and self._mounted[above] == _WRITE:
            self._pin(path, above)
            if kind == _WRITE and path not in self._replaced:
                return  # Another mount would only make renames across its edge fail.
        if not is_in_place and (kind != _HIDE or above in self._rebuilt):
            self._make_mount_point(path, above)
        if (target := open_exactly(path)) is None:
            if kind != _WRITE and os.path.lexists(path):
                raise OSError(errno.ELOOP, "A link has taken the place of a folder above it", path)
            return
        try:
            if kind == _EMPTY:
                kernel.mount("empty", _name(target), _NO_SETUID, "tmpfs", "mode=755")
            elif kind == _HIDE:
                _bind(self._sources["closed" if _is_folder(target) else "/dev/null"], target, flags=0)
            elif path in self._replaced or not stat.S_ISLNK(os.fstat(target).st_mode):
                _bind(self._sources[path], target)
            self._mounted[path] = kind
        finally:
            os.close(target)

    def _mount_above(self, path: str) -> str:
        return next(folder for folder in parents(path) if folder in self._mounted)

    def _pin(self, path: str, writable: str) -> None:
        """Keep commands from renaming a path or the folders above it, and so from escaping its rule.

        Nothing that is a mount point can be renamed. These mounts go on the tree that the writable one covers, where
        they do not split it into several file systems.
        """
        while path != writable and path not in self._pinned:
            self._pinned.add(path)
            name = os.path.relpath(path, writable)
            try:
                covered = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=self._sources[writable])
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                return
            _bind(covered, covered)
            os.close(covered)
            path = os.path.dirname(path)

    def _make_mount_point(self, path: str, above: str) -> None:
        is_folder = path not in self._sources or _is_folder(self._sources[path])
        for step in [*reversed(parents(path)), path]:
            if len(step) > len(above) and (folder := open_exactly(os.path.dirname(step))) is not None:
                try:
                    make = os.mkdir if is_folder or step != path else os.mknod
                    make(os.path.basename(step), 0o755, dir_fd=folder)
                except FileExistsError:
                    pass
                finally:
                    os.close(folder)

    def _finish_devices(self) -> None:
        """The sandbox has terminals of its own, so that it cannot read or write the user's."""
        if self._mounted["/dev"] != _EMPTY:
            return
        for folder in ("/dev/pts", "/dev/shm"):
            os.makedirs(folder, exist_ok=True)
        kernel.mount("devpts", "/dev/pts", _NO_SETUID | _NO_EXECUTION, "devpts", "newinstance,ptmxmode=0666,mode=620")
        if self._mounted.get("/dev/shm") != _WRITE and not os.listdir("/dev/shm"):
            kernel.mount("shm", "/dev/shm", _NO_SETUID | _NO_DEVICES, "tmpfs")
        self._mounted |= {"/dev/pts": _WRITE, "/dev/shm": _WRITE}
        for name, target in _DEVICE_LINKS.items():
            os.symlink(target, f"/dev/{name}")

    def _make_read_only(self) -> None:
        for path, names in _mount_options().items():
            kind = self._mounted.get(path) or self._mounted[self._mount_above(path)]
            if kind == _WRITE or (target := open_exactly(path)) is None:
                continue
            flags = sum(_LOCKED_FLAGS.get(name, 0) for name in names) | (_NO_DEVICES if kind == _HIDE else 0)
            try:
                kernel.mount("", _name(target), _REMOUNT | _BIND | _READ_ONLY | flags)
            except OSError as error:
                if error.errno not in _UNREACHABLE:
                    raise
            finally:
                os.close(target)


def _mount_options() -> dict[str, list[bytes]]:
    with open("/proc/thread-self/mountinfo", "rb") as table:
        return {_unescaped(fields[4]): fields[5].split(b",") for fields in map(bytes.split, table)}


def _name(descriptor: int) -> str:
    return f"/proc/thread-self/fd/{descriptor}"


def _bind(source: int, target: int, flags: int = _RECURSIVE) -> None:
    kernel.mount(_name(source), _name(target), _BIND | flags)


def _is_folder(descriptor: int) -> bool:
    return stat.S_ISDIR(os.fstat(descriptor).st_mode)


def _unescaped(path: bytes) -> str:
    for character in b" \t\n\\":
        path = path.replace(b"\\%03o" % character, bytes([character]))
    return os.fsdecode(path)
