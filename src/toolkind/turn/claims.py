"""A saved turn can be resumed twice, as by a double click or a retry. Only the copy that claims a call may run it.

A claim is an empty file in the state folder, which all sessions on this machine see. The session that makes one keeps
it in `memory` too, since that folder may be unwritable.
"""

import os
import time
from contextlib import suppress

from toolkind.backend.state import state_folder

_KEPT_SECONDS = 30 * 86_400
_PRUNING_PREFIX = "00"
"""Names are hexadecimal digests, so one claim in 256 removes the old ones."""


def is_claimed(name: str, memory: dict[str, object]) -> bool:
    return name in memory or os.path.exists(f"{state_folder()}/calls/{name}")


def claim(name: str, memory: dict[str, object]) -> bool:
    """Claim a call, and say whether this was the first to do so."""
    mark, folder = object(), f"{state_folder()}/calls"
    with suppress(OSError):
        for each in (state_folder(), folder):
            os.makedirs(each, 0o700, exist_ok=True)
        try:
            os.close(os.open(f"{folder}/{name}", os.O_CREAT | os.O_EXCL, 0o600))
        except FileExistsError:
            return False
        if name.startswith(_PRUNING_PREFIX):
            _prune(folder)
    return memory.setdefault(name, mark) is mark


def _prune(folder: str) -> None:
    for entry in list(os.scandir(folder)):
        if time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
            os.unlink(entry)
