"""Parses the patch language. It checks the form alone, and knows nothing about files.

patch   = "*** Begin Patch" section+ "*** End Patch"
section = "*** Add File: " path ("+" line)*
        | "*** Delete File: " path
        | "*** Update File: " path ["*** Move to: " path] hunk*
hunk    = ("@@" [" " anchor])* ((" " | "-" | "+") line)+ ["*** End of File"]
"""

import re
from typing import Literal

from toolkind.patch.sections import AddFile, DeleteFile, Hunk, PatchError, Section, UnifiedHeader, UpdateFile
from toolkind.text.change import ADDED, KEPT, LineChange
from toolkind.text.lines import flatten, join_lines, split_lines
from toolkind.text.refusals import quote

MAX_PATCH_CHARS = 16_000_000

_BEGIN, _END, _END_OF_FILE = "*** Begin Patch", "*** End Patch", "*** End of File"
_ADD, _DELETE, _UPDATE, _MOVE = "*** Add File:", "*** Delete File:", "*** Update File:", "*** Move to:"
_SECTION_ENDS = (_ADD, _DELETE, _UPDATE, _BEGIN, _END)
_SECTION_ADVICE = f"A section starts with `{_ADD} PATH`, `{_DELETE} PATH` or `{_UPDATE} PATH`."

_FENCE = r"(?P<closing>`{3,}|~{3,})[\w +.-]*"
_HEREDOC = r"""(?:apply_?patch *)?<<-? *(['"]?)(?P<closing>\w+)\1"""
# Models sometimes close a marker, as in `*** End Patch ***`.
_CLOSED_MARKER = r"(?m)^(\*\*\* (?:Begin|End|Add|Delete|Update|Move) .*) \*\*\* *$"
_UNIFIED = r"-(\d{1,12})(?:,(\d{1,12}))? \+\d+(?:,\d+)?(?: @@(.*))?"


def parse(text: str) -> list[Section]:
    """The sections of a patch, in order. Raises `PatchError`, and nothing else."""
    _check_size(text)
    text = flatten(text).removeprefix("\ufeff")
    if " ***" in text:
        text = re.sub(_CLOSED_MARKER, r"\1", text)
    lines = text.split("\n")
    reader = _PatchReader(lines, *_inside_envelope(lines))
    sections = []
    while reader.skip_empty_lines():
        sections.append(reader.section())
    if not sections:
        raise PatchError("it is empty.", _SECTION_ADVICE)
    return sections


def parse_section(kind: Literal["add", "update"], path: str, body: str) -> AddFile | UpdateFile:
    """A section from its body alone, as the Responses API's built-in tool sends it."""
    _check_size(body)
    lines = split_lines(body)
    if lines[-1:] == [_END]:
        lines.pop()
    if kind == "add" and lines[-1:] == [ADDED]:
        lines.pop()  # In this form, line breaks stand between the lines, so a last empty one only ends the file.
    reader = _PatchReader(lines, 0, len(lines))
    section = reader.add(path) if kind == "add" else reader.update(path, None)
    if reader.skip_empty_lines():
        raise reader.error("does not belong in one file's diff.", "Send one operation for each file.")
    if isinstance(section, AddFile) and "\r\n" in body:
        return section._replace(text=section.text.replace("\n", "\r\n"))
    return section


def _check_size(text: str) -> None:
    if len(text) > MAX_PATCH_CHARS:
        problem = f"it has {len(text):,} characters, and the limit is {MAX_PATCH_CHARS:,}."
        raise PatchError(problem, "Send it as several smaller patches.", code="too_large")


def _inside_envelope(lines: list[str]) -> tuple[int, int]:
    """The range of lines between the begin and end markers, inside a code fence or a heredoc if there is one."""
    first, last = _trimmed(lines, 0, len(lines) - 1)
    while first < last and (opening := lines[first].strip()) != _BEGIN:
        fence, heredoc = re.fullmatch(_FENCE, opening), re.fullmatch(_HEREDOC, opening)
        if not (wrapper := fence or heredoc):
            break
        closing = wrapper["closing"]
        first, last = _trimmed(lines, first + 1, last - (lines[last].strip() == closing))
    if lines[first].strip() != _BEGIN:
        problem = f"it must start with `{_BEGIN}`, but line {first + 1} is {quote(lines[first])}."
        raise PatchError(problem, line=first + 1, in_hunk=False)
    if lines[last].strip() != _END:
        raise PatchError(
            f"it must end with `{_END}`, but line {last + 1} is {quote(lines[last])}.",
            "If it was cut off, send it again whole, or as several smaller patches.",
            last + 1,
            in_hunk=False,
        )
    return first + 1, last


def _trimmed(lines: list[str], first: int, last: int) -> tuple[int, int]:
    while first < last and not lines[first].strip():
        first += 1
    while first < last and not lines[last].strip():
        last -= 1
    return first, max(first, last)


class _PatchReader:
    def __init__(self, lines: list[str], start: int, stop: int) -> None:
        self._lines, self._at, self._stop = lines, start, stop

    def error(self, problem: str, advice: str) -> PatchError:
        return PatchError(f"{quote(self._lines[self._at])} {problem}", advice, self._at + 1)

    def skip_empty_lines(self) -> bool:
        """Move to the next line with text, and say whether there is one."""
        while self._at < self._stop and not self._lines[self._at].strip():
            self._at += 1
        return self._at < self._stop

    def section(self) -> Section:
        if path := self._path_after(_UPDATE):
            return self.update(path, self._path_after(_MOVE) if self._peek().startswith(_MOVE) else None)
        if path := self._path_after(_ADD):
            return self.add(path)
        if path := self._path_after(_DELETE):
            return DeleteFile(path)
        if self._peek().strip() in (_BEGIN, _END):
            raise self.error("stands inside the patch.", "Put all sections between one pair of markers.")
        raise self.error("is not a section header.", _SECTION_ADVICE)

    def add(self, path: str) -> AddFile:
        start = self._at
        while self._peek().startswith(ADDED):
            self._at += 1
        if self._at < self._stop and not self._peek().lstrip().startswith("*** "):
            raise self.error(f"in the new file {path} has no `+`.", "Start each of its lines with `+`, empty ones too.")
        return AddFile(path, join_lines([line[1:] for line in self._lines[start : self._at]]))

    def update(self, path: str, move_to: str | None) -> UpdateFile:
        header_line = self._at
        if self._peek().startswith("--- ") and self._peek(1).startswith("+++ ") and self._peek(2).startswith("@@"):
            self._at += 2
        hunks = []
        while self._at < self._stop and not self._at_next_section():
            if hunk := self._hunk(path):
                hunks.append(hunk)
        if not hunks and not move_to:
            advice = "Give lines that start with a space, `-` or `+`."
            raise PatchError(f"the update of {path} has no hunk.", advice, header_line or None)
        return UpdateFile(path, move_to, tuple(hunks))

    def _peek(self, ahead: int = 0) -> str:
        return self._lines[self._at + ahead] if self._at + ahead < self._stop else ""

    def _at_next_section(self) -> bool:
        return self._peek().startswith(_SECTION_ENDS)

    def _path_after(self, marker: str) -> str | None:
        line = self._peek().strip()
        if not line.startswith(marker):
            return None
        path = line.removeprefix(marker).strip()
        if not path:
            raise self.error("names no file.", "Put the path after the colon.")
        self._at += 1
        return path

    def _hunk(self, path: str) -> Hunk | None:
        """The next hunk, or None after mere empty lines."""
        opening = self._at
        anchors, header = self._hunk_headers()
        lines, start, end, stop = self._lines, self._at, self._at, self._stop
        while end < stop and lines[end][:1] in " -+":
            end += 1
        self._at = end
        body = lines[start:end]
        at_end = end < stop and lines[end].rstrip() == _END_OF_FILE
        if at_end:
            self._at += 1
        elif end < stop and not _is_hunk_header(lines[end]) and not self._at_next_section():
            raise self.error(
                f"in the update of {path} is no line of a hunk.",
                "Start each with a space (unchanged), `-` (removed) or `+` (added), and each hunk with `@@`.",
            )
        if body and not body[-1] and all(line[:1] in ("", ADDED) for line in body):
            # With nothing else to locate the hunk, empty lines after it only set it apart.
            while body and not body[-1]:
                body.pop()
        if body:
            return Hunk(
                LineChange("".join([line[:1] or KEPT for line in body]), [line[1:] for line in body]),
                anchors,
                at_end,
                header,
            )
        if start > opening:
            raise PatchError(
                f"a hunk in the update of {path} has no lines.", "Remove its `@@` line, or fill it.", start
            )
        return None

    def _hunk_headers(self) -> tuple[tuple[str, ...], UnifiedHeader | None]:
        anchors, header = [], None
        while _is_hunk_header(line := self._peek()):
            self._at += 1
            anchor = line[3:]
            if anchor.startswith("-") and (found := re.fullmatch(_UNIFIED, anchor.rstrip())):
                header = UnifiedHeader(int(found[1]), int(found[2] or 1), (found[3] or "").strip())
            elif anchor.strip() not in ("", "@@", "... @@"):
                anchors.append(anchor)
        return tuple(anchors), header


def _is_hunk_header(line: str) -> bool:
    return line.startswith("@@") and not line[2:3].strip()
