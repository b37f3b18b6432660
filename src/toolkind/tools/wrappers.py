"""How each program hands rule files to its model, after a read."""

from collections.abc import Sequence

from toolkind.project.project import Instruction


def as_list(rules: Sequence[Instruction]) -> str:
    raise NotImplementedError


def as_one_reminder(rules: Sequence[Instruction]) -> str:
    raise NotImplementedError


def as_reminders(rules: Sequence[Instruction]) -> str:
    raise NotImplementedError
