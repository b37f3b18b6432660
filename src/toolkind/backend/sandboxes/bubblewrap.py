"""Bubblewrap. Each command gets mounts of its own, inside process and network namespaces that all of them share.

An idle shell holds those namespaces as their first process. It ends when its input closes, at the latest with the host,
and the kernel then ends the rest. (`--die-with-parent` would tie a command to the thread that started it.)
"""

from __future__ import annotations

import errno
import json
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import suppress

from toolkind.backend.local.child import Launch, Popen
from toolkind.backend.local.sweep import send
from toolkind.backend.process import Sandbox, SandboxRules

_NEW_USER = ("--unshare-user", "--cap-drop", "ALL")
_HOLD = 'trap "" HUP INT QUIT TERM; echo ready >&2; read'
# Through these, a service would act for the command with rights that it lacks.
_SERVICE_SOCKETS = tuple(
    f"/run/{name}" for name in ("docker.sock", "containerd", "podman", "dbus", "systemd/private", "user")
)


def _program(name: str) -> str:
    """From the system's folders alone: a command may write to others on PATH, such as the project's `.venv/bin`."""
    found = shutil.which(name, path="/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin")
    if found is None:
        raise OSError(errno.ENOENT, f"{name} is not installed")
    return found


class _Holder:
    def __init__(self, network: bool) -> None:
        self.bwrap = _program("bwrap")
        spaces = ("--unshare-pid", "--as-pid-1", "--unshare-ipc", *(() if network else ("--unshare-net",)))
        mounts = ("--dev-bind", "/", "/", "--proc", "/proc")
        nsenter, bash = _program("nsenter"), _program("bash")
        self.process: Popen = subprocess.Popen(
            [self.bwrap, *_NEW_USER, *spaces, *mounts, "--info-fd", "1", bash, "--norc", "-c", _HOLD],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd="/",
            env={},
            start_new_session=True,
        )
        self._first = self._await_start()
        joined = ("--user", "--mount", "--pid", "--ipc", *(() if network else ("--net",)))
        self.enter = (nsenter, f"--target={self._first}", "--preserve-credentials", *joined)

    def _await_start(self) -> int:
        assert self.process.stdout is not None
        said = b""
        for line in self.process.stdout:
            if line == b"ready\n":
                return int(json.JSONDecoder().raw_decode(said[said.index(b"{") :].decode())[0]["child-pid"])
            said += line
        self.process.communicate()
        raise OSError(errno.ENOTSUP, f"bubblewrap failed: {said.decode(errors='replace').strip()}")

    def close(self) -> None:
        if self.process.poll() is None:
            send(self._first, signal.SIGKILL)  # a fork of the host may hold its input open
        with suppress(subprocess.TimeoutExpired):
            self.process.communicate(timeout=3)


class Bubblewrap:
    sandbox = Sandbox("bubblewrap", masks=True, blurs_signals=True)

    def __init__(self) -> None:
        self._holders: dict[bool, _Holder] = {}

    def launch(self, confines: SandboxRules, cwd: str) -> Launch:
        holder = self._holders.get(confines.network)
        if holder is None or holder.process.poll() is not None:
            if holder:
                holder.close()
            holder = self._holders[confines.network] = _Holder(confines.network)
        mounts = [word for mount in _mounts(confines) for word in mount]
        bwrap = (holder.bwrap, *_NEW_USER, "--new-session", *mounts, "--chdir", cwd, "--")
        return Launch((*holder.enter, *bwrap), detaches=True)

    def close(self) -> None:
        while self._holders:
            self._holders.popitem()[1].close()


def _mounts(confines: SandboxRules) -> Iterator[tuple[str, ...]]:
    yield "--bind" if "/" in confines.writable else "--ro-bind", "/", "/", "--dev", "/dev"
    for path in sorted({"/dev/shm", *confines.writable} - {"/"}):
        yield "--dev-bind-try" if path.startswith("/dev/") else "--bind-try", path, path
    for path in filter(os.path.exists, confines.read_only):
        yield "--ro-bind-try", os.path.realpath(path), os.path.realpath(path)
    services = [path for path in _SERVICE_SOCKETS if not any(own.startswith(path) for own in confines.writable)]
    for path in map(os.path.realpath, filter(os.path.exists, (*confines.hidden, *services))):
        if os.path.isdir(path):  # closed, not empty, or `git commit -a` would record its files as deleted
            yield "--perms", "000", "--tmpfs", path, "--remount-ro", path
        else:  # without device rights, so opening it fails
            yield "--ro-bind", "/dev/null", path
