"""What speaks for and against one call, and the order in which that counts."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

from toolkind.policy.call import Verdict
from toolkind.project.settings.model import Rule


class Question(NamedTuple):
    reason: str
    key: str | None
    """What a person who says "always" agrees to. None if that cannot be said."""


def cite(rule: Rule) -> str:
    return f"the rule {rule.text} in {rule.origin}"


def ruled(rule: Rule, what: str) -> str:
    verb = {"allow": "allows", "ask": "asks about", "deny": "forbids"}[rule.decision]
    return f"{cite(rule)} {verb} {what}" + (f" ({rule.remark})" if rule.remark else "")


class Judgement:
    def __init__(self) -> None:
        self.denials: list[str] = []
        self.changes: list[str] = []
        """What it does that a read-only session may not."""
        self.cautions: list[Question] = []
        """Asked whatever allows them: ask rules, protected paths and destructive commands."""
        self.needs: list[Question] = []
        """Asked because neither a rule nor the mode allows them."""
        self.allowances: list[str] = []

    def note(self, rule: Rule | None, what: str, key: str) -> bool:
        """Take in a ruling on one thing that the call does, and say whether that settles the thing."""
        if rule is None:
            return False
        if rule.decision == "deny":
            self.denials.append(ruled(rule, what))
        elif rule.decision == "ask":
            self.cautions.append(Question(ruled(rule, what), key))
        else:
            self.allowances.append(ruled(rule, what))
        return True

    def keys(self) -> set[str]:
        return {question.key for question in (*self.cautions, *self.needs) if question.key}

    def verdict(self, hooks: Verdict | None, granted: Container[str], otherwise: str) -> Verdict:
        if self.denials:
            return Verdict("deny", self.denials[0])
        if hooks and hooks.decision == "deny":
            return hooks
        questions = self.cautions if hooks else self.cautions + self.needs
        reasons = [hooks.reason] if hooks and hooks.decision == "ask" else []
        reasons += [reason for reason, key in questions if key is None or key not in granted]
        if reasons:
            return Verdict("ask", _listed(reasons))
        if hooks:
            return hooks
        if questions:
            return Verdict("allow", "the user allowed this for the rest of the session")
        return Verdict("allow", _listed(self.allowances) or otherwise)


def _listed(reasons: list[str], most: int = 5) -> str:
    distinct = list(dict.fromkeys(reasons))
    if len(distinct) > most:
        distinct[most:] = [f"and {len(distinct) - most} more"]
    return "; ".join(distinct)
