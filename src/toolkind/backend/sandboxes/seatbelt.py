"""macOS's `sandbox-exec`. Paths go in as parameters, so that none is ever read as part of the profile."""

import os
from functools import partial

from toolkind.backend.local.launcher import DirectChild, Jail, Launcher
from toolkind.backend.process import Sandbox, SandboxRules
from toolkind.backend.sandboxes.helper.rules import parents

_ALWAYS = (
    "(version 1) (allow default) (deny file-write*)",
    "(deny appleevent-send) (deny lsopen) (deny job-creation)",
    '(deny mach-lookup (global-name "com.apple.coreservices.launchservicesd" "com.apple.coreservices.appleevents"))',
    "(deny signal) (allow signal (target same-sandbox))",
    "(deny network-outbound (remote unix-socket))",
    '(allow network-outbound (remote unix-socket (path-regex #"/pymp-[^/]+/")))',  # Python's multiprocessing needs it.
)
_DEVICES = '(allow file-read-data file-write* (regex #"^/dev/(null|zero|tty|ptmx|ttys[0-9]+|fd/[0-9]+|dtracehelper)$"))'
_NO_NETWORK = '(deny network-outbound (remote ip)) (allow network-outbound (remote ip "localhost:*"))'
_NAME_SERVICE = '(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))'
_SYSTEM_FOLDERS = (
    *("/System", "/Library", "/usr", "/bin", "/sbin", "/dev", "/opt/homebrew", "/Applications/Xcode.app"),
    *("/private/etc", "/private/var/db", "/private/var/select"),
)
_SHARED_FOLDERS = ("/private/tmp", "/private/var/folders/")
"""The host's programs keep their sockets here."""


class Seatbelt(Jail):
    sandbox = Sandbox("seatbelt", masks=True)

    def launcher(self, rules: SandboxRules) -> Launcher:
        profile = [*_ALWAYS, _NAME_SERVICE if rules.network else _NO_NETWORK]
        if rules.readable is not None:
            profile.append('(deny file-read-data) (allow file-read-data (literal "/"))')
        path_rules = _path_rules(rules)
        profile += [rule.replace("PATH", f'(param "P{index}")') for index, (rule, _) in enumerate(path_rules)]
        parameters = [f"-DP{index}={path}" for index, (_, path) in enumerate(path_rules)]
        prefix = "/usr/bin/sandbox-exec", "-p", "\n".join([*profile, _DEVICES]), *parameters, "--"
        return Launcher(partial(DirectChild, prefix=prefix))


def _path_rules(rules: SandboxRules) -> list[tuple[str, str]]:
    """Each rule with its path. The last that matches decides, so those for longer paths come later."""
    rules = rules._replace(writable=tuple(path for path in rules.writable if os.path.realpath(path) == path))
    readable = () if rules.readable is None else (*_SYSTEM_FOLDERS, *rules.readable)
    own = [path for path in rules.writable if not path.startswith(_SHARED_FOLDERS) or "/toolkind-" in path]
    found = [
        *(("(allow file-read-data (subpath PATH))", path) for path in (*readable, *rules.read_only)),
        *(("(allow file-read-data file-write* (subpath PATH))", path) for path in rules.writable),
        *(("(allow network-outbound (remote unix-socket (subpath PATH)))", path) for path in own),
        *(("(deny file-write* (subpath PATH))", path) for path in rules.read_only),
        *(("(deny file-read-data file-write* (subpath PATH))", path) for path in rules.hidden),
    ]
    found.sort(key=lambda rule: len(rule[1]))
    # Renaming a folder above a protected path would take that path out of its rule.
    pinned = sorted({folder for path in (*rules.read_only, *rules.hidden) for folder in parents(path)})
    return [*found, *(("(deny file-write-unlink (literal PATH))", path) for path in pinned)]
