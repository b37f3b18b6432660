"""The secrets of the workspace's `.env` files: finding them, keeping them from the model, and keeping them whole."""

from __future__ import annotations

import posixpath
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from toolkind.backend.files import Change, File
from toolkind.errors import BackendLost, Failure
from toolkind.text.encoding import decode
from toolkind.text.env_files import Secret, is_env_file, secrets_in
from toolkind.text.masking import OPENING, Masker
from toolkind.workspace.walk import nearby_entries

if TYPE_CHECKING:
    from toolkind.backend.watch import Watch
    from toolkind.workspace.workspace import Workspace

MAX_FOLDERS = 1000
MAX_FILE_BYTES = 1 << 20
SEARCH_AGAIN_SECONDS = 30

_NOT_SEARCHED = ("node_modules", "__pycache__", "site-packages", "venv", "vendor", "target", "dist", "build")
_HIDDEN_BUT_SEARCHED = (".devcontainer", ".docker", ".vercel")
_MENTION = re.compile(r"\.env(?:rc)?\b[\w.-]*")
_WORD_END = re.compile(r"[^\w./@+-]")
_LINE_END = re.compile(r"\n")
_MAX_PATH_CHARS = 250
_MAX_MENTIONS = 200


class Secrets:
    """A value stays secret for the whole session, even if its file has since been changed, moved or deleted."""

    def __init__(self, workspace: Workspace, is_allowed: Callable[[str], bool]) -> None:
        """`is_allowed` says whether a rule lets the model see a file as it is."""
        self.masker: Masker | None = None
        """None while no secret is known. It is replaced when more are."""
        self._workspace = workspace
        self._backend = workspace.backend
        self._is_allowed = is_allowed
        self._known: dict[Secret, None] = {}
        self._files: dict[str, None] = {}
        self._mentioned: set[str] = set()
        self._watch: Watch | None = None
        self._searched_at = 0.0
        self._lock = threading.Lock()

    def refresh(self, about: str = "") -> None:
        """Take in new secrets. `about` is a command line or a result, which may name a file that is new."""
        mentions = _mentions(about) if about else []
        with self._lock:
            is_due = time.monotonic() - self._searched_at > SEARCH_AGAIN_SECONDS
            if self._watch is None or self._watch.changed() or is_due or mentions:
                self._read_all([*self._walk(), *self._existing(mentions)])
                self._mentioned.update(mentions)
                self._searched_at = time.monotonic()

    def take_in(self, paths: Iterable[str]) -> None:
        """Take in the secrets of the `.env` files among these paths, even where the search does not go."""
        if named := list(filter(_is_env_path, paths)):
            with self._lock:
                if new := [path for path in self._existing(named) if path not in self._files]:
                    self._read_all(new)

    def mask(self, text: str) -> str:
        """Mask a text for the model. The secrets of a file that it names are taken in first."""
        mentions = _mentions(text)
        if mentions or self._watch is None:
            # A call that the loss of its backend has ended still needs its result.
            with suppress(BackendLost), self._backend.batch():
                if self._watch is None or not self._mentioned.issuperset(mentions):
                    self.refresh(text)
                # A search puts a path at the start of a line, and its folders may have any characters.
                self.take_in(path for path in [*mentions, *_mentions(text, _LINE_END)] if "/" in path)
        return self.mask_known(text)

    def mask_known(self, text: str) -> str:
        return self.masker.mask(text) if self.masker else text

    def masks_in(self, text: str) -> dict[str, str]:
        """Find the masks in what the model sent, each with the text that it stands for."""
        with self._backend.batch():
            self.refresh()
        return self.masker.masks_in(text) if self.masker else {}

    def is_in(self, file: File | None) -> bool:
        """Say whether a file's content has anything to mask."""
        text = self._text(file)
        return self.mask(text) != text

    def check_changes(self, changes: Sequence[Change], restored: Mapping[str, str]) -> None:
        """Refuse changes that leave a mask where a value was, or that use a mask to copy a value to another file."""
        moved = "\n".join(self._text(change.old) for change in changes if change.new is None)
        for change in changes:
            old, new = self._text(change.old), self._text(change.new)
            for mask, value in restored.items():
                if value in new and value not in old and value not in moved:
                    problem = f"{change.name}: {mask} stands for a secret that this file does not hold."
                    raise Failure("denied", problem, "Have the program read the variable, or write a placeholder.")
            has_secrets = is_env_file(posixpath.basename(change.path)) or self.is_in(change.old)
            if has_secrets and new.count(OPENING) > old.count(OPENING):
                problem = f"{change.name}: The new text has a mask that is cut off or stands for no known value."
                raise Failure("bad_arguments", problem, "Read the file again, and copy each mask whole.")

    def _read_all(self, new_files: Iterable[str]) -> None:
        root = self._workspace.root
        self._files |= dict.fromkeys(new_files)
        watch = self._watch or self._backend.watch([f"{root}/.env"])
        watch.add([f"{root}/.env.local", *self._files])
        found = [secret for path in self._files for secret in self._read(path)]
        if not self._known.keys() >= set(found):
            self._known |= dict.fromkeys(found)
            self.masker = Masker(list(self._known), public=root)
        self._watch = watch

    def _walk(self) -> Iterator[str]:
        workspace = self._workspace
        roots = [root for root in workspace.paths.roots if not workspace.in_scratch(f"{root}/")]
        starts = [*roots, *(f"{workspace.root}/{name}" for name in _HIDDEN_BUT_SEARCHED)]
        for folder, (name, file_type) in nearby_entries(self._backend, starts, MAX_FOLDERS, _NOT_SEARCHED):
            if file_type != "folder" and _is_env_path(name):
                yield posixpath.join(folder, name)

    def _existing(self, mentions: Iterable[str]) -> Iterator[str]:
        workspace = self._workspace
        paths = [posixpath.normpath(posixpath.join(workspace.root, mention)) for mention in mentions]
        paths = [path for path in paths if "\0" not in path and workspace.paths.holds(path)]
        self._backend.resolve(paths)  # A remote backend then knows them all from one round trip.
        for path in paths:
            with suppress(OSError):
                if self._backend.stat(path):
                    yield path

    def _read(self, path: str) -> list[Secret]:
        with suppress(OSError), self._backend.open(path) as file:
            if file.stat.size <= MAX_FILE_BYTES and not self._is_allowed(path):
                return secrets_in(self._text(File(b"".join(file.blocks()))))
        return []

    def _text(self, file: File | None) -> str:
        return decode(file.data, self._workspace.encoding) if file else ""


def _mentions(text: str, boundary: re.Pattern[str] = _WORD_END) -> list[str]:
    """Find what could be the path of a `.env` file in a text. A path starts after the nearest `boundary`."""
    paths: dict[str, None] = {}
    for found in islice(_MENTION.finditer(text), _MAX_MENTIONS):
        before = text[max(found.start() - _MAX_PATH_CHARS, 0) : found.start()]
        backwards = boundary.split(before[::-1], maxsplit=1)[0]
        paths[backwards[::-1] + found[0].rstrip(".")] = None
    return list(filter(_is_env_path, paths))


def _is_env_path(path: str) -> bool:
    """Few paths pass the first test, which is much quicker."""
    return ".env" in path.lower() and is_env_file(posixpath.basename(path))
