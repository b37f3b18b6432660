"""What Claude's files have beyond Markdown: `@path` imports, and comments that are kept from the model."""

import re
from typing import NamedTuple

_FENCE = re.compile(r"\s*+(?:[-*>] ++)?(`{3,}+(?!.*`)|~{3,}+)(.*)")
_SPAN_OR_IMPORT = re.compile(r"(?<!`)(`{1,4}+)(?!`).{1,1000}?(?<!`)\1(?!`)|(?<!\S)@((?:\\ |\S)++)")


class Import(NamedTuple):
    path: str
    line: int
    """Lines count from 0."""


def scan(body: str) -> tuple[str, list[Import]]:
    """Drop the comments that stand on lines of their own, and find the imports. Code has neither."""
    if "@" not in body and "<!--" not in body:
        return body, []
    lines = body.split("\n")
    last_closing = max((number for number, line in enumerate(lines) if "-->" in line), default=-1)
    kept, imports, fence, in_comment = [], [], "", False
    for number, line in enumerate(lines):
        if not fence and (in_comment or (line.lstrip().startswith("<!--") and number <= last_closing)):
            _, closing, line = line.partition("-->")
            in_comment = not closing
            if not line.strip():
                continue
        kept.append(line)
        marks = _FENCE.match(line)
        if fence:
            fence = "" if marks and marks[1].startswith(fence) and not marks[2].strip() else fence
        elif marks:
            fence = marks[1]
        elif "@" in line:
            paths = [found[2] for found in _SPAN_OR_IMPORT.finditer(line) if found[2]]
            imports += [Import(_bare(path), number) for path in paths]
    return "\n".join(kept).strip(), imports


def _bare(path: str) -> str:
    """Drop the sentence's punctuation and a heading's anchor."""
    return path.partition("#")[0].rstrip(".,;:!?)").replace("\\ ", " ")
