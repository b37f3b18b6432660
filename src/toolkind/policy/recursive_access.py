"""Finds the restricted files that a recursive command or search would reach."""

from typing import NamedTuple

from toolkind.errors import Failure
from toolkind.policy.effective_settings import EffectiveSettings
from toolkind.policy.folders import TooMany
from toolkind.policy.rulebook import is_about
from toolkind.policy.settings.model import PermissionRule
from toolkind.policy.subjects import EDIT, READ, Subject
from toolkind.project.ignore import Ignored
from toolkind.shell import Use


class Reached(NamedTuple):
    reason: str
    is_denied: bool


def reached(settings: EffectiveSettings, folder: str, use: Use, hides_denied: bool) -> Reached | None:
    """Find the strictest restriction below a resolved path. If the sandbox `hides_denied` files, they do not count."""
    rules, name = settings.rules, settings.workspace.paths.name
    names = EDIT if use.writes else READ

    def matters(rule: PermissionRule) -> bool:
        return rule.restricts and not (hides_denied and rule.decision == "deny" and is_about(rule, READ))

    any_rule = rules.restriction(names, matters)
    if any_rule is None or not settings.folders.is_folder(folder):
        return None
    found = None
    try:
        for path in settings.folders.below(folder, use):
            rule = rules.ruling(Subject(names, path, incidental=True))
            if rule and matters(rule):
                found = Reached(f"it would reach {name(path)}, which {rule.cited} restricts", rule.decision == "deny")
                if found.is_denied or not use.writes:
                    break
    except TooMany:
        return found or Reached(f"{name(folder)} holds too much to be checked against {any_rule.cited}", False)
    return found


def restricted_below(
    settings: EffectiveSettings, folder: str, ignored: Ignored | None
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """List what may not be read unasked in a resolved folder, and what may not be changed unasked."""
    rules = settings.rules
    if not (ignored or rules.restriction(READ) or rules.restriction(EDIT)):
        return (), ()
    try:
        paths = [f"{folder}/", *settings.folders.below(folder, Use(folder, "write", reach="all"))]
    except TooMany:
        raise Failure("denied", f"{folder} holds too much to be checked against the rules on files.") from None

    def is_restricted(names: frozenset[str], path: str) -> bool:
        rule = rules.ruling(Subject(names, path, incidental=True))
        return rule is not None and rule.restricts

    hidden = tuple(path for path in paths if is_restricted(READ, path) or (ignored and ignored(path)))
    return hidden, tuple(path for path in paths if is_restricted(EDIT, path))
