"""What Claude's files have beyond Markdown: `@path` imports, and comments that are kept from the model."""

import re

_FENCE = re.compile(r"\s*+(?:[-*>] ++)?(`{3,}+(?!.*`)|~{3,}+)(.*)")
_SPAN_OR_IMPORT = re.compile(r"(?<!`)(`{1,4}+)(?!`).{1,1000}?(?<!`)\1(?!`)|(?<!\S)@((?:\\ |\S)++)")


def scan(body: str) -> tuple[str, dict[str, int]]:
    """Drop the comments that stand on lines of their own, and give each import's line, from 0. Code has neither."""
    if "@" not in body and "<!--" not in body:
        return body, {}
    lines = body.split("\n")
    last_closing = max((number for number, line in enumerate(lines) if "-->" in line), default=-1)
    imports: dict[str, int] = {}
    kept, fence, in_comment = [], "", False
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
            imports |= {_bare(found[2]): number for found in _SPAN_OR_IMPORT.finditer(line) if found[2]}
    return "\n".join(kept).strip(), imports


def _bare(path: str) -> str:
    """Drop the sentence's punctuation and a heading's anchor."""
    return path.partition("#")[0].rstrip(".,;:!?)").replace("\\ ", " ")
