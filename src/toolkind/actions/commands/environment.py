"""The variables that a command gets, and the user's shell profile."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from toolkind.backend.process import Process, Spec, capture

PROFILE_SECONDS = 5

QUIET = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "SYSTEMD_PAGER"), "cat"),
    **dict.fromkeys(("GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    **dict.fromkeys(("AWS_PAGER", "GPG_TTY"), ""),
    "GIT_TERMINAL_PROMPT": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "CI": "true",
    "NO_COLOR": "1",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",
}
"""No pager, editor or prompt waits for a person, and output comes plain and at once."""

_UNWANTED = frozenset(["BASH_ENV", "FORCE_COLOR", "CLICOLOR_FORCE", "PWD", "OLDPWD", "SHLVL", "_"])
_SECRET_NAME = re.compile(
    r"KEY(?!BOARD|MAP|RING|TIMEOUT)|SECRET|TOKEN(?!IZER)|PASS(?:WORD|WD|PHRASE)|CREDENTIAL|AUTHORIZATION"
    r"|(?:^|_)(?:PASS|PAT|AUTH|JWT|DSN|COOKIES?|CREDS?|BEARER|WEBHOOK)(?:_|$)|_PWD?$",
    re.IGNORECASE,
)
_NO_SECRET = re.compile(r"GIT_CONFIG_KEY_\d+|SSH_AUTH_SOCK")
_URL_WITH_PASSWORD = re.compile(r"://[^/\s:@]*:[^/\s@]+@")
_CACHES = ("UV_CACHE_DIR", "PIP_CACHE_DIR", "GOCACHE", "CCACHE_DIR", "YARN_CACHE_FOLDER", "NPM_CONFIG_CACHE")
_MARK = "--toolkind--"
_CAPTURE = (
    f"printf '\\0%s\\0' {_MARK}; env -0; printf '%s\\0' {_MARK}; alias -p; "
    "for name in $(compgen -A function -X '_[!_]*'); do declare -f -- $name; done"  # all but completions
)


class Profile(NamedTuple):
    variables: Mapping[str, str] = {}
    definitions: str = ""
    """Aliases and functions, as a script."""


@lru_cache(maxsize=1024)
def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _NO_SECRET.fullmatch(name)


def _is_secret(name: str, value: str) -> bool:
    # Without its proxy, an open network would not be open.
    has_password = "@" in value and not name.lower().endswith("_proxy") and _URL_WITH_PASSWORD.search(value)
    return _is_secret_name(name) or bool(has_password)


def inheritable(variables: Mapping[str, str], passed: Sequence[str]) -> dict[str, str]:
    return {
        name: value
        for name, value in variables.items()
        if not (name in _UNWANTED or _is_secret(name, value)) or any(fnmatchcase(name, glob) for glob in passed)
    }


def with_profile(variables: Mapping[str, str], profile: Profile) -> Mapping[str, str]:
    """The profile fills what is unset. The folders that it adds to PATH come first, and the rest keep their order."""
    if not profile.variables:
        return variables
    own = variables.get("PATH", "").split(":")
    added = [folder for folder in profile.variables.get("PATH", "").split(":") if folder not in own]
    return {**profile.variables, **variables, "PATH": ":".join(filter(None, [*added, *own]))}


def cache_variables(variables: Mapping[str, str], folder: str) -> dict[str, str]:
    """Send caches to `folder`, since a confined command cannot write to the user's."""
    moved = {name: f"{folder}/{name.lower()}" for name in _CACHES if name in variables}
    return {"XDG_CACHE_HOME": folder, "npm_config_cache": f"{folder}/npm", **moved}


def read_profile(spawn: Callable[[Spec], Process], home: str, variables: Mapping[str, str]) -> Profile:
    """What a login shell and `~/.bashrc` set up. If they fail or hang, commands go without."""
    login = f"[ -r ~/.bashrc ] && . ~/.bashrc\n{_CAPTURE}"
    spec = Spec(["bash", "-lic", login], home, {**variables, "HOME": home, "HISTFILE": ""}, inherit=False)
    try:
        printed = capture(spawn, spec, PROFILE_SECONDS).stdout
    except OSError:
        return Profile()
    parts = printed.decode(errors="surrogateescape").split(f"\0{_MARK}\0")
    if len(parts) != 3:
        return Profile()
    pairs = (entry.partition("=") for entry in parts[1].split("\0"))
    found = {name: value for name, _, value in pairs if name and not name.startswith(("TOOLKIND_RUN_", "HISTFILE"))}
    return Profile(found, parts[2])
