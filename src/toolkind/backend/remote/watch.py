"""Noticing changes on the far side. The questions travel with a visit's first round trip."""

import threading
from collections.abc import Callable, Iterable

from toolkind.backend.remote.visit import Visit, Watched, shared_folder


class RemoteWatch:
    def __init__(self, visit: Callable[[], Visit]) -> None:
        self._visit = visit
        self._lock = threading.Lock()
        self._marks: dict[str, object] = {}  # replaced and never changed, so that any thread may read it
        self._folder: str | None = None

    def add(self, paths: Iterable[str]) -> None:
        with self._lock:
            if new := [path for path in paths if path not in self._marks]:
                self._folder = self._folder if self._marks else shared_folder(new)
                self._marks = self._marks | self._visit().first_marks(new)

    def changed(self) -> bool:
        with self._lock:
            before, self._marks = self._marks, dict(self._visit().marks(self._marks))
            return before != self._marks

    def watched(self) -> Watched:
        return Watched(self._marks, self._folder)
