"""Which of grok's sessions a host's thread carries on."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256

from toolkind.concurrency import check_cancelled

MAX_CONVERSATIONS = 200
_HOST_MARKS = {"claude": ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID"), "codex": ("CODEX_THREAD_ID",)}

Key = tuple[str, str]
"""A thread and a fingerprint."""


def thread_name(given: str | None, environment: Mapping[str, str]) -> str | None:
    """A bare id gets the host's name in front, where the environment shows the host."""
    given = (given or "").strip()
    host = next((host for host, marks in _HOST_MARKS.items() if any(map(environment.get, marks))), None)
    return f"{host}:{given}" if given and host and ":" not in given else given or None


def fingerprint(*conditions: object) -> str:
    return "v1|" + sha256(ascii(conditions).encode()).hexdigest()[:16]


class Conversations:
    def __init__(self) -> None:
        self._sessions: dict[Key, str] = {}
        self._lock = threading.Lock()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Tasks run one at a time, since they share files and conversations."""
        while not self._lock.acquire(timeout=0.05):
            check_cancelled()
        try:
            yield
        finally:
            self._lock.release()

    def get(self, key: Key) -> str | None:
        return self._sessions.get(key)

    def put(self, key: Key, session_id: str) -> None:
        self._sessions.pop(key, None)
        self._sessions[key] = session_id
        if len(self._sessions) > MAX_CONVERSATIONS:
            del self._sessions[next(iter(self._sessions))]
