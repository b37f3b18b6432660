"""Which version of each file the model knows, so that it never overwrites one blindly."""

from collections.abc import Mapping

from xxhash import xxh3_128_hexdigest

BY_CONTENT_BYTES = 1 << 20
"""Up to this size, two versions are the same if their bytes are. Above it, if their size and time are."""


def version(data: bytes | None, size: int, mtime_ns: int | None) -> str:
    """Names one version of a file. `data` is only needed up to `BY_CONTENT_BYTES`."""
    return xxh3_128_hexdigest(data) if data is not None and size <= BY_CONTENT_BYTES else f"{size}@{mtime_ns}"


class Seen:
    def __init__(self, state: Mapping[str, str] | None = None) -> None:
        self._versions = dict(state or {})

    def get(self, path: str) -> str | None:
        return self._versions.get(path)

    def note(self, path: str, version: str) -> None:
        self._versions[path] = version

    def forget(self, path: str) -> None:
        self._versions.pop(path, None)

    def clear(self) -> None:
        self._versions.clear()

    def state(self) -> dict[str, str]:
        return dict(self._versions)
