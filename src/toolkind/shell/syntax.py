"""tree-sitter's tree of a line, with the spellings that its grammar misreads taken out first."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from toolkind.shell.words import Unclear

INPUT = "\x01"
"""A here-string becomes a redirection from a word that starts with this. A here-document's number follows twice it."""

MAX_LINE_BYTES = 1 << 20
_MAX_DOCUMENTS = 64
_DELIMITER = re.compile(rb"""[ \t]*((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\])+)""")
_REST_OF_LINE = re.compile(rb"""(?:(?<=[ \t])#[^\n]*|\\.|'[^']*'|"(?:\\.|[^"\\])*+"|[^\n])*+""", re.DOTALL)
_GAP = re.compile(rb"(?:[ \t]|\\\n)*")
_MISREAD = re.compile(rb"[\0\2-\4\v\f\r]|(?:\\[ \t]|\S\\\n)(?:\\\n){0,64}#")
"""The grammar takes these for blanks, or starts a comment within a word."""
_SUBSTITUTIONS = {"command_substitution", "process_substitution", "arithmetic_expansion", "expansion"}


class HereDocument(NamedTuple):
    text: str
    expands: bool


class ShellTree(NamedTuple):
    source: bytes
    root: Node
    documents: Sequence[HereDocument]
    sound: bool
    """Whether the tree can be taken for the shell's own reading."""

    def text(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace")

    def text_of(self, node: Node) -> str:
        return self.text(node.start_byte, node.end_byte)

    def join(self, nodes: Sequence[Node]) -> list[list[Node]]:
        """Group a command's nodes into words. The grammar ends a word at a continued line, and the shell does not."""
        groups: list[list[Node]] = []
        for node in nodes:
            gap = self.source[groups[-1][-1].end_byte : node.start_byte] if groups else b" "
            if gap != b" " and not _GAP.fullmatch(gap):
                raise Unclear
            if gap.replace(b"\\\n", b""):
                groups.append([node])
            else:
                groups[-1].append(node)
        return groups


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def parse(line: str) -> ShellTree:
    source = line.encode(errors="replace")
    if len(source) > MAX_LINE_BYTES:
        raise Unclear
    parser = Parser(_language())
    documents: list[HereDocument] = []
    root = parser.parse(source).root_node
    position = 0
    while (position := source.find(b"<<", position) + 1) > 0:
        token = root.descendant_for_byte_range(position - 1, position)
        if token and token.type.startswith("<<") and token.parent and token.parent.type != "binary_expression":
            source = _without_document(source, position - 1, documents)
            root = parser.parse(source).root_node
    if b"\n\\" in source:  # The grammar would take `\rm` at the start of a line for an argument of the line before.
        source = re.sub(rb"\n\\(?=\w)", b"\n''\\\\", source)
        root = parser.parse(source).root_node
    odd = _MISREAD.search(source) or INPUT in line
    return ShellTree(source, root, documents, not odd and not root.has_error)


def _without_document(source: bytes, start: int, documents: list[HereDocument]) -> bytes:
    """The grammar loses its way when a here-document meets pipes or other redirections, so each is lifted out."""
    if len(documents) == _MAX_DOCUMENTS:
        raise Unclear
    before, marker = source[:start], b"<" + INPUT.encode()
    if source.startswith(b"<<<", start):
        documents.append(HereDocument("", False))
        return before + marker + source[start + 3 :].lstrip(b" \t")
    strips_tabs = source.startswith(b"<<-", start)
    delimiter = _DELIMITER.match(source, start + 2 + strips_tabs)
    rest = delimiter and _REST_OF_LINE.match(source, delimiter.end())
    if not delimiter or not rest:
        raise Unclear
    word = re.sub(rb"""'([^']*)'|"([^"]*)"|\\(.)""", rb"\1\2\3", delimiter[1])
    expands = word == delimiter[1]
    body = source[rest.end() + 1 :]
    closing = (rb"(?m)^\t*" if strips_tabs else rb"(?m)^") + re.escape(word)
    end = re.search(closing + b"$", body)
    text, after = (body[: end.start()], body[end.end() :]) if end else (body, b"")
    # The shell also ends a document at a continued line that spells the delimiter, and at `EOF)` in a substitution.
    joined = text.replace(b"\\\n", b"") if expands else text
    early_end = closing + (rb"($|.*\))" if b"(" in before else rb"$")
    if re.search(rb"[$`]", delimiter[1]) or re.search(early_end, joined):
        raise Unclear
    documents.append(HereDocument(text.decode(errors="replace"), expands))
    return before + marker + b"%b%d" % (INPUT.encode(), len(documents) - 1) + rest[0] + after


def substitutions(nodes: Sequence[Node]) -> Iterator[Node]:
    """The outermost substitutions and `${...}` expansions, in order."""
    for node in nodes:
        if node.type in _SUBSTITUTIONS:
            yield node
        elif node.child_count:
            yield from substitutions(node.children)


def fragments(line: str) -> Iterator[list[str]]:
    """Cut a line that cannot be parsed roughly into commands. That serves only to find what is forbidden."""
    pieces = re.split(r"[\n;&|(){}`]+", re.sub(r"""\\\n|['"\\]""", "", line[:MAX_LINE_BYTES]))
    return filter(None, map(str.split, pieces))
