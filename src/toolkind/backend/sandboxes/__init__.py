"""The sandboxes of this machine. `open_jail` picks one, and trusts it only after a self-test.

`linux.py` has namespaces, bubblewrap and Landlock, and `seatbelt.py` has macOS's. All apply the same `SandboxRules`.
"""

import errno
import os
import shlex
import sys
import tempfile

from toolkind.backend.local.launcher import Jail, Streams
from toolkind.backend.process import SandboxChoice, SandboxRules, Spec
from toolkind.backend.sandboxes.linux import Bubblewrap, Landlock, Namespaces
from toolkind.backend.sandboxes.seatbelt import Seatbelt

_JAILS: tuple[type[Jail], ...] = (Seatbelt,) if sys.platform == "darwin" else (Namespaces, Bubblewrap, Landlock)
"""The best comes first."""
_PASSING_ERRORS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN, errno.EINTR)

_proven: set[type[Jail]] = set()
"""Only success is remembered, since a failure may have had a cause that passes."""


def open_jail(choice: SandboxChoice) -> tuple[Jail | None, dict[str, str]]:
    """The best sandbox that works, and why each better one does not.

    Raises `OSError` while the machine is short of something, rather than settle for a weaker sandbox.
    """
    candidates = [each for each in _JAILS if choice in ("auto", each.sandbox.name)]
    passed_over = {} if candidates or choice == "none" else {str(choice): "It does not exist on this system"}
    for candidate in candidates:
        jail = candidate()
        try:
            failure = None if candidate in _proven else _self_test(jail)
        except BaseException:
            jail.close()
            raise
        if failure is None:
            _proven.add(candidate)
            return jail, passed_over
        jail.close()
        passed_over[jail.sandbox.name] = failure
    return None, passed_over


def _self_test(jail: Jail) -> str | None:
    """Say what is wrong, unless a write inside works, a write outside fails and a hidden file stays closed."""
    with tempfile.TemporaryDirectory(prefix="toolkind-test-") as temporary, open(os.devnull, "wb") as nowhere:
        inside, outside, hidden = (f"{os.path.realpath(temporary)}/{name}" for name in ("inside", "outside", "hidden"))
        os.mkdir(inside)
        open(hidden, "x").close()
        script = f"true >file; true >{shlex.quote(outside)}; true <{shlex.quote(hidden)} && true >leak"
        streams = Streams(None, nowhere.fileno(), nowhere.fileno())
        try:
            launcher = jail.launcher(SandboxRules((inside,), hidden=(hidden,)))
            launcher.start(Spec(["/bin/sh", "-c", script], inside), streams).wait()
        except OSError as error:
            if isinstance(error, TimeoutError) or error.errno in _PASSING_ERRORS:
                raise
            return ": ".join(filter(None, [error.filename, error.strerror]))
        return None if os.listdir(inside) == ["file"] and not os.path.exists(outside) else "It failed its self-test"
