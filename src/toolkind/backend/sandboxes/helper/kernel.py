"""The system calls that Python lacks. Those that change a process's rights change only the calling thread's."""

import ctypes
import os

NEW_MOUNTS, NEW_IPC, NEW_USER, NEW_PIDS, NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
OWN_DIRECTORY = 0x200
"""A thread that unshares this has its own root and working directory."""

FILE_CAPABILITIES = 0b100_1111_1011
"""CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID and NET_BIND_SERVICE: enough for another user's files."""

_CAPABILITY_VERSION = 0x20080522
_SET_DUMPABLE, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVILEGES = 4, 36, 38

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int, subject: str) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), subject)
    return result


def unshare(flags: int) -> None:
    checked(libc.unshare(flags), "unshare")


def mount(source: str, target: str, flags: int, kind: str = "", options: str = "") -> None:
    arguments = os.fsencode(source), os.fsencode(target), kind.encode(), ctypes.c_ulong(flags), options.encode()
    checked(libc.mount(*arguments), f"mount {kind or target}")


def become_supervisor() -> None:
    """Have orphans come to this process, let nobody trace it, and keep all that it starts from gaining privileges."""
    _set_option(_SET_CHILD_SUBREAPER, 1)
    _set_option(_SET_DUMPABLE, 0)
    _set_option(_SET_NO_NEW_PRIVILEGES, 1)


def _set_option(option: int, value: int) -> None:
    checked(libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))), "prctl")


def children_of(pid: str) -> list[str]:
    """The kernel lists each child under the thread that started or adopted it."""
    children = []
    for thread in os.listdir(f"/proc/{pid}/task"):
        with open(f"/proc/{pid}/task/{thread}/children") as listing:
            children += listing.read().split()
    return children


def keep_capabilities(kept: int) -> None:
    """Drop the others. With all of root's, a command could undo a mount or load a kernel module."""
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)
    sets = (ctypes.c_uint32 * 6)()  # These are effective, permitted and inheritable, for the low bits and the high.
    checked(libc.capget(header, sets), "capget")
    sets[:] = [sets[0] & kept, sets[1] & kept, 0, 0, 0, 0]
    checked(libc.capset(header, sets), "capset")
