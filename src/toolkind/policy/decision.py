"""What speaks for and against one call, and the order in which that counts."""

from collections.abc import Container
from typing import NamedTuple

from toolkind.policy.call import Verdict
from toolkind.policy.effective_settings import EffectiveSettings
from toolkind.policy.settings.model import PermissionRule

_MAX_REASONS = 5


class ReasonToAsk(NamedTuple):
    reason: str
    key: str | None = None
    """What a person who says "always" agrees to. None if they are asked every time."""


class PolicyFindings:
    """The reasons that the judges have found, sorted by the step of `decide` that weighs them."""

    def __init__(self) -> None:
        self.denials: list[str] = []
        self.changes: list[str] = []
        """What the call does that a read-only session may not."""
        self.asks: list[ReasonToAsk] = []
        """Questions from ask rules, and from deny rules that the call may or may not break."""
        self.hazards: list[ReasonToAsk] = []
        """Questions from protected paths, destructive commands and leaving the sandbox."""
        self.unpermitted: list[ReasonToAsk] = []
        """Questions from what neither a rule nor the mode allows."""
        self.allowances: list[str] = []
        self.consent = ""
        """Why a person must agree whatever the settings say, as to a plan."""

    def add(self, rule: PermissionRule | None, what: str, key: str) -> bool:
        """Record the ruling on one thing that the call does, and say whether there was one."""
        if rule is None:
            return False
        if rule.decision == "ask":
            self.asks.append(ReasonToAsk(rule.about(what), key))
        elif rule.decision == "deny":
            self.denials.append(rule.about(what))
        else:
            self.allowances.append(rule.about(what))
        return True

    def keys(self) -> set[str]:
        return {question.key for question in (*self.asks, *self.hazards, *self.unpermitted) if question.key}


def decide(
    findings: PolicyFindings,
    settings: EffectiveSettings,
    plan: str | None,
    hooks: Verdict | None,
    granted: Container[str | None],
) -> Verdict:
    """Weigh the findings. `plan` is the plan file in plan mode, and `granted` has the keys of each "always".

    The numbers are the rows of the table in docs/reference/permissions.md.
    Row 1 is `Policy.guard`, since it comes before any file is opened. The pipeline puts an `ask` to the person.
    """
    # 2. Deny rules and the scope of the tool list.
    if findings.denials:
        return Verdict("deny", findings.denials[0])

    # 3. Read-only is a ceiling: no rule, hook or person lifts it for one call.
    if findings.changes and plan:
        advice = f"Only the plan file {plan} may be written until the user accepts the plan."
        return Verdict("deny", f"plan mode forbids {findings.changes[0]}. {advice}")
    if findings.changes and settings.mode == "read-only":
        return Verdict("deny", f"mode read-only, set by {settings.mode_source}, forbids {findings.changes[0]}")

    # 4. Hooks that deny, fail or ask.
    if hooks and hooks.decision == "deny":
        return hooks
    questions = [ReasonToAsk(hooks.reason)] if hooks and hooks.decision == "ask" else []

    # 5. These ask even where a rule allows the call.
    questions += findings.asks
    if settings.mode != "full-access":
        questions += findings.hazards
    if findings.consent:
        questions.append(ReasonToAsk(findings.consent))

    # 6 and 7. These ask unless an allow rule, a hook or the mode allows them.
    if not hooks and settings.mode != "full-access":
        questions += findings.unpermitted
    if not questions:
        by_mode = f"mode {settings.mode} allows it"
        return hooks or Verdict("allow", _listed(findings.allowances) if findings.allowances else by_mode)

    # 8. An earlier "always", or else a question.
    questions = [question for question in questions if question.key not in granted]
    reasons = _listed([question.reason for question in questions])
    if not reasons:
        return Verdict("allow", "the user allowed this for the rest of the session")
    if settings.never_asks and not findings.consent:
        return Verdict("deny", f"{reasons}; and {settings.never_asks} says never to ask")
    if set(questions) <= set(findings.unpermitted):
        return Verdict("ask", reasons, "an approve= callback, an allow rule or another mode")
    if set(questions) <= {*findings.unpermitted, *findings.hazards}:
        return Verdict("ask", reasons, "an approve= callback, or mode full-access")
    return Verdict("ask", reasons)


def _listed(reasons: list[str]) -> str:
    distinct = list(dict.fromkeys(reasons))
    if len(distinct) > _MAX_REASONS:
        distinct[_MAX_REASONS:] = [f"and {len(distinct) - _MAX_REASONS} more"]
    return "; ".join(distinct)
