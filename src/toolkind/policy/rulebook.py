"""The rules in force, and which of them decides."""

from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from toolkind.policy.folders import Folders
from toolkind.policy.settings.model import PermissionRule, Settings
from toolkind.policy.subjects import CHANGING, READ, READING, Subject, Test
from toolkind.shell import Use
from toolkind.workspace.glob import TooMany

_STRICTNESS = {"allow": 0, "silence": 1, "ask": 2, "deny": 3}
_TESTING_ARGUMENTS = ("argument", "name", "wildcard", "arguments regex")


class Chain(NamedTuple):
    """In a chain, the first rule that matches decides."""

    rules: list[PermissionRule]
    grants: bool = True
    """Whether an `allow` grants anything. Otherwise it only makes an exception to the restrictions behind it."""


_CompiledChain = tuple[list[tuple[PermissionRule, Test]], bool]


def chains(files: Sequence[Settings], may_grant: Callable[[Settings], bool]) -> list[Chain]:
    """Sort the files' rules into chains. No chain lets an untrusted file make an exception to a trusted one's rule."""
    unordered: list[PermissionRule] = []
    ranked: dict[tuple[str, str], list[PermissionRule]] = {}
    opencodes: dict[bool, Chain] = {}
    for file in files:
        grants = may_grant(file)
        for rule in file.rules:
            if rule.chain:
                ranked.setdefault((rule.chain, "" if grants else file.source), []).append(rule)
            elif file.program == "opencode":
                opencodes.setdefault(file.trusted, Chain([], grants)).rules.append(rule)
            elif rule.restricts or grants:
                unordered.append(rule)
    # A grant for the whole tool comes before a pattern, since it also allows what a program's words leave unsaid.
    unordered.sort(key=lambda rule: (-_STRICTNESS[rule.decision], rule.syntax is not None, "*" in rule.pattern))
    found = [Chain(unordered)]
    for rules in ranked.values():
        rules.sort(key=lambda rule: (rule.rank, _STRICTNESS[rule.decision]), reverse=True)
        found.append(Chain(rules, grants=False))
    for at, (rules, grants) in enumerate(opencodes.values()):
        from toolkind.policy.settings.opencode import DEFAULTS, merged

        # OpenCode's last matching rule wins, and its defaults come before its first file.
        found.append(Chain(merged(rules if at else DEFAULTS + rules)[::-1], grants))
    return found


def strictest(rulings: Iterable[PermissionRule | None]) -> PermissionRule | None:
    """Combine the rulings on several parts of one thing, which is allowed only if every part is."""
    return max(rulings, key=lambda rule: _STRICTNESS[rule.decision if rule else "silence"], default=None)


def is_about(rule: PermissionRule, names: frozenset[str]) -> bool:
    return _names_any(rule.tools, names, rule.restricts)


@lru_cache(maxsize=4096)
def _names_any(tools: tuple[str, ...], names: frozenset[str], restricts: bool) -> bool:
    """A restriction holds whatever its letter case."""
    if restricts:
        tools, names = tuple(map(str.lower, tools)), frozenset(map(str.lower, names))
    return any(tool in names or ("*" in tool and any(fnmatchcase(name, tool) for name in names)) for tool in tools)


class Reached(NamedTuple):
    """A restriction that a recursive command or a search would come to."""

    reason: str
    is_denied: bool


class Rulebook:
    """Answers which rule decides for a subject, a path, or all that lies below a folder."""

    def __init__(self, chains: Sequence[Chain], folders: Folders) -> None:
        self._chains = chains
        self._folders = folders
        self.all = [rule for chain in chains for rule in chain.rules]
        self._denied_whole = {rule.tools for rule in self.all if rule.decision == "deny" and rule.syntax is None}
        self._compiled: dict[frozenset[str], list[_CompiledChain]] = {}
        self.tests_arguments = any(rule.syntax in _TESTING_ARGUMENTS for rule in self.all)

    def _compiled_for(self, names: frozenset[str]) -> list[_CompiledChain]:
        """Rules are compiled when a call first concerns their tools."""
        if names not in self._compiled:
            from toolkind.policy.matching import compile_rule

            self._compiled[names] = [
                (tests, grants)
                for rules, grants in self._chains
                if (tests := [(rule, compile_rule(rule, self._folders)) for rule in rules if is_about(rule, names)])
            ]
        return self._compiled[names]

    def ruling(self, subject: Subject, counts: Callable[[PermissionRule], bool] = bool) -> PermissionRule | None:
        """Find the rule that decides, among those that count. Each chain has a say, and the strictest wins."""
        best = None
        for tests, grants in self._compiled_for(subject.names):
            for rule, test in tests:
                if test(subject) and counts(rule):
                    if grants or rule.restricts:
                        best = strictest([best, rule]) if best else rule
                    break
        return best

    def on_path(self, subject: Subject, *spellings: str) -> PermissionRule | None:
        """Find the rule for a file or a folder. The disk is asked which it is only where that matters."""
        if not self._compiled_for(subject.names):
            return None
        as_file = self.on_file(subject, *spellings)
        as_folder = self.on_file(subject, *(path.rstrip("/") + "/" for path in spellings))
        return as_folder if as_folder is not as_file and self._folders.is_folder(spellings[-1]) else as_file

    def on_file(self, subject: Subject, *spellings: str) -> PermissionRule | None:
        """A restriction holds if it covers any spelling of a path, and a grant only if it covers all."""
        return strictest([self.ruling(subject.at(path)) for path in dict.fromkeys(spellings)])

    def restricts(self, subject: Subject) -> bool:
        rule = self.ruling(subject)
        return rule is not None and rule.restricts

    def reached(self, folder: str, use: Use, hides_denied: bool) -> Reached | None:
        """Find the strictest restriction below a resolved path. Files that the sandbox `hides_denied` do not count."""
        subject, name = CHANGING if use.writes else READING, self._folders.name

        def matters(rule: PermissionRule) -> bool:
            return rule.restricts and not (hides_denied and rule.decision == "deny" and is_about(rule, READ))

        any_rule = self.restriction(subject.names, matters)
        if any_rule is None or not self._folders.is_folder(folder):
            return None
        found = None
        try:
            for path in self._folders.below(folder, use):
                rule = self.ruling(subject.at(path))
                if rule and matters(rule):
                    reason = f"it would reach {name(path)}, which {rule.cited} restricts"
                    found = Reached(reason, rule.decision == "deny")
                    if found.is_denied or not use.writes:
                        break
        except TooMany:
            return found or Reached(f"{name(folder)} holds too much to be checked against {any_rule.cited}", False)
        return found

    def restriction(
        self, names: frozenset[str], wanted: Callable[[PermissionRule], object] = bool
    ) -> PermissionRule | None:
        """Find any ask or deny rule that names one of these tools."""
        for tests, _ in self._compiled_for(names):
            for rule, _ in tests:
                if rule.restricts and (rule.syntax or rule.tools != ("*",)) and wanted(rule):
                    return rule
        return None

    def naming(self, names: frozenset[str]) -> str:
        """List the rules for these tools, as they were written."""
        return ", ".join(dict.fromkeys(rule.text for rule in self.all if names.intersection(rule.tools)))

    def denies_all(self, names: frozenset[str]) -> bool:
        """Whether a rule denies these tools whole, with no exception before it."""
        if not any(_names_any(tools, names, True) for tools in self._denied_whole):
            return False
        for chain in self._chains:
            about = (rule for rule in chain.rules if is_about(rule, names))
            deciding = next((rule for rule in about if rule.syntax is None or rule.decision != "deny"), None)
            if deciding and deciding.decision == "deny":
                return True
        return False
