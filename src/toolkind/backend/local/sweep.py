"""Find and end a family of processes. It also runs as a script once the host has died, so it imports no toolkind.

A process belongs to a family if it is in one of the family's sessions, carries its mark in the environment, or descends
from or is led by one that does. That catches a daemon, and a child of `env -i`. Without /proc, only
process groups can be found.
"""

import os
import signal
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

SESSION_PREFIX = "SESSION_"
"""The script finds each live session in a variable whose name is this and the session's id."""

_GRACE_SECONDS = 1.0
_GIVE_UP_SECONDS = 2.0


class _Status(NamedTuple):
    parent: int
    group: int
    session: int
    started: int


def _read(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.readall()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""


def _status(pid: int) -> _Status | None:
    fields = _read(pid, "stat").rpartition(b")")[2].split()
    if not fields or (fields[0] in b"ZX" and fields[17] == b"1"):  # A zombie may still have live threads.
        return None
    return _Status(int(fields[1]), int(fields[2]), int(fields[3]), int(fields[19]))


def start_time() -> int:
    """When this process began, on the clock of /proc."""
    status = _status(os.getpid())
    return status.started if status else 0


def send(pid: int, number: int) -> bool:
    """Signal a process, or a group by its negated id, and say whether it was there."""
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)
        return True
    return False


class _Scan:
    """The processes at one moment, indexed so that finding a family costs no more than its size."""

    def __init__(self, variable: str, since: int) -> None:
        self.began = time.monotonic()
        self.statuses: dict[int, _Status] = {}
        self.by_parent: dict[int, list[int]] = defaultdict(list)
        self.by_session: dict[int, list[int]] = defaultdict(list)
        self.by_mark: dict[str, list[int]] = defaultdict(list)
        """A process marked `1.2.` is listed under that, under `1.` and under the empty mark."""
        own_session = os.getsid(0)
        for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
            status = _status(pid)
            if status and status.started >= since and status.session != own_session:
                self._add(pid, status, variable)

    def _add(self, pid: int, status: _Status, variable: str) -> None:
        self.statuses[pid] = status
        self.by_parent[status.parent].append(pid)
        self.by_session[status.session].append(pid)
        _, is_marked, rest = _read(pid, "environ").partition(f"{variable}=".encode())
        prefix = ""
        for part in rest.partition(b"\0")[0].decode(errors="replace").split(".")[:3] if is_marked else ():
            self.by_mark[prefix].append(pid)
            prefix += f"{part}."


class ProcessTable:
    """Reads /proc once for all the threads that ask at the same time, so that ending many families scales."""

    def __init__(self, variable: str, since: int) -> None:
        self._variable = variable
        self.since = since
        self._latest: _Scan | None = None
        self._lock = threading.Lock()

    def scan(self) -> _Scan:
        asked = time.monotonic()
        with self._lock:
            if self._latest is None or self._latest.began <= asked:
                self._latest = _Scan(self._variable, self.since)
            return self._latest


class Family:
    def __init__(self, table: ProcessTable, mark: str, sessions: Collection[int]) -> None:
        self._table = table
        self._mark = mark
        self._sessions = set(sessions)

    def members(self) -> set[int]:
        """The live members, as ids for `send`. Where possible that is a group, which no fork outruns."""
        with suppress(OSError):  # The host may be out of descriptors.
            if os.path.exists("/proc/self/stat"):
                return self._members_in(self._table.scan())
        return {-leader for leader in self._sessions if send(-leader, 0)}

    def _members_in(self, scan: _Scan) -> set[int]:
        found: dict[int, _Status] = {}
        queue = [pid for session in self._sessions for pid in scan.by_session.get(session, ())]
        queue += scan.by_mark.get(self._mark, ())
        for pid in queue:
            if pid not in found:
                found[pid] = scan.statuses[pid]
                queue += scan.by_parent.get(pid, ())
                if found[pid].session == pid:
                    self._sessions.add(pid)
                    queue += scan.by_session[pid]
        return {-status.group if status.session in self._sessions else pid for pid, status in found.items()}

    def end(self) -> None:
        """Ask the members to end, then force them, and return when they are gone.

        Each wait counts from its first signal, so however slow the machine is, no step is skipped.
        """
        asked: set[int] = set()
        members, began = self.members(), time.monotonic()
        while members and (waited := time.monotonic() - began) < _GRACE_SECONDS:
            for member in members - asked:  # Each is asked once, so that its clean-up may finish.
                send(member, signal.SIGTERM)
                send(member, signal.SIGCONT)
            asked |= members
            time.sleep(min(0.001 + waited / 4, 0.05))
            members = self.members()
        began = time.monotonic()
        while members and (waited := time.monotonic() - began) < _GIVE_UP_SECONDS:
            for member in members:
                send(member, signal.SIGKILL)
            time.sleep(min(0.001 + waited / 4, 0.05))
            members = self.members()


if __name__ == "__main__":
    leaders = [int(name.removeprefix(SESSION_PREFIX)) for name in os.environ if name.startswith(SESSION_PREFIX)]
    Family(ProcessTable(sys.argv[1], int(sys.argv[2])), "", leaders).end()
