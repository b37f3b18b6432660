"""The sandboxes of Linux. Each has its programs started by a helper process, whose code is in `helper/`."""

from __future__ import annotations

import errno
import marshal
import os
import re
import select
import signal
import socket
import struct
import subprocess
import sys
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from toolkind.backend.local.launcher import Launcher, Streams, system_program
from toolkind.backend.process import Sandbox, SandboxRules
from toolkind.backend.sandboxes.base import START_SECONDS, Jail
from toolkind.backend.sandboxes.helper import landlock

_BOOT = "import sys; sys.path.append(sys.argv[1]); from helper.server import main; main(*map(int, sys.argv[2:]))"
_INTERPRETER_VARIABLES = ("LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH")
_CREDENTIALS = struct.Struct("iII")
_REPLY_BYTES = 1 << 14
_ASLEEP = re.compile(rb"\nState:\t[STZ].*\nvoluntary_ctxt_switches:\t([1-9]\d*)", re.DOTALL)


class Helper:
    """The host's end of a helper process. It also serves as the `PrivateNetwork`."""

    def __init__(self, *, has_namespaces: bool, network: bool = False, user_namespace: int = 0) -> None:
        self._has_namespaces = has_namespaces
        maps_ids = has_namespaces and not user_namespace
        users, groups, unmapped_group = _id_maps() if maps_ids else ("", "", 0)
        arguments = map(int, (has_namespaces, network, landlock.version(), user_namespace, unmapped_group))
        python = sys.executable, "-IS", f"-Xutf8={sys.flags.utf8_mode}"
        self._control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                [*python, "-c", _BOOT, os.path.dirname(__file__), *map(str, arguments)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={name: os.environ[name] for name in _INTERPRETER_VARIABLES if name in os.environ},
                pass_fds=[user_namespace] if user_namespace else [],
                start_new_session=True,
            )
        self.pid = self._process.pid
        try:
            self._control.settimeout(START_SECONDS)
            if maps_ids:
                _decoded(self._control.recv(_REPLY_BYTES))
                self._map_ids(users, groups)
            _decoded(self._control.recv(_REPLY_BYTES))
            self._control.settimeout(None)
        except BaseException:
            self.close()
            raise

    def _map_ids(self, users: str, groups: str) -> None:
        if os.geteuid() != 0:
            Path(f"/proc/{self.pid}/setgroups").write_text("deny")
        Path(f"/proc/{self.pid}/uid_map").write_text(users)
        Path(f"/proc/{self.pid}/gid_map").write_text(groups)
        self._control.send(b"!")

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def programs(self) -> list[str]:
        """The ids of its children. With namespaces, the server is itself the child of the process that we started."""
        children = _children(str(self.pid))
        return [pid for server in children for pid in _children(server)] if self._has_namespaces else children

    def request(self, *message: Any, descriptors: Sequence[int] = ()) -> list[int]:
        """Call a method of the helper's server. Gives the descriptors in its reply, or else its one number."""
        ours, theirs = socket.socketpair()
        with ours:
            ours.settimeout(START_SECONDS)
            with theirs:
                ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, True)
                socket.send_fds(self._control, [b"!"], [theirs.fileno(), *descriptors])
            ours.sendall(marshal.dumps(message))
            ours.shutdown(socket.SHUT_WR)
            reply, extras, flags, _ = ours.recvmsg(_REPLY_BYTES, 256, socket.MSG_CMSG_CLOEXEC)
        number, attached = _decoded(reply), {kind: data for _, kind, data in extras}
        if flags & socket.MSG_CTRUNC:
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        if socket.SCM_RIGHTS in attached:
            return list(memoryview(attached[socket.SCM_RIGHTS]).cast("i"))
        if message[0] == "start" and self._has_namespaces:
            number = _CREDENTIALS.unpack(attached[socket.SCM_CREDENTIALS])[0]
        return [number]

    def socket(self, family: int = socket.AF_INET) -> socket.socket:
        [descriptor] = self.request("new_socket", int(family))
        return socket.socket(fileno=descriptor)

    def close(self) -> None:
        with self._control, suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)  # Closing is not enough while a fork of the host holds it too.
        try:
            self._process.wait(3)
        except subprocess.TimeoutExpired:
            os.killpg(self.pid, signal.SIGKILL)
            self._process.wait()


def _threads(pid: str) -> list[Path]:
    return list(Path("/proc", pid, "task").iterdir())


def _children(pid: str) -> list[str]:
    return [child for thread in _threads(pid) for child in (thread / "children").read_text().split()]


def _decoded(reply: bytes) -> int:
    value = marshal.loads(reply) if reply else (errno.EPIPE, "The sandbox's helper process has ended")
    if isinstance(value, tuple):
        raise OSError(*value)
    return int(value)


def _id_maps() -> tuple[str, str, int]:
    """The maps of users and groups, in which each id stands for itself, and the one group that root leaves out.

    Root maps all ids, so that it keeps its rights over other users' files. Anyone else may map only their own.
    """
    if os.geteuid() != 0:
        return f"{os.geteuid()} {os.geteuid()} 1", f"{os.getegid()} {os.getegid()} 1", 0
    users, groups = _id_ranges("uid_map"), _id_ranges("gid_map")
    unmapped_group = 0
    if len(groups[-1]) > 1:
        groups[-1], unmapped_group = groups[-1][:-1], groups[-1][-1]
    user_map, group_map = ("\n".join(f"{ids.start} {ids.start} {len(ids)}" for ids in each) for each in (users, groups))
    return user_map, group_map, unmapped_group


def _id_ranges(name: str) -> list[range]:
    rows = map(str.split, Path(f"/proc/self/{name}").read_text().splitlines())
    return [range(int(first), int(first) + int(count)) for first, _, count in rows]


class _HelpersChild:
    """A program that the helper has started, and whose status it writes to a pipe."""

    def __init__(self, pid: int, status_pipe: int) -> None:
        self.pid = pid
        self.returncode: int | None = None
        self._status_pipe = status_pipe
        self._ending = select.poll()
        self._ending.register(status_pipe, select.POLLIN)

    def poll(self) -> int | None:
        return self.wait() if self.returncode is None and self._ending.poll(0) else self.returncode

    def wait(self) -> int:
        if self.returncode is None:
            self.returncode = int(os.read(self._status_pipe, 16) or -signal.SIGKILL)  # The helper may have been killed.
            os.close(self._status_pipe)
        return self.returncode


class _HelperLauncher(Launcher):
    def __init__(self, helper: Helper, rules: SandboxRules) -> None:
        self._helper = helper
        self._rules = rules._asdict()

    def open_terminal(self) -> tuple[int, int]:
        ours, theirs = self._helper.request("open_terminal", self._rules)
        return ours, theirs

    def start(self, argv: Sequence[str], cwd: str, env: Mapping[str, str], streams: Streams) -> _HelpersChild:
        status_pipe, theirs = os.pipe()
        descriptors = [theirs, streams.stdout, streams.stderr, *([] if streams.stdin is None else [streams.stdin])]
        try:
            [pid] = self._helper.request("start", self._rules, list(argv), cwd, env, descriptors=descriptors)
        except BaseException:
            os.close(status_pipe)
            raise
        finally:
            os.close(theirs)
        return _HelpersChild(pid, status_pipe)


class _HelperJail(Jail):
    def __init__(self) -> None:
        self._helpers: dict[bool, Helper] = {}
        """One serves the programs that share the host's network, and one the others."""

    def launcher(self, rules: SandboxRules) -> Launcher:
        return _HelperLauncher(self._helper(rules.network), rules)

    def is_busy(self) -> bool | None:
        with suppress(OSError):
            return any(helper.request("is_busy") == [1] for helper in self._helpers.values())
        return None

    def activity(self) -> object:
        """Give each thread's count of context switches, which grows when it wakes and sleeps again."""
        switches = {}
        with suppress(OSError):  # A process may be ending.
            pids = [pid for helper in self._helpers.values() for pid in helper.programs()]
            for pid in pids:
                for thread in _threads(pid):
                    status = (thread / "status").read_bytes()
                    if not (asleep := _ASLEEP.search(status)):
                        return object()
                    switches[thread] = asleep[1]
                pids += _children(pid)
            return switches
        return object()

    def close(self) -> None:
        while self._helpers:
            self._helpers.popitem()[1].close()

    def _helper(self, network: bool) -> Helper:
        if network in self._helpers and not self._helpers[network].is_alive():
            self._helpers.pop(network).close()
        if network not in self._helpers:
            self._helpers[network] = self._start_helper(network)
        return self._helpers[network]

    @abstractmethod
    def _start_helper(self, network: bool) -> Helper: ...


class Landlock(_HelperJail):
    """Landlock alone serves systems that forbid namespaces."""

    sandbox = Sandbox("landlock")

    def _start_helper(self, network: bool) -> Helper:
        if landlock.version() < landlock.FILES_AND_TCP:
            raise OSError(errno.ENOTSUP, "It needs Linux 6.7 with Landlock switched on")
        return Helper(has_namespaces=False)


class Namespaces(_HelperJail):
    """User, mount, process, network and IPC namespaces, with Landlock on top where the kernel has it."""

    sandbox = Sandbox("namespaces", masks=True, replaces=True)

    def private_network(self) -> Helper:
        return self._helper(network=False)

    def _start_helper(self, network: bool) -> Helper:
        return Helper(has_namespaces=True, network=network)


class Bubblewrap(Namespaces):
    """The same namespaces, for systems on which only `bwrap` may make the user namespace."""

    sandbox = Namespaces.sandbox._replace(name="bubblewrap")

    def _start_helper(self, network: bool) -> Helper:
        with _user_namespace_from_bwrap() as namespace:
            return Helper(has_namespaces=True, network=network, user_namespace=namespace)


@contextmanager
def _user_namespace_from_bwrap() -> Iterator[int]:
    options = "--unshare-user", "--dev-bind", "/", "/", "--info-fd", "1"
    argv = [system_program("bwrap"), *options, "/bin/sh", "-c", "echo ready >&2; read line"]
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, cwd="/", env={}, text=True) as bwrap:
        assert bwrap.stdin and bwrap.stdout and bwrap.stderr
        if (said := bwrap.stderr.readline().strip()) != "ready":
            raise OSError(errno.ENOTSUP, said or "bwrap failed")
        pid = next(line for line in bwrap.stdout if '"child-pid"' in line).partition(":")[2].strip(" ,\n")
        with open(f"/proc/{pid}/ns/user", "rb") as namespace:
            yield namespace.fileno()
