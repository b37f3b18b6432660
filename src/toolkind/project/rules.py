"""Cursor's and Claude's rule files."""

from typing import NamedTuple

from toolkind.errors import Problem
from toolkind.project.globs import compile_globs
from toolkind.project.header import MarkdownFile


class Rule(NamedTuple):
    always_apply: bool
    globs: list[str]
    """The patterns are as written, with their braces. They have no effect if the rule always applies."""
    description: str
    body: str
    problems: list[Problem]


def parse_rule(text: str) -> Rule:
    """Read a Cursor rule, however its header is written. This never fails: see `problems`."""
    return cursor_rule(MarkdownFile(text))


def cursor_rule(document: MarkdownFile) -> Rule:
    document.expect("alwaysApply", "globs")
    document.report_mistaken("globs", "glob", "paths", "applyTo")
    always = document.flag("alwaysApply")
    globs = document.items("globs", "{}") if always else patterns(document, "globs")
    return Rule(always, globs, document.string("description"), document.body, document.problems)


def claude_rule(document: MarkdownFile) -> Rule:
    document.expect("paths")
    document.report_mistaken("paths", "path", "globs", "applyTo")
    globs = patterns(document, "paths")
    return Rule(globs in ([], ["**"]), globs, document.string("description"), document.body, document.problems)


def patterns(document: MarkdownFile, key: str) -> list[str]:
    written = document.items(key, "{}")
    for fault in compile_globs(tuple(written)).faults:
        document.report(key, fault)
    return written
