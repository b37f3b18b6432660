"""What a sandbox of this machine must do."""

from typing import Protocol

from toolkind.backend.local.child import Launch
from toolkind.backend.process import Sandbox, SandboxRules

START_SECONDS = 10


class Jail(Protocol):
    """One runner's use of a sandbox. Its methods are never called at the same time."""

    sandbox: Sandbox

    def launch(self, confines: SandboxRules, cwd: str) -> Launch:
        """Raises `OSError` if this sandbox cannot be had."""

    def close(self) -> None: ...
