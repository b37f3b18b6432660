"""What a sandbox of this machine must do."""

from abc import ABC, abstractmethod

from toolkind.backend.local.launcher import Launcher
from toolkind.backend.process import PrivateNetwork, Sandbox, SandboxRules

START_SECONDS = 30


class Jail(ABC):
    """One runner's use of a sandbox. Its methods are never called at the same time."""

    sandbox: Sandbox

    @abstractmethod
    def launcher(self, rules: SandboxRules) -> Launcher:
        """Raises `OSError` if this sandbox cannot be had."""

    def private_network(self) -> PrivateNetwork | None:
        return None

    def is_busy(self) -> bool | None:
        """Whether any process is left in it, or None if it cannot tell."""
        return None

    def activity(self) -> object:
        """A value that equals an earlier one only if none of its processes has run in between."""
        return object()

    def close(self) -> None:  # noqa: B027
        """Release what outlasts a program's start."""
