"""Find and end a family of processes. It also runs as a script once the host has died, so it imports no toolkind.

A process belongs to a family if it is in one of the family's sessions, carries its mark in the environment, or descends
from or is led by one that does. That catches a daemon, and a child of `env -i`. Without /proc, only
process groups can be found.
"""

import os
import signal
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

GRACE_SECONDS = 1.0
_GIVE_UP_SECONDS = 3.0


class _Status(NamedTuple):
    parent: int
    group: int
    session: int
    started: int


def _read(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


def _status(pid: int) -> _Status | None:
    fields = _read(pid, "stat").rpartition(b")")[2].split()
    if not fields or (fields[0] in b"ZX" and fields[17] == b"1"):  # a zombie may still have live threads
        return None
    return _Status(int(fields[1]), int(fields[2]), int(fields[3]), int(fields[19]))


def start_time() -> int:
    """When this process began, on the clock of `Family.since`."""
    status = _status(os.getpid())
    return status.started if status else 0


def send(pid: int, number: int) -> bool:
    """Signal a process, or a group by its negated id, and say whether it was there."""
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)
        return True
    return False


class Family:
    def __init__(self, mark: str, since: int, sessions: Collection[int]) -> None:
        self._mark = mark.encode()
        self._since = since
        self._sessions = set(sessions)

    def members(self) -> dict[int, int]:
        """The session of each live member, by an id for `send`: if possible its group, which no fork outruns."""
        if not os.path.exists("/proc/self/stat"):
            return {-leader: leader for leader in self._sessions if send(-leader, 0)}
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
        own = os.getsid(0)
        rest = {pid: s for pid in pids if (s := _status(pid)) and s.started >= self._since and s.session != own}
        found: dict[int, _Status] = {}
        new = [pid for pid, s in rest.items() if s.session in self._sessions or self._mark in _read(pid, "environ")]
        while new:
            found |= {pid: rest.pop(pid) for pid in new}
            self._sessions.update(pid for pid in new if found[pid].session == pid)
            new = [pid for pid, s in rest.items() if s.parent in found or s.session in self._sessions]
        return {-s.group if s.session in self._sessions else pid: s.session for pid, s in found.items()}

    def end(self, launchers: Collection[int] = ()) -> None:
        """Ask the members to end, then force them, and return when they are gone.

        Those in the sessions of `launchers` are not asked: they reap their program and then end by themselves.
        """
        began = time.monotonic()
        asked = set()
        while (members := self.members()) and (waited := time.monotonic() - began) < _GIVE_UP_SECONDS:
            for member, session in members.items():
                if waited > GRACE_SECONDS * (2 if session in launchers else 1):
                    send(member, signal.SIGKILL)
                elif member not in asked and session not in launchers:  # once, so that a clean-up may finish
                    asked.add(member)
                    send(member, signal.SIGTERM)
                    send(member, signal.SIGCONT)
            time.sleep(min(0.001 + waited / 4, 0.05))


if __name__ == "__main__":
    Family(sys.argv[1], int(sys.argv[2]), [int(leader) for leader in sys.argv[3:]]).end()
