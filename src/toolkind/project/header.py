"""A Markdown file's header and body, and the ways in which people write a value there."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from toolkind.errors import Problem
from toolkind.kinds import bare

MAX_YAML_CHARS = 20_000
_QUOTES = "\"'`“”‘’"
_OPENING = re.compile(r"---+[^\S\n]*+\n")
_KEY = re.compile(r"""["']?([A-Za-z_][\w.-]*+)["']?[^\S\n]*+:(.*)""")
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'"""
_BLOCK = re.compile(r"\s*+[|>][-+\d]{0,2}\s*+(#.*)?$")


class Field(NamedTuple):
    key: str
    line: int
    lines: list[str]
    """The rest of the key's line, and all lines up to the next key."""


class MarkdownFile:
    """A text, cut into header and body. What looks mistaken in the values that are asked for collects in `problems`."""

    def __init__(self, text: str, source: str = "") -> None:
        self.source = source
        self.problems: list[Problem] = []
        self.text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.body = self.text.strip()
        self.broken: Problem | None = None
        """Why a text that opens like a header has none."""
        self.fields: Sequence[Field] = ()
        self._first_line = self.text.count("\n", 0, self.text.find("---")) + 1
        if _OPENING.match(self.body):
            try:
                self.fields, self.body = _split(self.body)
            except ValueError as error:
                self.broken = Problem(source, f"{error}, so the whole file is taken as text.", self._first_line)

    def has(self, name: str) -> bool:
        return self._field(name) is not None

    def report(self, name: str, message: str) -> None:
        field = self._field(name)
        self.problems.append(Problem(self.source, message, self._first_line + field.line if field else None))

    def expect(self, *names: str) -> None:
        """Report a broken header, and each of these keys that is repeated or indented."""
        if self.broken:
            self.problems.append(self.broken)
        for name in names:
            if sum(field.key == bare(name) for field in self.fields) > 1:
                self.report(name, f"`{name}` is given more than once, and the last one counts.")
            elif not self.has(name):
                self._report_indented(name)

    def report_mistaken(self, right: str, *wrong: str) -> None:
        """Report the keys that people write by mistake for a key that is missing."""
        for name in wrong:
            if self.has(name) and not self.has(right):
                self.report(name, f"`{name}` has no effect in this kind of file. Write `{right}`.")

    def string(self, name: str) -> str:
        """Read the rest of the line and those that follow, or a quoted string, or a block."""
        field = self._field(name)
        if field is None:
            return ""
        first, more = field.lines[0], [line for line in field.lines[1:] if not line.startswith("#")]
        if _BLOCK.match(first):
            return ("\n" if "|" in first else " ").join(line.strip() for line in more).strip()
        text = " ".join(filter(None, (line.strip() for line in [first, *more])))
        if quoted := re.fullmatch(rf"({_QUOTED})(\s++#.*)?", text):
            value = _yaml(quoted[1]) if "\\" in text or "''" in text else None
            return (value if isinstance(value, str) else quoted[1][1:-1]).strip()
        return "" if text == "null" else text

    def word(self, name: str) -> str:
        """Read a short value, without its comment and quotes."""
        return _trimmed(" ".join(self._value_lines(name)))

    def flag(self, name: str) -> bool:
        value = self.word(name)
        if value.lower() not in ("true", "false", "", "null"):
            self.report(name, f"`{name}` is {value[:40]!r}, which counts as false. Write true or false.")
        return value.lower() == "true"

    def items(self, name: str, brackets: str, *, at_blanks: bool = False) -> list[str]:
        """Read a list in any spelling, split at the commas outside a pair of `brackets`."""
        lines = self._value_lines(name)
        whole = " ".join(lines)
        if _is_bracketed_list(whole):
            lines = [whole[1:-1]]
        elif "," in whole and _is_bracketed_list(_trimmed(whole)):  # The list stands inside quotes.
            lines = [_trimmed(whole)[1:-1]]
        elif lines in (["null"], ["~"]):
            return []
        lines = [re.sub(r"^-(\s+|$)", "", line) for line in lines]
        lines = [line.replace("\\\\", "\\") if '"' in line else line for line in lines]  # YAML doubles them in quotes.
        return [item for line in lines for item in split_list(line, brackets, at_blanks=at_blanks)]

    def nested(self, name: str) -> dict[Any, Any] | list[dict[Any, Any]] | None:
        """Read a map or a list of maps as YAML. Any other value gives None."""
        field = self._field(name)
        text = "\n".join(field.lines).expandtabs(2) if field else ""
        text = re.sub(r"(?m)^( ++)(\*[^:\n]*?) ?:", r"\1'\2':", text)  # YAML takes a bare `*` for an alias.
        parsed = _yaml("key: " + text) if ":" in text else None
        value = parsed["key"] if isinstance(parsed, dict) else None
        items = value if isinstance(value, list) else [value]
        return value if all(isinstance(item, dict) for item in items) else None

    def _field(self, name: str) -> Field | None:
        key = bare(name)
        return next((field for field in reversed(self.fields) if field.key == key), None)

    def _value_lines(self, name: str) -> list[str]:
        field = self._field(name)
        if field is None:
            return []
        lines = ["" if _BLOCK.match(field.lines[0]) else _without_comment(field.lines[0])]
        for line in field.lines[1:]:
            belongs = line[:1].isspace() or line.startswith(("-", "]")) or lines[-1].endswith((",", "["))
            if belongs and (kept := _without_comment(line)):
                lines.append(kept)
        return list(filter(None, lines))

    def _report_indented(self, name: str) -> None:
        message = f"`{name}` is indented, so it belongs to the key above and has no effect."
        for field in self.fields:
            for number, line in enumerate(field.lines[1:], self._first_line + field.line + 1):
                if line.lstrip().startswith(name + ":") and not _BLOCK.match(field.lines[0]):
                    self.problems.append(Problem(self.source, message, number))


def split_list(text: str, brackets: str, *, at_blanks: bool = False) -> list[str]:
    """Split at commas, and with `at_blanks` at blanks too, but not inside a pair of `brackets`."""
    opening, closing = brackets[0], brackets[1]
    items, start, depth = [], 0, 0
    last_closing = text.rfind(closing)  # A bracket that nothing closes must not swallow the items after it.
    for mark in re.finditer(rf"[{re.escape(brackets)},\s]" if at_blanks else f"[{re.escape(brackets)},]", text):
        if mark[0] == opening:
            depth += 1 if mark.start() < last_closing else 0
        elif mark[0] == closing:
            depth = max(depth - 1, 0)
        elif not depth:
            items.append(text[start : mark.start()])
            start = mark.end()
    return [item for item in map(_trimmed, [*items, text[start:]]) if item]


def _trimmed(text: str) -> str:
    return text.strip().strip(_QUOTES).strip()


def _without_comment(line: str) -> str:
    if "#" not in line:
        return line.strip()
    marks = re.finditer(r""""[^"]*+"|'[^']*+'|(?<!\S)#""", line)
    return line[: next((mark.start() for mark in marks if mark[0] == "#"), None)].strip()


def _is_bracketed_list(text: str) -> bool:
    """A text is no list if its first bracket closes early, as in the pattern `[Mm]ain.[ch]`."""
    inside = re.sub(_QUOTED, "", text[1:-1])
    return text.startswith("[") and text.endswith("]") and "]" not in inside.partition("[")[0]


def _yaml(text: str) -> Any:
    """Parse strings, lists and maps only, or give None. YAML's types and aliases only add ways to fail."""
    import yaml

    if len(text) > MAX_YAML_CHARS:
        return None
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.BaseLoader)):
            return None
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):  # An escape can cause the last two.
        return None


@cache
def _lenient_parser() -> Callable[[str], tuple[dict[str, Any], str]]:
    """The library is slow to import, so it loads with the first header."""
    import frontmatter
    from frontmatter.default_handlers import BaseHandler

    class Lenient(BaseHandler):
        """Cuts a header into keys and their raw text, so that one bad value cannot cost the others."""

        FM_BOUNDARY = re.compile(r"^---+", re.MULTILINE)

        def load(self, fm: str) -> dict[str, Any]:
            starts: list[tuple[str, int, list[str]]] = []
            for number, line in enumerate(fm.split("\n")):
                if found := _KEY.match(line):
                    starts.append((found[1], number, [found[2]]))
                elif starts:
                    starts[-1][2].append(line)
            return {"fields": [Field(bare(name), number, lines) for name, number, lines in starts], "text": fm}

    return partial(frontmatter.parse, handler=Lenient())


def _split(text: str) -> tuple[list[Field], str]:
    """Return the fields, with lines counted from the fence, and the body. A ValueError says why there is no header."""
    header, body = _lenient_parser()(text)
    if not header:
        raise ValueError("The header has no closing `---` line")
    if not header["fields"] and re.search(r"^[^\S\n]*+[^\s#]", header["text"], re.MULTILINE):
        raise ValueError("No line of the header starts with a key")
    return header["fields"], body
