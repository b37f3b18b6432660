"""Landlock, in two layers.

All of a runner's programs share the first layer, so they reach each other's processes and sockets but not the host's.
The second limits files and ports where there are no namespaces. Landlock can only grant, so a path is hidden by
granting its siblings.
"""

import ctypes
import os
import stat
import struct

from .kernel import checked, libc
from .rules import DEVICES, SYSTEM_FOLDERS, Rules, entries, named_paths, open_exactly, parents, state_of

FILES_AND_TCP, SCOPES, UNIX_SOCKETS, UDP = 4, 6, 9, 10
"""The first version of Landlock that can limit each."""

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_RULE, _PORT_RULE = 1, 2
_WRITE_FILE, _READ_FILE, _READ_FOLDER, _REFER, _TRUNCATE, _CONNECT_UNIX = (1 << bit for bit in (1, 2, 3, 13, 14, 16))
_MAKE_DEVICES = 1 << 6 | 1 << 11
_CHANGE_ENTRIES = sum(1 << bit for bit in (4, 5, 7, 8, 9, 10, 12)) | _REFER
_FILE_RIGHTS = _READ_FILE | _WRITE_FILE | _TRUNCATE | _CONNECT_UNIX
_CONNECT_TCP, _SEND_UDP = 1 << 1, 1 << 3
_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11


def _call(number: int, *arguments: int | bytes | None) -> int:
    values = [ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *arguments)]
    return checked(libc.syscall(*values), "Landlock")


def version() -> int:
    """The kernel's version of Landlock, or 0 if it has none."""
    try:
        return _call(_CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


class _Ruleset:
    def __init__(self, files: int, network: int = 0, scopes: int = 0) -> None:
        attributes = struct.pack("=QQQ", files, network, scopes)
        self._descriptor = _call(_CREATE_RULESET, attributes, len(attributes), 0)

    def grant(self, path: str, rights: int) -> None:
        if (descriptor := open_exactly(path)) is None:
            return
        try:
            if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
                rights &= _FILE_RIGHTS
            _call(_ADD_RULE, self._descriptor, _PATH_RULE, struct.pack("=Qi", rights, descriptor), 0)
        finally:
            os.close(descriptor)

    def grant_port(self, port: int) -> None:
        _call(_ADD_RULE, self._descriptor, _PORT_RULE, struct.pack("=QQ", _CONNECT_TCP, port), 0)

    def enforce(self) -> None:
        _call(_RESTRICT_SELF, self._descriptor, 0)
        os.close(self._descriptor)


def separate_from_host(abi: int, open_sockets: list[str]) -> None:
    """Put this thread into the first layer, as far as the kernel can."""
    if abi >= UNIX_SOCKETS:
        ruleset = _Ruleset(_CONNECT_UNIX | _REFER, scopes=_ABSTRACT_SOCKETS_AND_SIGNALS)
        ruleset.grant("/", _REFER)  # A layer that limits any file right forbids moves between folders by default.
        for path in open_sockets:
            ruleset.grant(path, _CONNECT_UNIX)
        ruleset.enforce()
    elif abi >= SCOPES:
        _Ruleset(0, scopes=_ABSTRACT_SOCKETS_AND_SIGNALS).enforce()


class LandlockView:
    """The second layer for one set of rules."""

    def __init__(self, rules: Rules, abi: int) -> None:
        self._hidden = {*rules.hidden, "/dev"}  # Root could read a hidden file from the disk's device.
        self._above_hidden = {folder for path in self._hidden for folder in parents(path)}
        self._paths = named_paths(rules)
        self._made_for = state_of(self._paths, self._above_hidden)
        read = _READ_FILE if rules.readable is None else _READ_FILE | _READ_FOLDER
        write = read | _WRITE_FILE | _TRUNCATE | _CHANGE_ENTRIES
        network = _CONNECT_TCP | _SEND_UDP if abi >= UDP else _CONNECT_TCP
        self._ruleset = _Ruleset(write | _MAKE_DEVICES, 0 if rules.network else network)
        readable = ("/",) if rules.readable is None else (*SYSTEM_FOLDERS, *rules.readable)
        for path in (*readable, *rules.read_only):
            self._grant(path, read)
        for path in (*rules.writable, *DEVICES, "/dev/ptmx", "/dev/pts"):
            self._grant(path, write)
        for port in () if rules.network else rules.ports:
            self._ruleset.grant_port(port)

    def enter(self) -> None:
        self._ruleset.enforce()

    def is_current(self) -> bool:
        """Rules name inodes, so a path that is made anew, or a new sibling of a hidden one, needs a new rule."""
        return state_of(self._paths, self._above_hidden) == self._made_for

    def close(self) -> None:
        """The layer ends with the last program in it."""

    def _grant(self, path: str, rights: int) -> None:
        if path in self._hidden:
            return
        if path in self._above_hidden:
            for sibling in entries(path):
                self._grant(sibling, rights)
        else:
            self._ruleset.grant(path, rights)
