"""Matches one allow, ask or deny rule against a `Subject`, which is one thing that a call does."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice, product
from unicodedata import normalize

from toolkind.policy.folders import Folders
from toolkind.policy.settings.model import PermissionRule
from toolkind.policy.subjects import Subject, Test
from toolkind.shell.patterns import CommandPattern, starts
from toolkind.text.globs import GitignorePattern

_MAX_CHOICES = 256
_MAX_REGEX_SECONDS = 1
_OPERATOR = re.compile(r"[|;&<>]")


def compile_rule(rule: PermissionRule, folders: Folders) -> Test:
    match rule.syntax:
        case None:
            return lambda subject: not (subject.incidental and rule.tools == ("*",))
        case "gitignore":
            return _path_test(rule, folders)
        case "command":
            return _line_test(rule) if _OPERATOR.search(rule.pattern) else _command_test(rule)
        case "wildcard":
            return _wildcard_test(rule, folders)
        case "words":
            return _words_test(rule)
        case "domain":
            return _domain_test(rule)
        case "name":
            named = _wildcard_matcher(rule.pattern, ignore_case=rule.restricts)
            return lambda subject: subject.argument is not None and named(subject.argument)
        case "command regex" | "arguments regex":
            return _regex_test(rule, folders)
        case "argument":
            key, _, value = rule.pattern.partition(":")
            valued = _wildcard_matcher(value.strip(), ignore_case=True)
            return lambda subject: key in subject.fields and valued(str(subject.fields[key]))


def _glob(pattern: str, wild: str) -> str:
    """Escape each character that is special to `fnmatch` and is not among the `wild` ones."""
    return re.sub(r"[*?\[]", lambda found: found[0] if found[0] in wild else f"[{found[0]}]", pattern)


def _wildcard_matcher(pattern: str, wild: str = "*", ignore_case: bool = False) -> Callable[[str], bool]:
    """Make a test in which `*` matches anything. A final ` *` matches further words or none."""
    pattern = pattern.lower() if ignore_case else pattern
    glob = _glob(pattern, wild)
    start = re.split(r" ?[*?]", pattern, maxsplit=1)[0]  # It rules most patterns out without compiling them.

    def matches(text: str) -> bool:
        text = text.lower() if ignore_case else text
        if not text.startswith(start):
            return False
        return fnmatchcase(text, glob) or (glob.endswith(" *") and fnmatchcase(text, glob[:-2]))

    return matches


def _path_test(rule: PermissionRule, folders: Folders) -> Test:
    """Claude's path rule has one or more readings, each a folder and a gitignore pattern for what is below it."""
    roots = folders.roots if rule.restricts else folders.roots[:1]
    anchors = [folders.absolute(rule.anchor)] if rule.anchor else roots
    readings = [(posixpath.normpath(anchor), rule.pattern) for anchor in anchors]
    if rule.restricts:
        readings += _through_links(*readings[0], folders)
        # `app/[id]` is a folder's name as often as a choice of letters.
        readings += [(anchor, _without_classes(pattern)) for anchor, pattern in readings]
        # Where the file system ignores letter case or Unicode form, another one is one more spelling of the file.
        readings += [(anchor, normalize(form, pattern)) for anchor, pattern in readings for form in ("NFC", "NFD")]
    expressions = {f"{re.escape(anchor.rstrip('/'))}/{_expression(pattern)}" for anchor, pattern in set(readings)}
    if rule.chain and not rule.restricts and rule.tools == ("Read",):
        # The folders above an exception stay open, or nothing would lead to it.
        above = [anchor.rstrip("/") + re.split(r"[*?\[]", pattern)[0] for anchor, pattern in readings]
        expressions |= {re.escape(path[: slash.end()]) + r"\Z" for path in above for slash in re.finditer("/", path)}
    regex = re.compile("|".join(expressions), re.DOTALL | re.IGNORECASE if rule.restricts else re.DOTALL)
    return lambda subject: subject.path is not None and regex.match(subject.path)


def _through_links(anchor: str, pattern: str, folders: Folders) -> list[tuple[str, str]]:
    """Extend a pattern that names a link to the link's target."""
    pattern = "/" + pattern.removeprefix("**/").lstrip("/")
    rest = re.sub(r"^(?:/[^/*?\[\\]+(?=/|$))*", "", pattern)  # It starts at the first name with a wildcard.
    named = anchor.rstrip("/") + pattern.removesuffix(rest)
    [real] = folders.resolve([named or "/"])
    return [("/", re.sub(r"[*?\[\\]", r"\\\g<0>", real) + rest)] if real != named else []


def _without_classes(pattern: str) -> str:
    return re.sub(r"(\\[^/])|[\[\\]", lambda found: found[1] or f"\\{found[0]}", pattern)


def _expression(pattern: str) -> str:
    pattern = re.sub(r"(?<=[^/*])\*{2,}|\*{2,}(?=[^/*])|\*{3,}", "*", pattern)  # `a**` means `a*`.
    pattern = re.sub(r"/\*$", "/**/*", pattern)  # A rule for a folder's entries covers what is below them.
    is_odd = re.search(r"\[[^\]]*(?:\[|--|&&|~~|\|\|)", pattern)  # `re` would warn of such a class.
    for spelling in [_without_classes(pattern)] if is_odd else [pattern, _without_classes(pattern)]:
        with suppress(ValueError):
            return GitignorePattern(spelling).regex.removeprefix("^")
    return re.escape(pattern.lstrip("/"))


def _spellings(rule: PermissionRule, subject: Subject) -> tuple[tuple[str, ...], ...]:
    if subject.program is None:
        return ()
    return (subject.program.words, *subject.program.synonyms) if rule.restricts else (subject.program.words,)


def _command_test(rule: PermissionRule, wild: str = "*") -> Test:
    """Settings may hold thousands of these rules, so each is compiled only when a line names its program."""
    name = rule.pattern.partition(" ")[0]
    is_plain_name = name.replace("-", "").isalnum()

    def test(subject: Subject) -> object:
        program = subject.program
        if program is None or (is_plain_name and name not in starts(program)):
            return False
        texts = [program.text, *map(" ".join, _spellings(rule, subject))]
        if any(map(_wildcard_matcher(rule.pattern, wild), texts)):
            return True
        words = _glob(rule.pattern, wild).split()
        return rule.restricts and words and CommandPattern(words).fits(program)  # A grant has only one spelling.

    return test


def _words_test(rule: PermissionRule) -> Test:
    """Codex's rule lists the choices for each of a command's first words."""

    def test(subject: Subject) -> object:
        program = subject.program
        if program is None or starts(program).keys().isdisjoint(rule.words[0]):
            return False
        if any(map(rule.begins, _spellings(rule, subject))):
            return True
        choices = islice(product(*rule.words), _MAX_CHOICES)
        patterns = (CommandPattern([*(_glob(word, "") for word in words), "*"]) for words in choices)
        return rule.restricts and any(pattern.fits(program) for pattern in patterns)

    return test


def _line_test(rule: PermissionRule) -> Test:
    """`curl * | sh` matches a whole line, whatever its spacing. An allow rule may do so only without wildcards."""
    as_command, within = _command_test(rule), _wildcard_matcher(f"*{_spaced(rule.pattern).removesuffix(' *')} *")

    @lru_cache(maxsize=1)  # The same line is tried again for each of its programs.
    def covers(line: str) -> bool:
        return within(_spaced(line)) if rule.restricts else line == rule.pattern

    return lambda subject: subject.program is not None and (covers(subject.line) or as_command(subject))


def _spaced(line: str) -> str:
    return " ".join(re.findall(r"""[|;&<>()]|[^\s|;&<>()'"`]+""", line))


def _domain_test(rule: PermissionRule) -> Test:
    labels = rule.pattern.lower().rstrip(".").strip("[]").split(".")
    domain = ".".join(label if label.isascii() else f"xn--{label.encode('punycode').decode()}" for label in labels)
    matches = _wildcard_matcher(domain)
    # Only a leading `*` may cross a dot in a grant, or `example.*` would allow `example.evil.test`.
    is_free = rule.restricts or "*" not in domain[1:]

    def test(subject: Subject) -> object:
        host = subject.host
        return host and matches(host) and (is_free or host.count(".") == domain.count("."))

    return test


def _wildcard_test(rule: PermissionRule, folders: Folders) -> Test:
    """OpenCode has one syntax for commands, URLs, names and paths."""
    as_command, as_text = _command_test(rule, "*?"), _wildcard_matcher(rule.pattern, "*?")
    path = re.sub(r"^(~|\$HOME)(?=/|$)", lambda _: folders.absolute("~"), rule.pattern).removeprefix("./")
    as_path = _wildcard_matcher(path, "*?", ignore_case=rule.restricts)
    bases = [base.rstrip("/") + "/" for base in dict.fromkeys([folders.roots[0], rule.anchor])]

    def test(subject: Subject) -> object:
        if subject.program:
            return as_command(subject)
        if (text := subject.url or subject.argument) is not None:
            return as_text(text)
        if subject.path is None:
            return False
        if subject.path.endswith("/") and not rule.restricts and "Read" in subject.names:
            return True  # The rule may make an exception for something inside.
        relative = [subject.path[len(base) :] for base in bases if subject.path.startswith(base)]
        if path.startswith("/") or not relative:
            return as_path(subject.path)
        return any(as_path(name) or as_path(f"/{name}") for name in relative)

    return test


def _regex_test(rule: PermissionRule, folders: Folders) -> Test:
    """Gemini's regexes are tried on the start of a command, or on a call's arguments as compact JSON."""
    import regex

    from toolkind.policy.hooks.dialects import gemini_input

    def is_found(search: Callable[..., object], texts: Iterable[str]) -> bool:
        try:
            return any(search(rule.pattern, text, timeout=_MAX_REGEX_SECONDS) for text in texts)
        except (TimeoutError, regex.error):  # Even a project that is not trusted can write such a regex.
            return rule.restricts

    def test(subject: Subject) -> object:
        commands = [" ".join(words) for words in _spellings(rule, subject)]
        if subject.program:
            commands += [subject.program.text, subject.line] if rule.restricts else [subject.program.text]
        if rule.syntax == "command regex":
            return is_found(regex.match, commands)
        fields = gemini_input({**subject.fields, "file_path": subject.path or subject.fields.get("file_path")})
        calls = [fields | {"command": command} for command in commands] or [fields]
        texts = [_compact_json(call) for call in calls]
        return is_found(regex.search, [*texts, *(text.replace(f"{folders.root}/", "") for text in texts)])

    return test


def _compact_json(fields: dict[str, object]) -> str:
    given = {key: value for key, value in fields.items() if value is not None}
    return json.dumps(given, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str)
