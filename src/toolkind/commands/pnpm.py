"""pnpm's store, as a confined command sees it.

pnpm empties `node_modules` when it finds itself with another store than that folder was made with. It chooses another
whenever it cannot write to the usual one, so a confined command is always told which to use.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from toolkind.commands.command import Command
from toolkind.commands.sandbox.snapshots import read_file
from toolkind.workspace.paths import is_within_any

STORE_VARIABLES = ("npm_config_store_dir", "pnpm_config_store_dir")

_RECORDED_STORE = re.compile(rb"""storeDir"?: ["']?(/[^\0\n]*?/v\d+)["']?,?\r?$""", re.MULTILINE)
_NAMED_FOLDER = re.compile(r"(?:\bcd|-C|--dir)[ =]+[\"']?([\w@./-]+)")


def find_store(command: Command, roots: Sequence[str]) -> str | None:
    """Give the store of the pnpm project that a command works in, or one for a first install, or else None."""
    names_pnpm = "pnpm" in command.line
    named = _NAMED_FOLDER.search(command.line) if names_pnpm else None
    start = folder = os.path.normpath(os.path.join(command.cwd, named[1] if named else ""))
    while is_within_any(folder, roots) and folder != "/":
        if found := _RECORDED_STORE.search(read_file(f"{folder}/node_modules/.modules.yaml") or b""):
            return os.fsdecode(found[1])
        folder = os.path.dirname(folder)
    return f"{start}/node_modules/.pnpm-store" if names_pnpm else None


def stand_in(store: str, writable: Sequence[str], scratch: str) -> dict[str, str]:
    """The folder to show in the place of the user's store, which must not change: other projects run its files."""
    store, own = os.path.realpath(store), f"{scratch}/pnpm-store"
    if is_within_any(store, writable) or not os.path.exists(store):
        return {}
    with suppress(OSError):  # It may exist. If it cannot, the store is hidden.
        os.mkdir(own)
    return {store: own}
