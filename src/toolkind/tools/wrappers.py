"""How each program hands rule files to its model, after a read."""

from collections.abc import Sequence

from toolkind.project.project import Instruction
from toolkind.project.start_text import escape_tags


def as_list(rules: Sequence[Instruction]) -> str:
    items = [escape_tags(f"- {rule.path}\n{rule.text or '(Rule file is empty.)'}") for rule in rules]
    return "\n\n".join(["These rule files apply to what you just read:", *items, "Heed them as you go on."])


def as_one_reminder(rules: Sequence[Instruction]) -> str:
    """The deepest scope comes first."""
    ordered = sorted(rules, key=lambda rule: -rule.depth)
    return _reminder("\n\n".join(f"Instructions from: {rule.path}\n{rule.text}" for rule in ordered))


def as_reminders(rules: Sequence[Instruction]) -> str:
    return "\n\n".join(_reminder(f"Contents of {rule.path}:\n\n{rule.text}") for rule in rules)


def _reminder(text: str) -> str:
    return f"<system-reminder>\n{escape_tags(text)}\n</system-reminder>"
