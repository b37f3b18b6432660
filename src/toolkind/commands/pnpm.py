"""pnpm's store, as a confined command sees it.

pnpm empties `node_modules` when it finds itself with another store than that folder was made with. It chooses another
whenever it cannot write to the usual one, so a confined command is always told which to use.
"""

import posixpath
import re
from contextlib import suppress

from toolkind.backend.process import SandboxRules
from toolkind.commands.command import Command
from toolkind.workspace.paths import is_within
from toolkind.workspace.workspace import Workspace

STORE_VARIABLES = ("npm_config_store_dir", "pnpm_config_store_dir")

_RECORDED_STORE = re.compile(rb"""storeDir"?: ["']?(/[^\0\n]*?/v\d+)["']?,?\r?$""", re.MULTILINE)
_NAMED_FOLDER = re.compile(r"(?:\bcd|-C|--dir)[ =]+[\"']?([\w@./-]+)")


def find_store(workspace: Workspace, command: Command) -> str | None:
    """Give the store of the pnpm project that a command works in, or one for a first install, or else None."""
    names_pnpm = "pnpm" in command.line
    named = _NAMED_FOLDER.search(command.line) if names_pnpm else None
    start = folder = posixpath.normpath(posixpath.join(command.cwd, named[1] if named else ""))
    while workspace.paths.holds(folder, "write") and folder != "/":
        with suppress(OSError), workspace.backend.open(f"{folder}/node_modules/.modules.yaml") as file:
            if found := _RECORDED_STORE.search(b"".join(file.blocks())):
                return found[1].decode(errors="surrogateescape")
        folder = posixpath.dirname(folder)
    return f"{start}/node_modules/.pnpm-store" if names_pnpm else None


def with_own_store(rules: SandboxRules, store: str, workspace: Workspace) -> SandboxRules:
    """Show a scratch folder in the place of the user's store, which must not change: other projects run its files."""
    [store] = workspace.backend.resolve([store])
    if any(is_within(store, folder) for folder in rules.writable) or workspace.backend.stat(store) is None:
        return rules
    own = f"{workspace.scratch()}/pnpm-store"
    if workspace.backend.stat(own) is None:
        workspace.save("pnpm-store/.keep", b"")
    return rules._replace(replaced=(*rules.replaced, (store, own)))
