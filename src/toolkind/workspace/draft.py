"""Changes worked out in memory. Each step sees the ones before it, and nothing is written."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Sequence
from contextlib import suppress

from toolkind.backend.files import Change, File
from toolkind.errors import Failure
from toolkind.text.change import Edited
from toolkind.text.data_uris import refuse_pasted_mark
from toolkind.text.diff import Span, changed_lines
from toolkind.text.encoding import DecodedFile, as_utf8
from toolkind.text.lines import NeedsDecoding
from toolkind.text.non_content import find_non_content
from toolkind.workspace.paths import Place
from toolkind.workspace.preview import text_of
from toolkind.workspace.seen import EVERY_LINE, Ranges, after_edit, version
from toolkind.workspace.workspace import MAX_FILE_BYTES, Workspace

_HUGE_BYTES = 8 << 20
_MAX_RUNS_NAMED = 8
_READ_ADVICE = "Read it with {read} first. If all of the file is to go, delete it first, which says so outright."


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Failure("too_large", f"The file would be larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")


class Draft:
    """The changes of one action. That action, sent again after a warning, may write what looks like no content."""

    def __init__(self, workspace: Workspace, action: object = None) -> None:
        self._workspace = workspace
        self._action = action
        self._old: dict[str, File | None] = {}
        self._new: dict[str, File | None] = {}
        self._origins: dict[str, str | None] = {}
        """The path whose old content each new one was made from, or None if the model wrote all of it."""
        self._folders: set[str] = set()
        """The folders that new files go into."""

    def changes(self, spans: Sequence[Span] = ()) -> tuple[Change, ...]:
        """`spans` are the lines that changed, if the action changes one file and knows them."""
        name = self._workspace.paths.name
        return tuple(
            Change(path, name(path), self._old[path], new, spans, self._unseen_after(path, new, spans))
            for path, new in self._new.items()
            if new != self._old[path]
        )

    def check_content(self, old: str, new: str, added: str | None = None) -> None:
        """Refuse, the first time, new text that seems to be no file content. A patch says which lines are `added`."""
        if (found := find_non_content(old, new, added)) and not self._workspace.seen.was_warned(self._action):
            advice = "Send the real lines in full. If the file is meant to have this text, send the same call again."
            raise Failure("not_content", f"The new text {found}.", advice)

    def original(self, place: Place) -> File | None:
        """The file as it is on disk."""
        if place.real not in self._old:
            self._old[place.real] = self._workspace.load(place.real)
        return self._old[place.real]

    def get(self, place: Place) -> File | None:
        """The file as the steps so far would leave it."""
        return self._new[place.real] if place.real in self._new else self.original(place)

    def open(self, place: Place) -> DecodedFile:
        file = self._existing(place)
        if file.is_link:  # Resolving it ran in a circle.
            raise Failure("not_found", "This link leads nowhere.")
        return DecodedFile.open(file.data, self._workspace.encoding)

    def edit(self, place: Place, document: DecodedFile, text: str) -> None:
        """Store a changed copy of what `open` gave."""
        self._put(place, self._existing(place)._replace(data=document.edited(text)))

    def open_undecoded(self, place: Place) -> DecodedFile | None:
        """The file with a character for each byte, if that is quicker. Only ASCII may be written into it."""
        file = self._existing(place)
        return None if file.is_link else DecodedFile.bytewise(file.data, self._workspace.encoding)

    def change(self, place: Place, edit: Callable[[str, bool], Edited], *, is_ascii: bool) -> Edited:
        """Open, edit and store. `edit` is given the text, and whether that is undecoded, as in `EditBuffer`."""
        # Any edit can be seen to miss without decoding, which in a huge file saves much memory.
        if (is_ascii or len(self._existing(place).data) > _HUGE_BYTES) and (raw := self.open_undecoded(place)):
            with suppress(NeedsDecoding):
                try:
                    edited = edit(raw.text, True)
                except Failure as failure:
                    str(failure)  # Its excerpt is worked out late, and may need the decoded text too.
                    raise
                if is_ascii:
                    self.edit(place, raw, edited.text)
                    return edited
            del raw
        document = self.open(place)
        edited = edit(document.text, False)
        self.edit(place, document, edited.text)
        return edited

    def write(self, place: Place, text: str, advice: str = _READ_ADVICE) -> bool:
        """Replace or create a whole file, but never blindly. Says whether it is new."""
        file = self.get(place)
        if file is None:
            self._check_creatable(place)
        elif file.data:
            self._check_seen(place, file, advice)
        model = file or self.original(place)  # A file that was just deleted lends its form and mode.
        if model is None or model.is_link:
            model = File(b"")
        try:
            document = DecodedFile.open(model.data, self._workspace.encoding)
            refuse_pasted_mark(text, document.text)
            self.check_content(document.text, text)
            data = document.rewritten(text)
        except Failure as failure:
            if failure.code == "not_content" or (file is not None and failure.code != "binary"):
                raise
            data = DecodedFile.open(b"", self._workspace.encoding).rewritten(text)
        self._put(place, model._replace(data=data))
        self._origins[place.real] = None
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
        self._origins[destination.real] = self._origins.get(content.real, content.real)
        self._put(source, None)

    def _existing(self, place: Place) -> File:
        file = self.get(place)
        if file is None:
            raise FileNotFoundError(place.real)
        return file

    def _put(self, place: Place, file: File | None) -> None:
        old = self.original(place)
        if old and not old.writable:
            raise Failure("denied", "The file is read-only.", "Ask the user whether it should be changed.")
        check_size(len(file.data) if file else 0)
        self._new[place.real] = file

    def _unseen_after(self, path: str, new: File | None, spans: Sequence[Span] = ()) -> Ranges:
        """The lines of a drafted file that the model has not seen."""
        origin = self._origins.get(path, path)
        old = self._old[origin] if origin else None
        if not (origin and old and old.data and new):
            return ()
        seen = self._workspace.seen
        if seen.get(origin) is None:
            return EVERY_LINE
        unseen = seen.unseen(origin, version(old.data, len(old.data), old.mtime_ns))
        if unseen in ((), EVERY_LINE) or new.data == old.data:
            return unseen
        encoding = self._workspace.encoding
        return after_edit(unseen, spans or changed_lines(as_utf8(old.data, encoding), as_utf8(new.data, encoding)))

    def _check_seen(self, place: Place, file: File, advice: str) -> None:
        unseen = self._unseen_after(place.real, file)
        if not unseen:
            return
        last_seen = self._workspace.seen.get(place.real)
        text = text_of(file, self._workspace.encoding)
        if text is None:
            problem = "The file exists and you have not read it, so it was not replaced."
            raise Failure("not_seen", problem, "It is a binary file. If it is to go, delete it first.")
        if not (lines := _named_lines(text, unseen)):
            return
        if last_seen is None:
            raise Failure(
                "not_seen", f"The file exists and you have not read it ({lines}), so it was not replaced.", advice
            )
        if place.real not in self._new and last_seen != self.version(place):
            problem = f"The file has changed since you last read it, so it was not replaced. Unseen: {lines}."
            raise Failure("stale", problem, advice)
        raise Failure("not_seen", f"The file was not replaced, since you have not seen all of {lines}.", advice)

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


def _named_lines(text: str, runs: Ranges) -> str:
    """The runs as `lines 3, 7-9`, without those that are blank or lie past the text's end."""
    if runs == EVERY_LINE:  # This is the usual case, and needs no split.
        runs = ((0, text.count("\n") + (not text.endswith("\n"))),)
    else:
        lines = text.removesuffix("\n").split("\n")
        runs = tuple((start, min(stop, len(lines))) for start, stop in runs if any(map(str.strip, lines[start:stop])))
    names = [f"{start + 1}-{stop}" if stop > start + 1 else str(stop) for start, stop in runs]
    if len(names) > _MAX_RUNS_NAMED:
        names[_MAX_RUNS_NAMED:] = ["and more"]
    listed = ", ".join(names)
    return listed and f"{'line' if listed.isdigit() else 'lines'} {listed}"


def _relinked(link: File, source: str, destination: str) -> File:
    """A link that still leads to the same file from its new folder."""
    target, old_folder, new_folder = os.fsdecode(link.data), posixpath.dirname(source), posixpath.dirname(destination)
    if posixpath.isabs(target) or old_folder == new_folder:
        return link
    return link._replace(data=os.fsencode(posixpath.relpath(posixpath.join(old_folder, target), new_folder)))
