"""The lenient reader of headers that look like YAML and often are not."""

import re
from typing import Any

import frontmatter
from frontmatter.default_handlers import BaseHandler

from toolkind.kinds import bare
from toolkind.project.header import Field

_KEY = re.compile(r"""["']?([A-Za-z_][\w.-]*+)["']?[^\S\n]*+:(.*)""")


class _Lenient(BaseHandler):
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


def split(text: str) -> tuple[list[Field], str]:
    """The fields, with lines counted from the opening one, and the body. A ValueError says why this is no header."""
    parsed: tuple[dict[str, Any], str] = frontmatter.parse(text, handler=_Lenient())
    header, body = parsed
    if not header:
        raise ValueError("The header has no closing `---` line")
    if not header["fields"] and re.search(r"^[^\S\n]*+[^\s#]", header["text"], re.MULTILINE):
        raise ValueError("No line of the header starts with a key")
    return header["fields"], body
