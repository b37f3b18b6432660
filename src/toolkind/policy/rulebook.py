"""The rules in force, and which of them decides."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from toolkind.policy.matching import Subject, Test, compile_rule
from toolkind.project.settings.model import Rule, Settings

if TYPE_CHECKING:
    from toolkind.policy.folders import Folders

_STRICTNESS = {"allow": 0, "ask": 2, "deny": 3}
_SILENCE = 1

_Chain = list[tuple[Rule, Test]]


def strictest(rulings: Iterable[Rule | None]) -> Rule | None:
    """Of the rulings on several parts of one thing. To be allowed, every part must be."""
    return max(rulings, key=lambda rule: _STRICTNESS[rule.decision] if rule else _SILENCE, default=None)


def _strictest_first(rules: Iterable[Rule]) -> list[Rule]:
    # Among grants, one for the whole tool vouches for more than a pattern does.
    return sorted(rules, key=lambda rule: (-_STRICTNESS[rule.decision], rule.syntax is not None, "*" in rule.pattern))


def chains(files: Sequence[Settings], grants: bool) -> list[tuple[list[Rule], bool]]:
    """Lists in which the first match decides, each with whether its grants count.

    An OpenCode `allow` that does not count still makes its exception to the restrictions of the same project.
    """
    unordered = [(rule, file.trusted) for file in files if file.program != "opencode" for rule in file.rules]
    found = [(_strictest_first(r for r, trusted in unordered if r.decision != "allow" or (trusted and grants)), True)]
    for trusted in (True, False):
        rules = [rule for file in files if (file.program, file.trusted) == ("opencode", trusted) for rule in file.rules]
        if rules:
            from toolkind.project.settings.opencode import DEFAULTS, merged

            is_first = len(found) == 1
            found.append((merged(DEFAULTS + rules if is_first else rules)[::-1], trusted and grants))
    return [(rules, counts) for rules, counts in found if rules]


class Rulebook:
    def __init__(self, lists: Sequence[tuple[list[Rule], bool]], folders: Folders) -> None:
        self._lists = lists
        self._folders = folders
        self.rules = [rule for rules, _ in lists for rule in rules]
        self.tests_arguments = any(rule.syntax in ("argument", "name", "wildcard") for rule in self.rules)
        self._compiled: dict[frozenset[str], list[tuple[_Chain, bool]]] = {}

    def _about(self, names: frozenset[str]) -> list[tuple[_Chain, bool]]:
        """Rules are compiled when a call first concerns their tools."""
        if names not in self._compiled:
            self._compiled[names] = [
                (chain, counts)
                for rules, counts in self._lists
                if (chain := [(rule, self._lazily(rule)) for rule in rules if is_about(rule, names)])
            ]
        return self._compiled[names]

    def _lazily(self, rule: Rule) -> Test:
        """Most rules are about some program, and need no compiling until a line names it."""
        test: Test | None = None

        def lazy_test(subject: Subject) -> object:
            nonlocal test
            if head and subject.program and head not in subject.line and head not in " ".join(subject.program.words):
                return False
            test = test or compile_rule(rule, self._folders)
            return test(subject)

        head = rule.pattern.partition(" ")[0]
        if rule.syntax == "command" and head.isidentifier():
            return lazy_test
        return compile_rule(rule, self._folders)

    def ruling(self, subject: Subject) -> Rule | None:
        """Between sources, the strictest wins."""
        best = None
        for chain, counts in self._about(subject.names):
            for rule, test in chain:
                if test(subject):
                    is_stricter = best is None or _STRICTNESS[rule.decision] > _STRICTNESS[best.decision]
                    if is_stricter and (counts or rule.decision != "allow"):
                        best = rule
                    break
        return best

    def restriction(self, names: frozenset[str], wanted: Callable[[Rule], object] = bool) -> Rule | None:
        """Any ask or deny rule that names one of these tools."""
        about = (rule for chain, _ in self._about(names) for rule, _ in chain)
        return next((r for r in about if r.decision != "allow" and (r.syntax or r.tools != ("*",)) and wanted(r)), None)

    def denies_all(self, names: frozenset[str]) -> bool:
        """Whether a rule denies these tools whole, with no exception before it."""
        for rules, _ in self._lists:
            about = (rule for rule in rules if is_about(rule, names))
            deciding = next((rule for rule in about if rule.syntax is None or rule.decision != "deny"), None)
            if deciding and deciding.decision == "deny":
                return True
        return False


def is_about(rule: Rule, names: frozenset[str]) -> bool:
    """A restriction holds whatever its letter case."""
    tools = rule.tools
    if rule.decision != "allow":
        tools, names = tuple(map(str.lower, tools)), frozenset(map(str.lower, names))
    return any(tool in names or ("*" in tool and any(fnmatchcase(name, tool) for name in names)) for tool in tools)
