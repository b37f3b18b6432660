"""Far sides that are really this machine: an sshd on loopback, BusyBox alone, and a function that carries only text."""

import os
import pwd
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from toolkind import RemoteBackend


def _program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(f"{name} is not installed")


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def ssh(tmp_path_factory):
    """The arguments of an ssh that reaches a server of our own, and reads none of the user's configuration."""
    server, client, keygen = map(_program, ("sshd", "ssh", "ssh-keygen"))
    user = next((each for each in pwd.getpwall() if each.pw_uid == os.geteuid()), None)
    if user is None or user.pw_shell.endswith(("nologin", "false")):
        pytest.skip("this user has no login shell")
    folder = tmp_path_factory.mktemp("sshd")
    for name in ("host", "user"):
        subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # which its service would make at boot
    settings = [f"ListenAddress 127.0.0.1:{port}", f"HostKey {folder}/host", f"AuthorizedKeysFile {folder}/user.pub"]
    settings += ["PidFile none", "StrictModes no", "UsePAM no", "PermitUserRC no", "PasswordAuthentication no"]
    (folder / "config").write_text("\n".join([*settings, f"SetEnv HOME={folder}", ""]))
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    options = [f"UserKnownHostsFile={folder}/known", "GlobalKnownHostsFile=none", "IdentitiesOnly=yes"]
    options += ["IdentityAgent=none", "BatchMode=yes", "KexAlgorithms=curve25519-sha256"]
    with subprocess.Popen([server, "-D", "-f", folder / "config", "-E", folder / "log"]) as daemon:
        try:
            while not _is_listening(port):
                assert daemon.poll() is None, (folder / "log").read_text()
                time.sleep(0.01)
            address = ["-p", str(port), f"{user.pw_name}@127.0.0.1"]
            yield [client, "-F", "none", "-i", f"{folder}/user", *(f"-o{option}" for option in options), *address]
        finally:
            daemon.terminate()


@pytest.fixture(scope="session")
def busybox(tmp_path_factory):
    """Like `docker exec -i`, these arguments run the rest as they are, where there is nothing but BusyBox."""
    folder, program = tmp_path_factory.mktemp("busybox"), _program("busybox")
    for name in subprocess.check_output([program, "--list"], text=True).split():
        (folder / name).symlink_to(program)
    return ["env", "-i", f"PATH={folder}", f"HOME={folder}"]


@pytest.fixture(scope="session")
def function():
    """As a vendor's sandbox might be: no input, text only, and noise around the output."""

    def run(command, via=()):
        done = subprocess.run([*via, "sh", "-c", command], stdin=subprocess.DEVNULL, capture_output=True, check=True)
        return "Welcome!\r\n" + done.stdout.decode("ascii").replace("\n", "\r\n")

    return run


@pytest.fixture(scope="session")
def over_ssh(ssh):
    with RemoteBackend(ssh) as backend:
        yield backend
