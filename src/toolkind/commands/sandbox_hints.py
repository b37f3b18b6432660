"""Telling from a command's output what the sandbox may have refused it."""

import re
from collections.abc import Iterable
from typing import Literal

from toolkind.backend.process import SandboxRules
from toolkind.text.truncate import Output

SandboxLimit = Literal["files", "git", "network"]

_END_BYTES = 16 << 10
_REFUSED = rb"permission denied|operation not permitted|eacces"
_SIGNS: dict[SandboxLimit, re.Pattern[bytes]] = {
    "files": re.compile(_REFUSED + rb"|read-only file system|erofs|resource busy|cross-device link"),
    "git": re.compile(rb"(?:\.git/(?:config|hooks)|write config file).*(?:resource busy|read-only file system)"),
    "network": re.compile(  # Landlock refuses a connection in the same words as a write
        _REFUSED + rb"|network is unreachable|name resolution|(?:not|n't|failed to|unable to) (?:resolve host|connect)"
        rb"|connection refused|name or service not known|eai_again|enotfound\b|econnrefused|enetunreach|dial tcp"
        rb"|dns error"
    ),
}


def walls_of(confines: SandboxRules | None) -> tuple[SandboxLimit, ...]:
    if confines is None:
        return ()
    stands: dict[SandboxLimit, bool] = {"files": True, "git": bool(confines.read_only), "network": not confines.network}
    return tuple(wall for wall in stands if stands[wall])


def suspected(walls: Iterable[SandboxLimit], outputs: Iterable[Output]) -> tuple[SandboxLimit, ...]:
    text = b"".join(output.head[:_END_BYTES] + output.tail[-_END_BYTES:] for output in outputs).lower()
    found = tuple(wall for wall in walls if _SIGNS[wall].search(text))
    return ("git",) if "git" in found else found
