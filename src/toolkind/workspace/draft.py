"""Changes worked out in memory. Each step sees the ones before it, and nothing is written."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable
from contextlib import suppress

from toolkind.backend.files import Change, File
from toolkind.errors import Failure
from toolkind.text.change import Edited
from toolkind.text.data_uris import refuse_pasted_mark
from toolkind.text.encoding import DecodedFile
from toolkind.text.lines import NeedsDecoding
from toolkind.workspace.paths import Place
from toolkind.workspace.preview import text_of
from toolkind.workspace.seen import version
from toolkind.workspace.workspace import MAX_FILE_BYTES, Workspace


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Failure("too_large", f"The file would be larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")


class Draft:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._old: dict[str, File | None] = {}
        self._new: dict[str, File | None] = {}
        self._folders: set[str] = set()
        """Those that new files go into."""

    def changes(self) -> tuple[Change, ...]:
        name = self._workspace.paths.name
        pairs = ((path, self._old[path], new) for path, new in self._new.items())
        return tuple(Change(path, name(path), old, new) for path, old, new in pairs if new != old)

    def get(self, place: Place) -> File | None:
        if place.real in self._new:
            return self._new[place.real]
        if place.real not in self._old:
            self._old[place.real] = self._workspace.load(place.real)
        return self._old[place.real]

    def open(self, place: Place) -> DecodedFile:
        file = self._existing(place)
        if file.is_link:  # resolving it ran in a circle
            raise Failure("not_found", "This link leads nowhere.")
        return DecodedFile.open(file.data, self._workspace.encoding)

    def edit(self, place: Place, document: DecodedFile, text: str) -> None:
        """Store a changed copy of what `open` gave."""
        self._put(place, self._existing(place)._replace(data=document.edited(text)))

    def change(self, place: Place, edit: Callable[[str, bool], Edited], *, is_ascii: bool) -> Edited:
        """Open, edit and store. `edit` is given the text, and whether that is undecoded, as in `EditBuffer`."""
        file = self._existing(place)
        if is_ascii and not file.is_link and (raw := DecodedFile.bytewise(file.data, self._workspace.encoding)):
            with suppress(NeedsDecoding):
                try:
                    edited = edit(raw.text, True)
                except Failure as failure:
                    str(failure)  # Its excerpt is worked out late, and may need the decoded text too.
                    raise
                self.edit(place, raw, edited.text)
                return edited
            del raw  # A huge file should not be held in both forms.
        document = self.open(place)
        edited = edit(document.text, False)
        self.edit(place, document, edited.text)
        return edited

    def write(self, place: Place, text: str, advice: str = "Read it with {read} first.") -> bool:
        """Replace or create a whole file, but never blindly. Says whether it is new."""
        file = self.get(place)
        if file is None:
            self._check_creatable(place)
        elif file.data and file is self._old[place.real]:
            self._check_seen(place, advice)
        model = file or self._old[place.real]  # a file that was just deleted lends its form and mode
        if model is None or model.is_link:
            model = File(b"")
        try:
            document = DecodedFile.open(model.data, self._workspace.encoding)
            refuse_pasted_mark(text, document.text)
            data = document.rewritten(text)
        except Failure as failure:
            if file is not None and failure.code != "binary":
                raise
            data = DecodedFile.open(b"", self._workspace.encoding).rewritten(text)
        self._put(place, model._replace(data=data))
        return file is None

    def version(self, place: Place) -> str:
        file = self._existing(place)
        return version(file.data, len(file.data), file.mtime_ns)

    def delete(self, place: Place) -> None:
        self._existing(place)
        self._put(place, None)

    def move(self, source: Place, destination: Place, *, content: Place) -> None:
        """`content` is `source` again, or what it links to."""
        self._existing(source)
        file = self._existing(content)
        if source.real == destination.real:
            return
        if self.get(destination) is not None:
            raise Failure("exists", f"It cannot be moved onto {destination.given}, which exists.", "Delete that first.")
        self._check_creatable(destination)
        self._put(destination, _relinked(file, source.real, destination.real) if file.is_link else file)
        self._put(source, None)

    def _existing(self, place: Place) -> File:
        file = self.get(place)
        if file is None:
            raise FileNotFoundError(place.real)
        return file

    def _put(self, place: Place, file: File | None) -> None:
        old = self._old[place.real]
        if old and not old.writable:
            raise Failure("denied", "The file is read-only.", "Ask the user whether it should be changed.")
        check_size(len(file.data) if file else 0)
        self._new[place.real] = file

    def _check_seen(self, place: Place, advice: str) -> None:
        seen = self._workspace.seen.get(place.real)
        if seen is None:
            if text_of(self.get(place), self._workspace.encoding) is None:  # a read would be refused
                advice = "It is a binary file. If it is to go, delete it first."
            raise Failure("not_seen", "The file exists and you have not read it, so it was not replaced.", advice)
        if seen != self.version(place):
            raise Failure("stale", "The file has changed since you last read it, so it was not replaced.", advice)

    def _check_creatable(self, place: Place) -> None:
        if place.given.endswith("/") or self._is_new_folder(place.real):
            raise IsADirectoryError(place.real)
        folder = place.real
        while True:
            self._folders.add(folder := posixpath.dirname(folder))
            if folder in self._new:
                is_file = self._new[folder] is not None
                break
            if found := self._workspace.backend.stat(folder):
                is_file = found.type != "folder"
                break
        if is_file:
            name = self._workspace.paths.name(folder)
            raise Failure("wrong_file_type", f"It cannot be created, because {name} is a file and not a folder.")

    def _is_new_folder(self, path: str) -> bool:
        return path in self._folders and any(new and name.startswith(path + "/") for name, new in self._new.items())


def _relinked(link: File, source: str, destination: str) -> File:
    """A link that still leads to the same file from its new folder."""
    target, old_folder, new_folder = os.fsdecode(link.data), posixpath.dirname(source), posixpath.dirname(destination)
    if posixpath.isabs(target) or old_folder == new_folder:
        return link
    return link._replace(data=os.fsencode(posixpath.relpath(posixpath.join(old_folder, target), new_folder)))
