"""Noticing changes on the far side. The questions travel with a call's first round trip."""

import threading
from collections.abc import Callable, Iterable

from toolkind.backend.remote.call_cache import CallCache, shared_folder


class RemoteWatch:
    def __init__(self, cache: Callable[[], CallCache]) -> None:
        self._cache = cache
        self._lock = threading.Lock()
        self.marks: dict[str, object] = {}
        self.folder: str | None = None
        self.root: str | None = None

    def add(self, paths: Iterable[str]) -> None:
        with self._lock:
            if new := [path for path in paths if path not in self.marks]:
                self.folder = self.folder if self.marks else shared_folder(new)
                self.marks = self.marks | self._current_cache().first_marks(new)

    def changed(self) -> bool:
        with self._lock:
            before, self.marks = self.marks, self._current_cache().marks(self.marks)
            return before != self.marks

    def _current_cache(self) -> CallCache:
        cache = self._cache()
        self.root = cache.root or self.root
        return cache
