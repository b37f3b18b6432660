"""The sandboxes of this machine. Each is trusted only after a self-test."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import tempfile
from functools import cache

from toolkind.backend.process import SandboxChoice, SandboxRules
from toolkind.backend.sandboxes.base import START_SECONDS, Jail
from toolkind.backend.sandboxes.bubblewrap import Bubblewrap
from toolkind.backend.sandboxes.landlock import Landlock
from toolkind.backend.sandboxes.seatbelt import Seatbelt

_JAILS: dict[str, type[Jail]] = {"bubblewrap": Bubblewrap, "landlock": Landlock, "seatbelt": Seatbelt}
_PREFERRED = ("seatbelt",) if sys.platform == "darwin" else ("bubblewrap", "landlock")


def open_jail(choice: SandboxChoice) -> Jail | None:
    names = {"auto": _PREFERRED, "none": ()}.get(choice, (choice,))
    return next((_JAILS[name]() for name in names if _passes_self_test(name)), None)


@cache
def _passes_self_test(name: str) -> bool:
    """A write inside works, and one outside fails."""
    jail = _JAILS[name]()
    try:
        with tempfile.TemporaryDirectory(prefix="toolkind-test-") as temporary:
            folder = os.path.realpath(temporary)
            inside, outside = f"{folder}/inside", f"{folder}/outside"
            os.makedirs(f"{inside}/hidden")
            launch = jail.launch(SandboxRules((inside,), hidden=(f"{inside}/hidden/",)), inside)
            argv = [*launch.prefix, "/bin/sh", "-c", f"echo >file; echo >{shlex.quote(outside)}"]
            process = launch.around(
                lambda: subprocess.Popen(
                    argv, cwd=inside, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
                )
            )
            process.wait(START_SECONDS)
            return os.path.exists(f"{inside}/file") and not os.path.exists(outside)
    except (OSError, subprocess.TimeoutExpired):
        return False
    finally:
        jail.close()
