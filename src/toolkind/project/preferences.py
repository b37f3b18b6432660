"""The keys in vendors' settings that bear on instructions and skills. The policy reports those files' faults."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from toolkind.project.json_file import listed, load_settings, lookup
from toolkind.project.locations import MANAGED_CLAUDE_FOLDERS, files_in
from toolkind.project.reader import Reader, load_text

Owner = Literal["claude", "managed claude", "codex", "gemini"]
_FILES = {
    "claude": (".claude/settings.json", ".claude/settings.local.json"),
    "codex": (".codex/config.toml",),
    "gemini": (".gemini/settings.json",),
}


def setting_values(reader: Reader, owner: Owner, key: str) -> Iterator[tuple[str, Any]]:
    """Yield each file that has the key, with its value: the user's, the project's, and then an administrator's."""
    backend, home = reader.workspace.backend, reader.workspace.paths.home
    folders = [home, *reader.start_folders] if home else reader.start_folders
    paths = [posixpath.join(folder, name) for folder in folders for name in _FILES.get(owner, ())]
    if home and owner.endswith("claude"):
        for folder in MANAGED_CLAUDE_FOLDERS:
            paths += [f"{folder}/managed-settings.json", *files_in(backend, f"{folder}/managed-settings.d", ".json")]
    reader.watch.add(paths)  # For a distant backend, all at once is one round trip.
    for path in paths:
        with suppress(ValueError):
            text = load_text(reader.workspace, backend.resolve([path])[0]) or ""
            is_worth_parsing = key.rpartition(".")[2].lower() in text.lower()
            if is_worth_parsing and (value := lookup(load_settings(text, is_toml=path.endswith(".toml")), key)):
                yield path, value


def setting_strings(reader: Reader, owner: Owner, key: str) -> list[str]:
    """Gather the items of a key that holds a string or a list of them."""
    return [item for _, value in setting_values(reader, owner, key) for item in listed(value) if isinstance(item, str)]
