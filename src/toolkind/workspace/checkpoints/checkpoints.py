"""One session's checkpoints. No workspace is covered so far."""

from collections.abc import Sequence
from typing import NamedTuple


class Coverage(NamedTuple):
    held: set[str]
    """The files whose content a checkpoint can bring back."""
    made: set[str]
    """The files whose content is wholly this session's doing."""


class Checkpoints:
    def covers(self) -> bool:
        """Whether what a command changes in this workspace can be taken back."""
        return False

    def coverage(self, paths: Sequence[str]) -> Coverage:
        return Coverage(set(), set())
