"""How each program hands rule files to its model, after a read."""

from collections.abc import Sequence

from toolkind.project.project import Instruction
from toolkind.text.tags import escape_tags, reminder


def as_list(rules: Sequence[Instruction]) -> str:
    items = [escape_tags(f"- {rule.path}\n{rule.text or '(Rule file is empty.)'}") for rule in rules]
    return "\n\n".join(["These rule files apply to what you just read:", *items, "Heed them as you go on."])


def as_one_reminder(rules: Sequence[Instruction]) -> str:
    """The deepest scope comes first."""
    ordered = sorted(rules, key=lambda rule: -rule.depth)
    return reminder("\n\n".join(f"Instructions from: {rule.path}\n{rule.text}" for rule in ordered))


def as_project_context(rules: Sequence[Instruction]) -> str:
    blocks = [
        f"--- Context from: {rule.path} ---\n{rule.text.strip()}\n--- End of Context from: {rule.path} ---"
        for rule in rules
    ]
    return "\n".join(["--- Newly Discovered Project Context ---", *blocks, "--- End Project Context ---"])


def as_reminders(rules: Sequence[Instruction]) -> str:
    return "\n\n".join(reminder(f"Contents of {rule.path}:\n\n{rule.text}") for rule in rules)
