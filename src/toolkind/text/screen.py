"""What a terminal would end up showing of a program's output, which comes in pieces."""

import re

_ROWS = 100
"""How far up the cursor can go. The lines above that can no longer change."""
_COLUMNS = 500
"""How far to the right the cursor can jump. Text is never wrapped."""
_MAX_CHARS = 1 << 16
"""When the lines within reach hold more than this, they can no longer change either, so that memory stays bounded."""
_MAX_ESCAPE_CHARS = 4096

_COLOUR = re.compile(r"\x1b\[[0-9;:]*m")
_CONTROL = re.compile(
    r"\x1b\[(?P<count>\d{0,4})[0-?]*[ -/]*(?P<command>[@-~])"
    r"|\x1b[\]P_^][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # a title, a link or the like
    r"|\x1b[ -/]*[0-~]"
    r"|\r(?!\n)|[\b\a\x1b]"
)
_UNFINISHED_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|[\]P_^][^\x07\x1b\n]*\x1b?|[ -/]*)\Z")


class Screen:
    """Colours go, and text that the program overwrites or erases goes. Clearing the whole screen erases nothing."""

    def __init__(self) -> None:
        self._rows = [""]
        self._row = 0
        self._column = 0
        self._unfinished = ""

    def add(self, text: str) -> str:
        """Take more output, and give the text that has scrolled out of the cursor's reach."""
        text, self._unfinished = self._unfinished + text, ""
        if "\x1b" in text:
            if found := _UNFINISHED_ESCAPE.search(text, max(len(text) - _MAX_ESCAPE_CHARS, 0)):
                text, self._unfinished = text[: found.start()], found[0]
            text = _COLOUR.sub("", text)
        if text.endswith("\r") and not self._unfinished:  # A line feed may follow, and the two are one line ending.
            text, self._unfinished = text[:-1], "\r"
        position = 0
        if any(character in text for character in "\r\b\a\x1b"):  # This test is far quicker than the pattern.
            for control in _CONTROL.finditer(text):
                self._write(text[position : control.start()])
                self._obey(control)
                position = control.end()
        self._write(text[position:])
        return self._scroll()

    def shown(self) -> str:
        """The text that `add` has not given yet."""
        return "\n".join(self._rows)

    def take(self) -> str:
        """Give the shown text for good. What follows starts on an empty screen."""
        text = self.shown()
        self._rows, self._row, self._column = [""], 0, 0
        return text

    def _write(self, text: str) -> None:
        first, newline, rest = text.partition("\n")
        self._overwrite(first)
        if not newline:
            return
        # Splitting a flood into lines is slow, so the lines that are out of reach at once stay together as one row.
        is_at_bottom = self._row == len(self._rows) - 1
        lines = rest.rsplit("\n", _ROWS if is_at_bottom else -1)
        written = 0
        while written < len(lines) and self._row < len(self._rows) - 1:
            self._row, self._column = self._row + 1, 0
            self._overwrite(lines[written])
            written += 1
        if written < len(lines):
            self._rows += lines[written:]
            self._row, self._column = len(self._rows) - 1, len(lines[-1])

    def _overwrite(self, text: str) -> None:
        """The CR of a CRLF stays at the end of its line, since the model may need to know of it."""
        row, characters = self._rows[self._row], text.removesuffix("\r")
        ending = "\r" if row.endswith("\r") or text.endswith("\r") else ""
        row, end = row.removesuffix("\r"), self._column + len(characters)
        if characters:
            row = row[: self._column].ljust(self._column) + characters + row[end:]
        self._rows[self._row], self._column = row + ending, end

    def _obey(self, control: re.Match[str]) -> None:
        given = int(control["count"] or 0)
        count = max(given, 1)
        command = control["command"] or control[0]
        match command:
            case "\r":
                self._column = 0
            case "\b" | "D":
                self._column = max(self._column - count, 0)
            case "C":
                self._column = max(self._column, min(self._column + count, _COLUMNS))
            case "G":
                self._column = min(count - 1, _COLUMNS)
            case "A" | "F":
                self._row = max(self._row - count, len(self._rows) - _ROWS, 0)
            case "B" | "E":
                self._row = min(self._row + count, len(self._rows) - 1)
            case "H" | "f" if self._column:  # The screen's top is unknown, so a jump starts a new line.
                self._write("\n")
            case "K":
                self._erase_in_line(given)
            case "J" if given == 0:
                self._erase_in_line(0)
                del self._rows[self._row + 1 :]
        if command in ("E", "F"):
            self._column = 0

    def _erase_in_line(self, part: int) -> None:
        """Part 0 is from the cursor on, 1 is up to the cursor, and 2 is all."""
        row = self._rows[self._row]
        if part == 0:
            self._rows[self._row] = row[: self._column]
        elif part == 1 and row[self._column + 1 :]:
            self._rows[self._row] = row[self._column + 1 :].rjust(len(row))
        else:
            self._rows[self._row] = ""

    def _scroll(self) -> str:
        if sum(map(len, self._rows[-_ROWS:])) > _MAX_CHARS:
            return self.take()
        count = len(self._rows) - _ROWS
        if count <= 0:
            return ""
        gone = self._rows[:count]
        del self._rows[:count]
        self._row -= count
        return "\n".join(gone) + "\n"


def as_shown(text: str) -> str:
    """What a terminal would end up showing of a whole text."""
    screen = Screen()
    return screen.add(text) + screen.shown()
