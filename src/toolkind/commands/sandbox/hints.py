"""Telling from a command's output which of the sandbox's limits it may have met."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from toolkind.backend.process import SandboxRules
from toolkind.commands.command import SandboxLimit
from toolkind.text.truncate import Output

_END_BYTES = 16 << 10
_DENIED = re.compile(r"permission denied|operation not permitted|eacces", re.IGNORECASE)
_READ_ONLY = re.compile(r"read-only file system|erofs|resource busy|ebusy|cross-device link", re.IGNORECASE)
_NO_NETWORK = re.compile(
    r"network is unreachable|name resolution|(?:not|n't|failed to|unable to) (?:resolve host|connect)"
    r"|connection refused|name or service not known|eai_again|enotfound\b|econnrefused|enetunreach|dial tcp|dns error",
    re.IGNORECASE,
)
_ABOUT_SOCKETS = re.compile(r"connect|socket|/dev/(?:tcp|udp)|urlopen", re.IGNORECASE)


class Limits(NamedTuple):
    """What the sandbox refuses one command."""

    root: str
    masks: bool
    rules: SandboxRules

    def met_in(self, outputs: Iterable[Output]) -> tuple[SandboxLimit, ...]:
        text = b"\n".join(each for output in outputs for each in (output.head[:_END_BYTES], output.tail[-_END_BYTES:]))
        words = text.decode(errors="replace")
        if not any(sign.search(words) for sign in (_DENIED, _READ_ONLY, _NO_NETWORK)):
            return ()
        return tuple(dict.fromkeys(limit for line in words.splitlines() for limit in self._met_in_line(line)))

    def _met_in_line(self, line: str) -> list[SandboxLimit]:
        is_denied = bool(_DENIED.search(line))
        if _NO_NETWORK.search(line) or (is_denied and _ABOUT_SOCKETS.search(line)):
            return [] if self.rules.network else ["network"]
        if not is_denied and not _READ_ONLY.search(line):
            return []
        if not is_denied:
            return ["settings"] if self._names(line, self.rules.read_only) else ["writing"]
        if self._names(line, set(self.rules.hidden) - set(self.rules.read_only)):
            return ["reading"]
        # Mounts refuse a write in other words. In the workspace, a file's own mode is the cause, as for a script.
        if self.masks or re.search(rf"""(?:^|[\s'"`])(?:\.|{re.escape(self.root)})/""", line):
            return []
        return ["writing", "reading"] if self.rules.readable is not None else ["writing"]

    def _names(self, line: str, paths: Iterable[str]) -> bool:
        words = set(re.split(r"""[\s/:'"`‘’]""", line))
        return any(os.path.basename(path) in words for path in paths)
