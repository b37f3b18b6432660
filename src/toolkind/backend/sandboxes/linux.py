"""The sandboxes of Linux. Each has its programs started by a helper process, whose code is in `helper/`."""

import errno
import marshal
import os
import re
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from toolkind.backend.local.launcher import Jail, Launcher, Streams, system_program
from toolkind.backend.process import Sandbox, SandboxRules, Spec
from toolkind.backend.sandboxes.helper import landlock
from toolkind.backend.sandboxes.helper.kernel import children_of

_BOOT = "import sys; sys.path.append(sys.argv[1]); from helper.server import main; main(*map(int, sys.argv[2:]))"
_INTERPRETER_VARIABLES = ("LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH")
_REPLY_SECONDS = 30
_REPLY_BYTES = 1 << 14
_ASLEEP = re.compile(rb"\nState:\t[STZ].*\nvoluntary_ctxt_switches:\t([1-9]\d*)", re.DOTALL)


class _HelperReply(NamedTuple):
    number: int
    attached: dict[int, list[int]]
    """The descriptors under `SCM_RIGHTS`, and a process's ids under `SCM_CREDENTIALS`."""


def _receive(channel: socket.socket) -> _HelperReply:
    body, extras, flags, _ = channel.recvmsg(_REPLY_BYTES, 256, socket.MSG_CMSG_CLOEXEC)
    value = marshal.loads(body) if body else (errno.EPIPE, "The sandbox's helper process has ended")
    if isinstance(value, tuple):
        raise OSError(*value)
    if flags & socket.MSG_CTRUNC:
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
    return _HelperReply(value, {kind: list(memoryview(data).cast("i")) for _, kind, data in extras})


class Helper:
    """The host's end of a helper process. It also serves as the `PrivateNetwork`."""

    def __init__(self, *, has_namespaces: bool, network: bool = False, user_namespace: int = 0) -> None:
        self.has_namespaces = has_namespaces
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
            self._control.settimeout(_REPLY_SECONDS)
            if maps_ids:
                _receive(self._control)
                self._map_ids(users, groups)
            _receive(self._control)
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
        children = children_of(str(self.pid))
        return [pid for server in children for pid in children_of(server)] if self.has_namespaces else children

    def request(self, *message: Any, descriptors: Sequence[int] = ()) -> _HelperReply:
        """Call a method of the helper's server."""
        ours, theirs = socket.socketpair()
        with ours:
            ours.settimeout(_REPLY_SECONDS)
            with theirs:
                ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, True)
                socket.send_fds(self._control, [b"!"], [theirs.fileno(), *descriptors])
            ours.sendall(marshal.dumps(message))
            ours.shutdown(socket.SHUT_WR)
            return _receive(ours)

    def open_terminal(self, rules: SandboxRules) -> list[int]:
        return self.request("open_terminal", rules._asdict()).attached[socket.SCM_RIGHTS]

    def socket(self, family: int = socket.AF_INET) -> socket.socket:
        [descriptor] = self.request("new_socket", int(family)).attached[socket.SCM_RIGHTS]
        return socket.socket(fileno=descriptor)

    def close(self) -> None:
        with self._control, suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)  # Closing is not enough while a fork of the host holds it too.
        try:
            self._process.wait(3)
        except subprocess.TimeoutExpired:
            os.killpg(self.pid, signal.SIGKILL)
            self._process.wait()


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
    """A program that the helper starts, and whose status it writes to a pipe."""

    def __init__(self, helper: Helper, rules: SandboxRules, spec: Spec, streams: Streams) -> None:
        descriptors = [each for each in (streams.stdout, streams.stderr, streams.stdin) if each is not None]
        message = "start", rules._asdict(), list(spec.argv), spec.cwd, spec.env
        self.inner_pid, attached = helper.request(*message, descriptors=descriptors)
        self.pid = attached[socket.SCM_CREDENTIALS][0] if helper.has_namespaces else self.inner_pid
        self.returncode: int | None = None
        [self._status_pipe] = attached[socket.SCM_RIGHTS]
        self._ending = select.poll()
        self._ending.register(self._status_pipe, select.POLLIN)

    def poll(self) -> int | None:
        return self.wait() if self.returncode is None and self._ending.poll(0) else self.returncode

    def wait(self) -> int:
        if self.returncode is None:
            self.returncode = int(os.read(self._status_pipe, 16) or -signal.SIGKILL)  # The helper may have been killed.
            os.close(self._status_pipe)
        return self.returncode


class _HelperJail(Jail):
    def __init__(self) -> None:
        self._helpers: dict[bool, Helper] = {}
        """One serves the programs that share the host's network, and one the others."""

    def launcher(self, rules: SandboxRules) -> Launcher:
        helper = self._helper(rules.network)
        return Launcher(partial(_HelpersChild, helper, rules), partial(helper.open_terminal, rules))

    def private_network(self) -> Helper | None:
        helper = self._helper(network=False)
        return helper if helper.has_namespaces else None

    def is_busy(self) -> bool | None:
        with suppress(OSError):
            return any(helper.request("is_busy").number for helper in self._helpers.values())
        return None

    def activity(self) -> object:
        """Give each thread's count of context switches, which grows when it wakes and sleeps again."""
        switches = {}
        with suppress(OSError):  # A process may be ending.
            pids = [pid for helper in self._helpers.values() for pid in helper.programs()]
            for pid in pids:
                for thread in Path("/proc", pid, "task").iterdir():
                    status = (thread / "status").read_bytes()
                    if not (asleep := _ASLEEP.search(status)):
                        return object()
                    switches[thread] = asleep[1]
                pids += children_of(pid)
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

    def _start_helper(self, network: bool) -> Helper:
        return Helper(has_namespaces=True, network=network)


class Namespaces(_HelperJail):
    """User, mount, process, network and IPC namespaces, with Landlock on top where the kernel has it."""

    sandbox = Sandbox("namespaces", masks=True, replaces=True)


class Bubblewrap(_HelperJail):
    """The same namespaces, for systems on which only `bwrap` may make the user namespace."""

    sandbox = Sandbox("bubblewrap", masks=True, replaces=True)

    def _start_helper(self, network: bool) -> Helper:
        options = "--unshare-user", "--dev-bind", "/", "/", "--info-fd", "1"
        argv = [system_program("bwrap"), *options, "/bin/sh", "-c", "echo ready >&2; read line"]
        pipe = subprocess.PIPE
        with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, cwd="/", env={}, text=True) as bwrap:
            assert bwrap.stdout and bwrap.stderr
            if (said := bwrap.stderr.readline().strip()) != "ready":
                raise OSError(errno.ENOTSUP, said or "bwrap failed")
            pid = next(line for line in bwrap.stdout if '"child-pid"' in line).partition(":")[2].strip(" ,\n")
            with open(f"/proc/{pid}/ns/user", "rb") as namespace:
                return Helper(has_namespaces=True, network=network, user_namespace=namespace.fileno())


class Landlock(_HelperJail):
    """Landlock alone serves systems that forbid namespaces."""

    sandbox = Sandbox("landlock")

    def _start_helper(self, network: bool) -> Helper:
        if landlock.version() < landlock.FILES_AND_TCP:
            raise OSError(errno.ENOTSUP, "It needs Linux 6.7 with Landlock switched on")
        return Helper(has_namespaces=False)
