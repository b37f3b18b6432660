"""Whether something that works through a whole folder would come to a file that a rule restricts."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from toolkind.errors import Failure
from toolkind.policy.folders import TooMany
from toolkind.policy.judgement import cite
from toolkind.policy.matching import EDIT, READ, Subject
from toolkind.shell import Use

if TYPE_CHECKING:
    from toolkind.policy.judge import Judge


class Reached(NamedTuple):
    reason: str
    is_denied: bool


def reached(judge: Judge, folder: str, use: Use, ignoring: Literal["deny"] | None = None) -> Reached | None:
    """The gravest restriction on what is below a resolved folder."""
    rules, name = judge.sources.rules, judge.workspace.paths.name
    names = EDIT if use.access in ("write", "remove") else READ
    any_rule = rules.restriction(names, lambda rule: rule.decision != ignoring)
    if any_rule is None:
        return None
    found = None
    try:
        for path in judge.sources.folders.below(folder, use):
            rule = rules.ruling(Subject(names, path, incidental=True))
            if rule and rule.decision not in ("allow", ignoring):
                found = Reached(f"it would reach {name(path)}, which {cite(rule)} restricts", rule.decision == "deny")
                if found.is_denied or names is READ:
                    break
    except TooMany:
        return found or Reached(f"{name(folder)} holds too much to be checked against {cite(any_rule)}", False)
    return found


def search_reach(judge: Judge, folder: str) -> str | None:
    """For the search tools, which leave out denied files by themselves."""
    is_folder = judge.sources.folders.type_of(folder) == "folder"
    found = reached(judge, folder, Use(folder, "read", reach="all"), "deny") if is_folder else None
    return found.reason if found else None


def restricted_below(
    judge: Judge, folder: str, ignored: Callable[[str], bool] | None
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What may not be read unasked, and what may not be changed unasked, in a resolved folder."""
    rules = judge.sources.rules
    if not (ignored or rules.restriction(READ) or rules.restriction(EDIT)):
        return (), ()
    try:
        paths = [f"{folder}/", *judge.sources.folders.below(folder, Use(folder, "write", reach="all"))]
    except TooMany:
        raise Failure("denied", f"{folder} holds too much to be checked against the rules on files.") from None

    def is_restricted(names: frozenset[str], path: str) -> bool:
        rule = rules.ruling(Subject(names, path, incidental=True))
        return rule is not None and rule.decision != "allow"

    hidden = tuple(path for path in paths if is_restricted(READ, path) or (ignored and ignored(path)))
    return hidden, tuple(path for path in paths if is_restricted(EDIT, path))
