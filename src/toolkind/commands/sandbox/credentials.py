"""The user's credential files, which confined commands may not read."""

import os
import pwd
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from toolkind.commands.sandbox.snapshots import read_file, write_file
from toolkind.workspace.workspace import Workspace

CREDENTIALS = (
    # Keys, and logins for git and other servers.
    *(".ssh", ".gnupg", ".netrc", ".git-credentials", ".config/git/credentials", ".config/gh", ".config/hub"),
    *(".config/glab-cli", ".subversion/auth", ".config/sops", ".pgpass", ".my.cnf", ".mylogin.cnf", ".Xauthority"),
    # Clouds and containers.
    *(".aws", ".azure", ".config/gcloud", ".boto", ".s3cfg", ".oci", ".config/doctl", ".config/rclone", ".kube"),
    *(".terraform.d/credentials.tfrc.json", ".terraformrc", ".pulumi/credentials.json", ".vault-token"),
    *(".databrickscfg", ".fly/config.yml", ".config/netlify", ".local/share/com.vercel.cli", ".config/.wrangler"),
    *(".config/configstore/firebase-tools.json", ".docker/config.json", ".dockercfg", ".config/containers/auth.json"),
    *(".config/helm/registry", ".config/helm/repositories.yaml"),
    # Registries.
    *(".pypirc", ".config/pypoetry/auth.toml", ".local/share/uv/credentials", ".cargo/credentials"),
    *(".cargo/credentials.toml", ".gem/credentials", ".local/share/gem/credentials", ".composer/auth.json"),
    *(".config/composer/auth.json", ".m2/settings-security.xml", ".cache/huggingface/token", ".huggingface/token"),
    *(".cache/huggingface/stored_tokens", ".kaggle"),
    # Agents' logins and conversations. Their skills and programs stay readable.
    *(".claude/.credentials.json", ".claude.json", ".claude/history.jsonl", ".claude/projects", ".codex/auth.json"),
    *(".codex/history.jsonl", ".codex/sessions", ".grok/auth.json", ".grok/sessions", ".gemini/oauth_creds.json"),
    *(".gemini/mcp-oauth-tokens.json", ".gemini/.env", ".local/share/opencode/auth.json", ".config/github-copilot"),
    *(".local/share/opencode/mcp-auth.json", ".config/cursor/auth.json"),
    # Histories.
    *(".bash_history", ".zsh_history", ".zhistory", ".sh_history", ".history", ".local/share/fish/fish_history"),
    *(".local/share/atuin", ".python_history", ".node_repl_history", ".psql_history", ".mysql_history"),
    *(".sqlite_history", ".rediscli_history", ".bash_sessions", ".zsh_sessions"),
    # Browsers, mail and keyrings.
    *(".mozilla", ".config/mozilla", ".thunderbird", ".config/google-chrome", ".config/chromium", ".config/vivaldi"),
    *(".config/BraveSoftware", ".config/microsoft-edge", ".config/opera", "snap/firefox", "snap/chromium", ".var/app"),
    *(".pki", ".local/share/keyrings", ".local/share/kwalletd", ".local/share/python_keyring", ".password-store"),
    *(".config/op", ".config/1Password", "Library/Keychains", "Library/Cookies", "Library/Safari"),
    *("Library/Application Support/Google/Chrome", "Library/Application Support/Firefox"),
    *("Library/Application Support/BraveSoftware", "Library/Application Support/Microsoft Edge"),
    # Root can read these too.
    *("/etc/shadow", "/etc/gshadow", "/etc/ssl/private"),
    *(f"/etc/ssh/ssh_host_{kind}_key" for kind in ("rsa", "ecdsa", "ed25519")),
)
"""The files and folders that are hidden whole. Relative paths start in each home folder."""

MIXED = {
    ".npmrc": "NPM_CONFIG_USERCONFIG",
    ".gitconfig": "GIT_CONFIG_GLOBAL",
    ".config/git/config": "GIT_CONFIG_GLOBAL",
    ".config/pip/pip.conf": "PIP_CONFIG_FILE",
    ".pip/pip.conf": "PIP_CONFIG_FILE",
    ".config/uv/uv.toml": "UV_CONFIG_FILE",
    ".condarc": "CONDARC",
    ".bundle/config": "BUNDLE_USER_CONFIG",
    **dict.fromkeys((".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".config/pnpm/rc", ".cargo/config.toml", ".gemrc"), ""),
    **dict.fromkeys((".m2/settings.xml", ".gradle/gradle.properties", ".nuget/NuGet/NuGet.Config", ".env"), ""),
    **dict.fromkeys((".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile"), ""),
    **dict.fromkeys((".claude/settings.json", ".codex/config.toml", ".grok/config.toml", ".gemini/settings.json"), ""),
    **dict.fromkeys((".cursor/mcp.json", ".config/opencode/opencode.json"), ""),
}
"""Commands get a copy of these settings without the secrets. A variable points to it where no mount can."""

_MOVED_BY = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "HF_HOME": ".cache/huggingface",
    "CARGO_HOME": ".cargo",
    "GNUPGHOME": ".gnupg",
    "DOCKER_CONFIG": ".docker",
    "CLOUDSDK_CONFIG": ".config/gcloud",
    "CLAUDE_CONFIG_DIR": ".claude",
    "CODEX_HOME": ".codex",
    "GROK_HOME": ".grok",
    "GH_CONFIG_DIR": ".config/gh",
    "KUBECONFIG": ".kube",
    "AWS_SHARED_CREDENTIALS_FILE": ".aws",
    "GOOGLE_APPLICATION_CREDENTIALS": ".boto",
    "NETRC": ".netrc",
    "HISTFILE": ".history",
    "XAUTHORITY": ".Xauthority",
    "NPM_CONFIG_USERCONFIG": ".npmrc",
}
"""Each variable names another place for what this path holds."""

_SECRET = re.compile(
    rb"""
      (?P<url> https?:// | ://(?=[^/\s:@]*:) ) [^/\s@]+ @
    | (?P<header> authorization"?[ \t]*[:=][ \t]*"? ) [^\r\n"'$]+
    | (?P<name> (?: token | secret | pass(?:word|wd|phrase)? | _auth | authident | (?:api|[_.:-]|^)key
                  | _pat | __(?:com|io|org|net) )
                (?: ["']?[ \t]*[=:][ \t]* | >\s* | "[ ]value= | "[ ] ) )
      (?: (?P<quote>["']) [^$\r\n"'][^\r\n]*? (?P=quote) | [^\s"'$<;{\[][^\s<;]* )
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
"""A login in a URL, a header's value, or the value of a setting with a telling name, unless that names a variable."""


class Found(NamedTuple):
    """The credentials that exist, by their resolved paths."""

    hidden: list[str]
    copies: dict[str, str]
    """The copy without secrets of each settings file that holds one."""
    variables: dict[str, str]
    """The variables that point programs to the copies."""


class Credentials:
    def __init__(self, workspace: Workspace, variables: Mapping[str, str], opened: Sequence[str]) -> None:
        """The host has `opened` some resolved paths by name."""
        self._workspace = workspace
        self._opened = opened
        self._places = _places(workspace.paths.home, variables)
        self._watch = workspace.backend.watch(list(self._places))
        self._found: Found | None = None
        self._lock = threading.Lock()

    def find(self) -> Found:
        with self._lock:
            if self._watch.changed() or self._found is None:
                self._found = None  # If the search fails, the next command must try again.
                self._found = self._search()
            return self._found

    def _search(self) -> Found:
        found = Found([], {}, {})
        for place, name in self._places.items():
            if not os.path.exists(place) or (real := os.path.realpath(place)) in self._opened:
                continue
            if name not in MIXED:
                found.hidden.extend(_with_link_targets(real))
            elif (text := read_file(real)) and (clean := without_secrets(text)) != text:
                copy = f"{self._workspace.scratch()}/{os.urandom(8).hex()}-{os.path.basename(name)}"
                found.copies[real] = copy
                with suppress(OSError):  # Without its copy, the file is hidden.
                    write_file(copy, clean)
                if MIXED[name]:
                    found.variables[MIXED[name]] = copy
        return found


def _places(home: str | None, variables: Mapping[str, str]) -> dict[str, str]:
    """Every path at which credentials may lie, with the entry of `CREDENTIALS` or `MIXED` that it stands for."""
    homes = {home, variables.get("HOME")}
    with suppress(KeyError):
        homes.add(pwd.getpwuid(os.geteuid()).pw_dir)
    names = (*CREDENTIALS, *MIXED)
    places = {os.path.join(folder, name): name for folder in homes if folder and folder[0] == "/" for name in names}
    for variable, moved in _MOVED_BY.items():
        for place in filter(os.path.isabs, variables.get(variable, "").split(":")):
            places |= {place + name[len(moved) :]: name for name in names if f"{name}/".startswith(f"{moved}/")}
    return places


def without_secrets(text: bytes) -> bytes:
    """Settings with each secret value left empty, so that their syntax still holds."""
    if b"\0" in text:  # It is UTF-16 or no text at all, so a secret would go unseen.
        return b""
    return _SECRET.sub(rb"\g<url>\g<header>\g<name>\g<quote>\g<quote>", text)


def _with_link_targets(place: str) -> Iterable[str]:
    """A manager of dotfiles keeps the real files elsewhere. A history that links to `/dev/null` hides nothing."""
    if os.path.isdir(place):
        yield place
        with suppress(OSError), os.scandir(place) as entries:
            yield from [os.path.realpath(entry) for entry in entries if entry.is_symlink() and entry.is_file()]
    elif os.path.isfile(place):
        yield place
