"""The limit on what one reply's results may add to the model's context."""

import os
import threading

from toolkind.workspace.workspace import Workspace

DEFAULT_CHARS = 200_000
MIN_CHARS = 1_000

_RESERVED_CHARS = 2_000
_MIN_SHARES = 10


class Budget:
    """Calls spend it in order, but a little is held back for each later one, so that a short result is never cut."""

    def __init__(self, chars: int, calls: int = 1) -> None:
        self.reserve = min(_RESERVED_CHARS, chars // max(calls, _MIN_SHARES))
        """What any call may spend."""
        self._spare = chars - self.reserve * calls
        self._lock = threading.Lock()

    def add_call(self) -> None:
        with self._lock:
            self._spare -= self.reserve

    def spend(self, chars: int) -> int:
        """Take up to this much for one call, and say how much it got."""
        with self._lock:
            granted = min(chars, self.reserve + max(self._spare, 0))
            self._spare -= granted - self.reserve
        return granted


def shortened(text: str, chars: int, workspace: Workspace) -> str:
    """Keep the two ends of the text, and save all of it where the model can read it."""
    try:
        path = workspace.save(f"result-{os.urandom(6).hex()}.txt", text.encode(errors="replace"))
        rest = f"The whole result is saved in {path} (read it in parts, or search it)"
    except OSError as error:
        rest = f"The whole result could not be saved: {error.strerror}"
    notice = f"\n\n[This result has {len(text):,} characters, too many for one reply, so its middle is cut. {rest}]\n\n"
    room = max(chars - len(notice), 0)
    tail = room // 4
    return text[: room - tail] + notice + text[len(text) - tail :]
