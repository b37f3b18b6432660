"""How a script reaches the far side.

A script runs in a subshell with no input, and only once it has arrived whole. Its errors are dropped. It may use
`system.sh`, and call `abandoned`, in the background, which returns when its output is no longer wanted.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator

Output = Generator[bytes, None, None]


class Transport(ABC):
    """Each method is one round trip, and raises `BackendLost` if the reply does not come whole."""

    @abstractmethod
    def run(self, script: str) -> bytes: ...

    @abstractmethod
    def stream(self, script: str, seconds_left: Callable[[], float]) -> Output:
        """The output, or its start. It is abandoned when it is closed, or when `seconds_left` raises."""

    @abstractmethod
    def follow(self, script: str) -> Output:
        """The output as it comes, for however long that takes."""

    @abstractmethod
    def close(self) -> None:
        """Let go of what is held. Later use starts afresh."""
