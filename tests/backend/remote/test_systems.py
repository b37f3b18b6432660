"""Far sides that are not Linux with GNU's programs, as far as this machine can stand in for them."""

import shutil

import pytest
from support import lay_out

from toolkind import BackendLost, RemoteBackend, Session
from toolkind.conformance import BackendConformance

PROGRAMS = """awk base64 cat chmod cp dd env find fold head ln mkdir mkfifo mktemp mv printf readlink rm rmdir sh sleep
    tail tee tr xargs grep stat id touch ps perl shasum rg"""

# BSD's stat and mv, by way of this machine's, and a grep that finds no /proc.
AS_ON_BSD = {
    "stat": """
        [ "$1" != -L ] || { follow=-L; shift; }
        [ "$1" = -f ] || exit 1
        format=$2
        shift 2
        case $format in
          %Op) printf '%o\\n' "0x$(REAL -c %f "$1")" ;;
          *'%Xp %z %i %m %Fm|%N') exec REAL $follow -c "${format%%%*}%f %s %i %Y %.9Y|%n" "$@" ;;
          *) exit 1
        esac""",
    "mv": 'case $2 in -T) exit 1 ;; -h) shift 2; exec REAL -fT "$@"; esac; exec REAL "$@"',
    "grep": 'case $* in */proc/self*) exit 2; esac; exec REAL "$@"',
}


def far_side(folder, scripts=(), without=()):
    """A backend whose PATH has only the programs above."""
    for name in set(PROGRAMS.split()) - set(without):
        if (real := shutil.which(name)) is None:
            pytest.skip(f"{name} is not installed")
        if name in scripts:
            lay_out(folder, {name: "#!/bin/sh\n" + scripts[name].replace("REAL", real)})
            (folder / name).chmod(0o755)
        else:
            (folder / name).symlink_to(real)
    return RemoteBackend(["env", "-i", f"PATH={folder}", f"HOME={folder}"])


class TestLikeBsd(BackendConformance):
    """It has no /proc, setsid, flock or sha256sum."""

    @pytest.fixture(scope="class")
    @classmethod
    def backend(cls, tmp_path_factory):
        with far_side(tmp_path_factory.mktemp("bsd"), AS_ON_BSD) as backend:
            yield backend


def test_without_setsid_and_perl_only_commands_fail(tmp_path_factory, open_session):
    with far_side(tmp_path_factory.mktemp("bare"), without=["perl"]) as backend:
        session = open_session(backend=backend, mode="full-access")
        assert not session.call("Write", {"file_path": "a", "content": "x"}).is_error
        assert "`setsid` or `perl`" in session.call("Bash", {"command": "true"}).text


def test_what_is_missing_is_named(tmp_path_factory):
    backend = far_side(tmp_path_factory.mktemp("bare"), without=["mktemp", "shasum"])
    with backend, pytest.raises(BackendLost, match="lacks mktemp, sha256sum"):
        Session("/", backend=backend)


def test_a_large_write_needs_no_printf_in_the_shell(open_session, root):
    if not shutil.which("bash"):
        pytest.skip("bash is not installed")
    with RemoteBackend(["sh", "-c", "{ echo enable -n printf; cat; } | bash"]) as backend:
        assert not open_session(backend=backend).call("Write", {"file_path": "a", "content": "x" * 200_000}).is_error
    assert (root / "a").read_text() == "x" * 200_000
