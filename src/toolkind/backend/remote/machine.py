"""What the far side is like, which is asked once at first use, and the ending of its processes."""

import threading
from typing import NamedTuple

from toolkind.backend.remote.scripts import decode, library, line, new_mark
from toolkind.backend.remote.transport import Transport
from toolkind.errors import BackendLost

RESET_SIGNALS = "env --default-signal=INT,QUIT"
"""A far shell that was started with `&` ignores these signals, and would hand that down."""

_NEEDED = (
    *("awk", "base64", "cat", "chmod", "cp", "dd", "env", "find", "fold", "grep", "head", "ln", "mkdir", "mkfifo"),
    *("mktemp", "mv", "readlink", "rm", "rmdir", "sleep", "tail", "tee", "tr", "xargs"),
)
_TRIALS = {
    "stat": 'stat $stat_flag "$stat_format" /',
    "sha256sum": "$sha256",
    "processes": "processes | grep .",
    "default-signal": f"{RESET_SIGNALS} true",
    "interrupts": """[ "$(sh -c 'trap "echo heard" INT; kill -INT $$')" ]""",
    "script": "script --version | grep util-linux",
} | {name: f"command -v {name}" for name in (*_NEEDED, "bash", "git", "perl", "rg", "setsid")}


class Traits(NamedTuple):
    programs: frozenset[str]
    folder: str
    """Where relative paths start."""
    environment: dict[str, str]
    name: str


class Machine:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._traits: Traits | None = None
        self._doomed: list[tuple[str, list[int]]] = []
        self._lock = threading.Lock()
        self._ending = threading.Lock()

    def traits(self) -> Traits:
        with self._lock:
            self._traits = self._traits or _ask(self.transport)
            return self._traits

    def end_family(self, mark: str, sessions: list[int]) -> None:
        """Families that wait their turn are ended by one script, since each script reads the whole process table."""
        with self._lock:
            self._doomed.append((mark, sessions))
        with self._ending:
            with self._lock:
                doomed, self._doomed = self._doomed, []
            if doomed:
                marks = "\n".join(mark for mark, _ in doomed)
                every_session = [session for _, each in doomed for session in each]
                self.transport.run(library("family") + line("end_family", marks, *every_session))


def _ask(transport: Transport) -> Traits:
    mark = new_mark()
    script = [f"{{ {trial}; }} >/dev/null && printf '{name} '" for name, trial in _TRIALS.items()]
    script.append(f'cd -P . || cd /; printf %s "{mark}$PWD{mark}$(uname -n)"')
    script.append(f"""awk 'BEGIN {{ for (name in ENVIRON) printf "{mark}%s=%s", name, ENVIRON[name] }}'""")
    names, folder, machine_name, *variables = decode(transport.run("\n".join(script))).split(mark)
    programs = frozenset(names.split())
    if missing := [name for name in (*_NEEDED, "stat", "sha256sum") if name not in programs]:
        raise BackendLost(f"The far side lacks {', '.join(missing)}. BusyBox has all that is needed.")
    pairs = (variable.partition("=") for variable in variables)
    return Traits(programs, folder, {name: value for name, _, value in pairs if name}, machine_name or "unnamed")
