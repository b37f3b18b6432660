"""Whether one rule covers one thing that a call does."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from fnmatch import translate
from typing import TYPE_CHECKING, Any, NamedTuple

from toolkind.policy.path_patterns import path_matcher
from toolkind.project.settings.model import Rule

if TYPE_CHECKING:
    from toolkind.policy.folders import Folders
    from toolkind.shell import Program

READ, EDIT = frozenset(["Read"]), frozenset(["Edit"])


class Subject(NamedTuple):
    """One thing that a call does, in the terms that rules use."""

    names: frozenset[str]
    """Of the tools that it counts as."""
    path: str | None = None
    """Absolute. A folder's ends in `/`."""
    program: Program | None = None
    line: str = ""
    """The whole command line that `program` is part of."""
    url: str | None = None
    argument: str | None = None
    """A skill's or a subagent's name, or what is searched for."""
    fields: Mapping[str, Any] = {}
    incidental: bool = False
    """Whether it happens on the way, as a command's reading of a file does. A rule for all tools passes it over."""

    def at(self, path: str) -> Subject:
        return Subject(self.names, path, *self[2:])


Test = Callable[[Subject], object]


def compile_rule(rule: Rule, folders: Folders) -> Test:
    match rule.syntax:
        case None:
            return (lambda subject: not subject.incidental) if rule.tools == ("*",) else (lambda subject: True)
        case "gitignore":
            covers = path_matcher(rule, folders)
            return lambda subject: subject.path is not None and covers(subject.path)
        case "command":
            return _command_test(rule)
        case "wildcard":
            return _wildcard_test(rule, folders)
        case "words":
            return _words_test(rule)
        case "domain":
            return _domain_test(rule)
        case "name":
            named = _stars(rule.pattern, ignore_case=rule.decision != "allow")
            return lambda subject: subject.argument is not None and named(subject.argument)
        case "argument":
            key, _, value = rule.pattern.partition(":")
            valued = _stars(value.strip(), ignore_case=True)
            return lambda subject: key in subject.fields and valued(str(subject.fields[key]))


def _stars(pattern: str, wild: str = "*", ignore_case: bool = False) -> Callable[[str], object]:
    """`*` matches anything. A final ` *` means: these words, and then the end or a space."""
    glob = re.sub(r"[?\[]", lambda found: found[0] if found[0] in wild else f"[{found[0]}]", pattern)
    globs = [glob, glob[:-2]] if glob.endswith(" *") else [glob]
    return re.compile("|".join(map(translate, globs)), re.IGNORECASE * ignore_case).match


def _spellings(program: Program, restricts: bool) -> Iterator[tuple[str, ...]]:
    """A restriction sees through a folder before the program's name, and through git's own options."""
    yield program.words
    if restricts and program.words:
        from toolkind.shell.git import without_own_options

        name, arguments = posixpath.basename(program.words[0]), program.words[1:]
        if name != program.words[0] and "=" not in program.words[0]:
            yield (name, *arguments)
        if name == "git" and arguments and arguments[0].startswith("-"):
            yield (name, *without_own_options(arguments))


def _command_test(rule: Rule, wild: str = "*") -> Test:
    restricts = rule.decision != "allow"
    matches = _stars(rule.pattern, wild)
    # `curl * | sh` speaks of a whole line, whatever its spacing. An allow rule may do so only without wildcards.
    spans_line = rule.syntax == "command" and re.search(r"[|;&<>]", rule.pattern)
    within_line = _stars(f"*{_squeezed(rule.pattern)}*")

    def test(subject: Subject) -> object:
        program = subject.program
        if program is None:
            return False
        if spans_line and (within_line(_squeezed(subject.line)) if restricts else subject.line.strip() == rule.pattern):
            return True
        return matches(program.text) or any(matches(" ".join(words)) for words in _spellings(program, restricts))

    return test


def _squeezed(line: str) -> str:
    return re.sub(r" ?([|;&<>]) ?", r"\1", " ".join(line.split()))


def _words_test(rule: Rule) -> Test:
    from toolkind.project.settings.codex import begins_with

    def test(subject: Subject) -> bool:
        spellings = _spellings(subject.program, rule.decision != "allow") if subject.program else ()
        return any(begins_with(words, rule.words) for words in spellings)

    return test


def host_of(url: str) -> str:
    from urllib.parse import urlsplit

    return (urlsplit(url).hostname or "").rstrip(".")


def _domain_test(rule: Rule) -> Test:
    domain = rule.pattern.lower().rstrip(".").strip("[]")
    if not domain.isascii():
        domain = ".".join(
            label if label.isascii() else f"xn--{label.encode('punycode').decode()}" for label in domain.split(".")
        )
    matches = _stars(domain)
    # Only a leading `*` may cross a dot in a grant, or `example.*` would allow `example.evil.test`.
    is_free = rule.decision != "allow" or "*" not in domain[1:]

    def test(subject: Subject) -> object:
        host = subject.url and host_of(subject.url)
        return host and matches(host) and (is_free or host.count(".") == domain.count("."))

    return test


def _wildcard_test(rule: Rule, folders: Folders) -> Test:
    """OpenCode's one syntax, for whichever of a command, a URL, a name or a path the tool has."""
    restricts = rule.decision != "allow"
    as_command, as_text = _command_test(rule, "*?"), _stars(rule.pattern, "*?")
    path = re.sub(r"^(~|\$HOME)(?=/|$)", lambda _: folders.absolute("~"), rule.pattern).removeprefix("./")
    as_path = _stars(path, "*?", ignore_case=restricts)
    bases = [base.rstrip("/") + "/" for base in dict.fromkeys([folders.roots[0], rule.anchor])]

    def test(subject: Subject) -> object:
        if subject.program:
            return as_command(subject)
        if (text := subject.url or subject.argument) is not None:
            return as_text(text)
        if subject.path is None:
            return False
        if subject.path.endswith("/") and not restricts and "Read" in subject.names:
            return True  # it may make an exception for something inside
        relative = [subject.path[len(base) :] for base in bases if subject.path.startswith(base)]
        if path.startswith("/") or not relative:
            return as_path(subject.path)
        return any(as_path(name) or as_path(f"/{name}") for name in relative)

    return test
