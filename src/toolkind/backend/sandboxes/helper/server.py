"""The helper's main program, which serves one runner until its input closes.

With namespaces it is the first process in them, so the kernel ends the rest when it goes. A Landlock layer, a mount
namespace and capabilities each belong to a thread and pass to what that thread starts. So the main thread stays free,
one thread holds the layer that all programs share, and a child of that one holds the current rules and starts the
programs. While the rules stay the same, a start costs no more than it does outside.

A request is one byte on the input that carries descriptors. The first is a socket, which brings the arguments and
takes the reply.
"""

import errno
import fcntl
import marshal
import os
import signal
import socket
import stat
import struct
import time
from _queue import SimpleQueue
from _thread import allocate_lock, start_new_thread
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from . import kernel, landlock
from .mounts import MountView
from .rules import Rules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")

Fields = dict[str, "Any"]
"""The fields of `Rules`, as a request brings them."""

_GRACE_SECONDS = 1
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_SERVICE_SOCKETS = tuple(
    f"/run/{name}" for name in ("docker.sock", "containerd", "podman", "dbus", "systemd/private", "user")
)
"""Through these, a service would act for a command with rights that it lacks."""


class _Worker:
    """A thread that does what it is given, with whatever limits it has taken on."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._outcomes: SimpleQueue[object] = SimpleQueue()
        start_new_thread(self._work, ())

    def call(self, job: "Callable[[], T]") -> "T":
        self._jobs.put(job)
        outcome = self._outcomes.get()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome  # type: ignore[return-value]

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                self._outcomes.put(job())
            except Exception as error:
                self._outcomes.put(error)


class _Server:
    def __init__(self, has_namespaces: bool, abi: int, capabilities: int, host_sockets: list[str]) -> None:
        self._has_namespaces = has_namespaces
        self._abi = abi
        self._capabilities = capabilities
        self._host_sockets = host_sockets
        self._shared: _Worker | None = None
        self._current: tuple[Rules, MountView | landlock.LandlockView, _Worker] | None = None
        self._status_pipes: dict[int, int] = {}
        self._starting = allocate_lock()

    def serve(self, control: socket.socket) -> None:
        start_new_thread(self._reap_forever, ())
        while descriptors := socket.recv_fds(control, 1, 4)[1]:
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            with socket.socket(fileno=descriptors.pop(0)) as channel:
                try:
                    name, *arguments = marshal.loads(b"".join(iter(lambda: channel.recv(1 << 18), b"")))
                    getattr(self, name)(channel, *arguments, *descriptors)
                except Exception as error:  # One failed request must not end every command.
                    _send_error(channel, error)
            for descriptor in descriptors:
                os.close(descriptor)
        if not self._has_namespaces:
            self._end_the_rest()

    def _end_the_rest(self) -> None:
        """Kill what the host could not trace, which would otherwise run on with nobody to guard the settings.

        Each orphan becomes a child of the helper. If the host has died, its watchdog is still asking them to end.
        """
        if self._reap():
            time.sleep(_GRACE_SECONDS)
        while self._reap():
            with self._starting:  # Until a child is reaped, its id cannot be a stranger's.
                for pid in kernel.children_of("self"):
                    os.kill(int(pid), signal.SIGKILL)
            time.sleep(0.001)

    def new_socket(self, channel: socket.socket, family: int) -> None:
        _reply(channel, descriptors=[socket.socket(family).detach()])

    def is_busy(self, channel: socket.socket) -> None:
        _reply(channel, int(self._reap()))

    def open_terminal(self, channel: socket.socket, rules: Fields) -> None:
        _reply(channel, descriptors=self._worker_for(Rules(**rules)).call(os.openpty))

    def start(
        self, channel: socket.socket, rules: Fields, argv: list[str], cwd: str, env: dict[str, str], *streams: int
    ) -> None:
        """Reply with the program's id, and with a pipe that will bring its status."""
        worker = self._worker_for(Rules(**rules))
        with self._starting:
            pid = worker.call(lambda: _spawn(argv, cwd, env, streams))
            try:
                status_pipe, self._status_pipes[pid] = os.pipe()
                _reply(channel, pid, [status_pipe], as_process=self._has_namespaces)
            except OSError:  # The host may have been interrupted, and will never know of this program.
                os.killpg(pid, signal.SIGKILL)
                raise
        if self._current and isinstance(view := self._current[1], MountView):
            view.note_start()

    def _worker_for(self, rules: Rules) -> _Worker:
        if self._has_namespaces:  # Each running command has its own port, and would otherwise get its own mounts.
            vars(rules).pop("ports")
        if self._current:
            made_for, view, worker = self._current
            if made_for == rules and view.is_current():
                return worker
            self._current = None
            view.close()
            worker.close()
        if self._has_namespaces:
            with closing(_Worker()) as builder:
                view = builder.call(lambda: MountView(rules, self._host_sockets))
        else:
            view = landlock.LandlockView(rules, self._abi)
        if self._shared is None:
            shared, open_sockets = _Worker(), list(filter(_is_socket, rules.writable))
            shared.call(lambda: landlock.separate_from_host(self._abi, open_sockets))
            self._shared = shared
        worker = self._shared.call(_Worker)
        worker.call(lambda: self._enter(view))
        self._current = rules, view, worker
        return worker

    def _enter(self, view: MountView | landlock.LandlockView) -> None:
        if self._has_namespaces:
            kernel.unshare(kernel.OWN_DIRECTORY)
            kernel.libc.setfsgid(os.getgid())
        view.enter()
        kernel.keep_capabilities(self._capabilities)

    def _reap_forever(self) -> None:
        while signal.sigwait([signal.SIGCHLD]):
            self._reap()

    def _reap(self) -> bool:
        """Report the programs that have ended, and say whether any process is left. Orphans come to the helper too."""
        with self._starting, suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if (pipe := self._status_pipes.pop(ended[0], None)) is not None:
                    with suppress(OSError):
                        os.write(pipe, b"%d" % os.waitstatus_to_exitcode(ended[1]))
                    os.close(pipe)
            return True
        return False


def _spawn(argv: list[str], cwd: str, env: dict[str, str], streams: tuple[int, ...]) -> int:
    """Without an input among `streams`, it gets the sandbox's own `/dev/null`, whose mode it cannot change."""
    os.chdir(cwd)
    os.putenv("PATH", env.get("PATH", os.defpath))
    actions: list[tuple[object, ...]] = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDWR, 0)]
    actions += [(os.POSIX_SPAWN_DUP2, stream, number) for stream, number in zip(streams, (1, 2, 0), strict=False)]
    heard = signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE, signal.SIGXFSZ
    return os.posix_spawnp(argv[0], argv, env, file_actions=actions, setsid=True, setsigmask=(), setsigdef=heard)


def _is_socket(path: str) -> bool:
    return os.path.exists(path) and stat.S_ISSOCK(os.stat(path).st_mode)


def _reply(channel: socket.socket, number: int = 0, descriptors: Sequence[int] = (), as_process: bool = False) -> None:
    """Send a number, and hand the descriptors over.

    With `as_process`, the number is also sent as credentials, whose process id the kernel translates for the host.
    """
    extras = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack(f"{len(descriptors)}i", *descriptors))]
    if as_process:
        extras.append((socket.SOL_SOCKET, socket.SCM_CREDENTIALS, struct.pack("iII", number, os.getuid(), os.getgid())))
    try:
        channel.sendmsg([marshal.dumps(number)], extras)
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def _send_error(channel: socket.socket, error: Exception) -> None:
    failure = error if isinstance(error, OSError) else OSError(errno.EINVAL, str(error))
    with suppress(OSError):
        channel.send(marshal.dumps((failure.errno, failure.strerror, failure.filename)))


def _host_sockets(abi: int) -> list[str]:
    """The sockets to cover with mounts. Before Landlock could limit sockets, that is every one in use now."""
    paths = set(_SERVICE_SOCKETS)
    if abi < landlock.UNIX_SOCKETS:
        with open("/proc/net/unix", "rb") as table:
            names = [os.fsdecode(line.split(maxsplit=7)[-1].rstrip(b"\n")) for line in table]
        paths.update(name for name in names if name.startswith("/") and _is_socket(name))
    return [os.path.realpath(path) for path in paths if os.path.exists(path)]


def _enter_namespaces(control: socket.socket, network: bool, user_namespace: int, unmapped_group: int) -> None:
    """Return in the first process of the new namespaces. The process that called stays outside, and waits for it."""
    if user_namespace:
        kernel.checked(kernel.libc.setns(user_namespace, kernel.NEW_USER), "setns")
        os.close(user_namespace)
    else:
        if unmapped_group:
            kernel.libc.setfsgid(unmapped_group)  # The closed folder of `mounts.py` gets it.
        kernel.unshare(kernel.NEW_USER)
        _reply(control)
        control.recv(1)  # The host has mapped the ids.
    kernel.unshare(kernel.NEW_PIDS | kernel.NEW_IPC | (0 if network else kernel.NEW_NETWORK))
    if not network:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    if os.fork():
        control.close()
        os.wait()
        os._exit(0)


def main(has_namespaces: bool, network: bool, abi: int, user_namespace: int, unmapped_group: int) -> None:
    """`user_namespace` is the descriptor of one to join. It and `unmapped_group` are 0 where there is none."""
    control = socket.socket(fileno=0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    try:
        host_sockets = _host_sockets(abi) if has_namespaces else []
        if has_namespaces:
            _enter_namespaces(control, network, user_namespace, unmapped_group)
        kernel.become_supervisor()
    except OSError as error:
        _send_error(control, error)
    else:
        _reply(control)
        capabilities = kernel.FILE_CAPABILITIES if unmapped_group or not has_namespaces else 0
        _Server(has_namespaces, abi, capabilities, host_sockets).serve(control)
    os._exit(0)
