"""Letting commands change git's config, but for the keys that would make the user's git run a program."""

import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from toolkind.backend.local.launcher import system_program
from toolkind.backend.state import state_folder
from toolkind.commands.sandbox.snapshots import write_file

_MAX_CHANGED_KEYS = 100
_GIT_SECONDS = 30
_RUNNING_KEY = re.compile(
    r"(?:alias|include|includeif|filter|pager|credential|hook|protocol|safe|difftool|mergetool|guitool|browser|man"
    r"|sendemail|instaweb|lfs\.(?:customtransfer|extension))\..*"
    r"|.*\.[^.]*(?:cmd|command|program|path|helper|driver|editor|pager|askpass|proxy|tool|browser|viewer|hook|textconv"
    r"|external|fsmonitor|uploadpack|receivepack|tunnel|vcs|templatedir|difffilter|transferagent|twohead|octopus)",
    re.IGNORECASE | re.DOTALL,
)


def merge_config(path: str, old: bytes, new: bytes, current: bytes) -> tuple[bytes, list[str]]:
    """Apply to `current` the safe part of the change from `old` to `new`, and also give the keys that were refused.

    Git itself reads and writes the text, so nothing means one thing here and another to it.
    """
    try:
        before, after = _entries(old), _entries(new)
        changed = [key for key in dict.fromkeys((*before, *after)) if before[key] != after[key]]
        refused = [key for key in changed if _runs_program(path, key, after[key])]
        if not refused and current == old:
            return new, []
        if len(changed) > _MAX_CHANGED_KEYS:
            return current, changed
        os.makedirs(state_folder(), 0o700, exist_ok=True)
        with TemporaryDirectory(prefix="git-config-", dir=state_folder()) as folder:  # No command can reach it there.
            draft = f"{folder}/config"
            Path(draft).write_bytes(current)
            for key in (key for key in changed if key not in refused):
                _git("--file", draft, "--unset-all", "--", key, check=False)
                for value in after[key]:
                    _git("--file", draft, "--add", "--", key, value)
            return Path(draft).read_bytes(), refused
    except (OSError, subprocess.SubprocessError):
        return current, ["text that git could not read"]


def save_config(path: str, text: bytes, *, in_place: bool) -> None:
    """Writing in place keeps the mounts that cover the file for running commands, which a rename would drop."""
    if in_place:
        with open(os.open(path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
            file.write(text)
            file.truncate()
    else:
        is_file = os.path.isfile(path) and not os.path.islink(path)
        write_file(path, text, os.stat(path).st_mode if is_file else 0o644)


def _runs_program(path: str, key: str, values: list[str]) -> bool:
    if key == "core.worktree":  # It would send the user's next checkout elsewhere, but each submodule needs one.
        return "/modules/" not in path
    return bool(_RUNNING_KEY.fullmatch(key)) or any(value.startswith(("!", "ext::")) for value in values)


def _entries(text: bytes) -> defaultdict[str, list[str]]:
    """The values of each key."""
    entries: defaultdict[str, list[str]] = defaultdict(list)
    for entry in os.fsdecode(_git("--file", "-", "--no-includes", "--null", "--list", text=text)).split("\0")[:-1]:
        key, has_value, value = entry.partition("\n")
        entries[key].append(value if has_value else "true")
    return entries


def _git(*arguments: str, text: bytes = b"", check: bool = True) -> bytes:
    argv = [system_program("git"), "config", *arguments]
    env = {"GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(
        argv, input=text, capture_output=True, cwd="/", env=env, check=check, timeout=_GIT_SECONDS
    ).stdout
