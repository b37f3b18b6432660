"""The keys in vendors' settings that bear on instructions and skills. The policy reports those files' faults."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from toolkind.project.json_file import BadSettings, listed, load_settings, lookup
from toolkind.project.locations import MANAGED_CLAUDE_FOLDERS, files_in
from toolkind.project.reader import Reader


class Preferences:
    """Each method yields a key's values with their files, the user's first. `folders` are the project's."""

    def __init__(self, reader: Reader, folders: Sequence[str]) -> None:
        self._reader = reader
        self._home = reader.workspace.paths.home
        self._folders = [self._home, *folders] if self._home else folders

    def claude(self, key: str) -> Iterator[tuple[str, Any]]:
        yield from self._values(self._paths(".claude/settings.json", ".claude/settings.local.json"), key)
        yield from self.managed_claude(key)

    def managed_claude(self, key: str) -> Iterator[tuple[str, Any]]:
        for folder in MANAGED_CLAUDE_FOLDERS if self._home else ():
            parts = files_in(self._reader.workspace.backend, f"{folder}/managed-settings.d", ".json")
            yield from self._values([f"{folder}/managed-settings.json", *parts], key)

    def codex(self, key: str) -> Iterator[tuple[str, Any]]:
        return self._values(self._paths(".codex/config.toml"), key)

    def gemini(self, key: str) -> Iterator[tuple[str, Any]]:
        return self._values(self._paths(".gemini/settings.json"), key)

    def _paths(self, *names: str) -> list[str]:
        return [f"{folder.rstrip('/')}/{name}" for folder in self._folders for name in names]

    def _values(self, paths: Sequence[str], key: str) -> Iterator[tuple[str, Any]]:
        self._reader.watch.add(paths)  # For a distant backend, all at once is one round trip.
        for path in paths:
            text = self._reader.settings_text(path)
            with suppress(BadSettings):
                is_worth_parsing = key.rpartition(".")[2] in text
                if is_worth_parsing and (value := lookup(load_settings(text, is_toml=path.endswith(".toml")), key)):
                    yield path, value


def strings(values: Iterator[tuple[str, Any]]) -> list[str]:
    """Gather the items of a key that holds a string or a list of them."""
    return [item for _, value in values for item in listed(value) if isinstance(item, str)]
