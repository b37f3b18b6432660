"""The variables that a command gets."""

import os
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from toolkind.text.env_files import is_secret_name

QUIET = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "SYSTEMD_PAGER"), "cat"),
    **dict.fromkeys(("GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    **dict.fromkeys(("AWS_PAGER", "GPG_TTY"), ""),
    "GIT_TERMINAL_PROMPT": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "NO_COLOR": "1",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
"""No pager, editor or prompt waits for a person, no check for updates asks for a host, and output comes plain."""

_UNWANTED = frozenset(["BASH_ENV", "FORCE_COLOR", "CLICOLOR_FORCE", "PWD", "OLDPWD", "SHLVL", "_"])
_SECRET_VALUE = re.compile(
    r"://[^/\s:@]*:[^/\s@]+@|https?://[^/\s:@]{20,}@"  # A URL may hold a password or a token.
    r"|(?:^|[;?&\s])(?:password|(?:access_?|api_?|account)(?:key|token))=[^;&\s]"
    r"|authorization[:=]|PRIVATE KEY-----",
    re.IGNORECASE,
)
_SWITCHES = frozenset(["", "0", "1", "true", "false"])

_NO_PROXY = "localhost,.localhost,127.0.0.1,::1,0.0.0.0"
_CACHES = ("UV_CACHE_DIR", "PIP_CACHE_DIR", "GOCACHE", "CCACHE_DIR", "YARN_CACHE_FOLDER", "NPM_CONFIG_CACHE")
_INSTALLED_IN_CACHE = {
    "COREPACK_HOME": "node/corepack",
    "CYPRESS_CACHE_FOLDER": "Cypress",
    "HF_HOME": "huggingface",
    "PLAYWRIGHT_BROWSERS_PATH": "ms-playwright",
    "POETRY_VIRTUALENVS_PATH": "pypoetry/virtualenvs",
    "PRE_COMMIT_HOME": "pre-commit",
    "TORCH_HOME": "torch",
}


def inheritable(variables: Mapping[str, str], passed: Sequence[str]) -> dict[str, str]:
    """Drop the variables that look secret, unless a glob in `passed` names them."""
    kept = {}
    for name, value in variables.items():
        if not _is_withheld(name, value) or any(fnmatchcase(name, glob) for glob in passed):
            kept[name] = value
        elif name.startswith(("GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")):  # Git fails on a gap in these.
            kept[name] = "toolkind.withheld" if "KEY" in name else ""
    return kept


@lru_cache(maxsize=1024)
def _is_withheld(name: str, value: str) -> bool:
    if name in _UNWANTED:
        return True
    if is_secret_name(name):
        return value.lower() not in _SWITCHES
    # An open network may need its proxy, password and all.
    return bool(_SECRET_VALUE.search(value)) and not name.upper().endswith("_PROXY")


def cache_variables(variables: Mapping[str, str], folder: str) -> dict[str, str]:
    """Send caches to `folder`, since a confined command cannot write to the user's."""
    moved = {name: f"{folder}/{name.lower()}" for name in _CACHES if name in variables}
    return {"XDG_CACHE_HOME": folder, "npm_config_cache": f"{folder}/npm", **moved}


def installed_in_cache(variables: Mapping[str, str]) -> dict[str, str]:
    """Variables by which tools still find what they keep in the user's cache, and could not fetch again offline."""
    cache = variables.get("XDG_CACHE_HOME") or f"{variables.get('HOME', '')}/.cache"
    return {name: f"{cache}/{part}" for name, part in _INSTALLED_IN_CACHE.items() if os.path.exists(f"{cache}/{part}")}


def proxy_variables(port: int) -> dict[str, str]:
    """Programs differ in the letter case that they read, so both are set."""
    url = f"http://127.0.0.1:{port}"
    variables = {"http_proxy": url, "https_proxy": url, "all_proxy": url, "no_proxy": _NO_PROXY}
    upper = {name.upper(): value for name, value in variables.items()}
    return variables | upper | {"YARN_HTTP_PROXY": url, "YARN_HTTPS_PROXY": url}
