"""What every backend must do, as tests. Subclass `BackendConformance` in your pytest suite and give it a `backend`.

The tests reach the far side through the backend alone, and work in a scratch folder of its own making.
"""

import posixpath
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import pytest

from toolkind.backend.base import Backend, Conflict, NotAFile, TooLarge
from toolkind.backend.files import Change, File
from toolkind.backend.process import Captured, Process, Spec, capture
from toolkind.session import Session

ODD_NAMES = ("a b", "it's", '"q"', "-rf", "$(touch x)", "`id`", "a\nb", "end\n", "*", "back\\slash", "é\udcff", "%s")
ALL_BYTES = bytes(range(256)) * 3


class Folder:
    """A scratch folder on the backend's side."""

    def __init__(self, backend: Backend, path: str) -> None:
        self.backend = backend
        self.path = path

    def __truediv__(self, name: str) -> str:
        return posixpath.join(self.path, name)

    def run(self, script: str, **spec: Any) -> Captured:
        return capture(self.backend.spawn, Spec(["sh", "-c", script], self.path, **spec), timeout=30)

    def shell(self, script: str) -> str:
        status, output, errors = self.run(script)
        assert status == 0, errors
        return output.decode()

    def load(self, name: str) -> File | None:
        return self.backend.load(self / name, 1 << 30)

    def read(self, name: str) -> bytes | None:
        return file.data if (file := self.load(name)) else None

    def change(self, name: str, data: bytes | None) -> Change:
        old = self.load(name)
        return Change(self / name, name, old, None if data is None else (old or File(b""))._replace(data=data))

    def write(self, files: Mapping[str, bytes]) -> list[str]:
        return self.backend.commit([self.change(name, data) for name, data in files.items()])

    def names(self) -> set[str]:
        return {entry.name for entry in self.backend.list_folder(self.path)}

    def is_running(self, pid_file: str) -> bool:
        """A zombie that nobody reaps does not count."""
        return self.run(f"p=$(cat {pid_file}); kill -0 $p && ! grep -qs ') Z' /proc/$p/stat").status == 0


def _eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline, "It did not come about in ten seconds."
        time.sleep(0.02)


class BackendConformance:
    """Give it a fixture named `backend`."""

    @pytest.fixture
    def folder(self, backend: Backend) -> Iterator[Folder]:
        path = backend.make_scratch()
        yield Folder(backend, path)
        backend.remove_scratch(path)
        assert backend.stat(path) is None

    def test_names_and_content_are_never_syntax(self, backend: Backend, folder: Folder) -> None:
        folder.write({name: ALL_BYTES + name.encode(errors="replace") for name in ODD_NAMES})
        assert folder.names() == set(ODD_NAMES)
        assert backend.resolve([folder / name for name in ODD_NAMES]) == [folder / name for name in ODD_NAMES]
        for name in ODD_NAMES:
            assert folder.read(name) == ALL_BYTES + name.encode(errors="replace")

    def test_links_and_dots_are_resolved_even_in_missing_paths(self, backend: Backend, folder: Folder) -> None:
        folder.shell("mkdir -p a/b; ln -s a/b deep; ln -s /nowhere/x dangling; ln -s loop loop")
        given = ["deep/new/file", "deep/../c", "missing/../deep", "dangling", "./a//b/", "loop"]
        wanted = ["a/b/new/file", "a/c", "a/b", "/nowhere/x", "a/b", "loop"]
        assert backend.resolve([folder / name for name in given]) == [folder / name for name in wanted]

    def test_each_type_is_told_apart(self, backend: Backend, folder: Folder) -> None:
        folder.shell("printf abc >file; chmod 640 file; mkdir .folder; ln -s file link; mkfifo pipe")
        types = {"file": "file", ".folder": "folder", "link": "link", "pipe": "special"}
        assert dict(backend.list_folder(folder.path)) == types
        found = backend.stat(folder / "link")
        assert found and found[:3] == ("file", 3, 0o640)
        link = folder.load("link")
        assert link and (link.data, link.is_link) == (b"file", True)
        assert not any([backend.stat(folder / "missing"), backend.stat(folder / "file/below"), folder.load("missing")])

    def test_what_cannot_be_read_says_why(self, backend: Backend, folder: Folder) -> None:
        folder.shell("printf abc >file; mkfifo pipe")
        for name, error in {"missing": FileNotFoundError, "pipe": NotAFile, ".": IsADirectoryError}.items():
            with pytest.raises(error), backend.open(folder / name):
                pass
        with pytest.raises(TooLarge):
            backend.load(folder / "file", 2)
        with pytest.raises(NotADirectoryError):
            backend.list_folder(folder / "file")

    def test_a_large_file_is_read_from_its_start_each_time(self, backend: Backend, folder: Folder) -> None:
        data = ALL_BYTES * 2000
        folder.write({"large": data})
        with backend.open(folder / "large") as source:
            assert source.stat.size == len(data)
            assert data.startswith(next(source.blocks()))
            assert b"".join(source.blocks()) == data

    def test_a_large_file_is_changed_at_any_place(self, backend: Backend, folder: Folder) -> None:
        data = ALL_BYTES * 100
        for new in (data, b"start" + data, data, data + data, data[:9] + b"middle" + data, data[:-1]):
            folder.write({"large": new})
            assert folder.read("large") == new
        change = folder.change("large", data)
        folder.shell("touch -t 200001010000 other; mv other large")
        with pytest.raises(Conflict):
            backend.commit([change])

    def test_a_write_keeps_or_sets_the_mode_and_replaces_the_file(self, backend: Backend, folder: Folder) -> None:
        folder.shell("printf old >run; chmod 751 run; ln run twin")
        for mode in (0o751, 0o640):
            backend.commit([Change(folder / "run", "run", folder.load("run"), File(b"new", mode))])
            file = folder.load("run")
            assert file and (file.data, file.mode, folder.read("twin")) == (b"new", mode, b"old")
        assert folder.names() == {"run", "twin"}

    def test_folders_are_made_and_pruned(self, backend: Backend, folder: Folder) -> None:
        made = folder.write({"a/b/file": b""})
        assert made == [folder / "a", folder / "a/b"]
        backend.commit([folder.change("a/b/file", None), Change(folder / "a", "a", None, File(b"x"))], prune=made)
        assert (folder.names(), folder.read("a")) == ({"a"}, b"x")

    @pytest.mark.parametrize("meddling", ["printf two >last", "rm last", "printf x >new"])
    def test_a_conflict_changes_nothing(self, backend: Backend, folder: Folder, meddling: str) -> None:
        folder.shell("printf one | tee first gone last; touch -t 200001010000 last")
        contents = {"first": b"1", "gone": None, "made/file": b"2", "new": b"3", "last": b"4"}
        changes = [folder.change(name, data) for name, data in contents.items()]
        folder.shell(meddling)
        before = {name: folder.read(name) for name in folder.names()}
        with pytest.raises(Conflict):
            backend.commit(changes)
        assert {name: folder.read(name) for name in folder.names()} == before

    def test_a_late_failure_changes_nothing_and_names_its_file(self, backend: Backend, folder: Folder) -> None:
        folder.write({"first": b"old", "file": b""})
        with pytest.raises(OSError) as caught:
            backend.commit([folder.change("first", b"new"), folder.change("file/below", b"")])
        assert caught.value.filename == "file/below"
        assert (folder.read("first"), folder.names()) == (b"old", {"first", "file"})

    def test_sessions_side_by_side_lose_no_edit(self, backend: Backend, folder: Folder) -> None:
        folder.write({"list": b"".join(b"<%d>\n" % number for number in range(4))})

        def edit(number: int) -> None:
            with Session(folder.path, "claude", backend=backend) as session:
                result = session.call("Edit", {"file_path": "list", "old_string": f"<{number}>", "new_string": "done"})
                assert not result.is_error, result.text

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(edit, range(4)))
        assert folder.read("list") == b"done\n" * 4

    def test_a_watch_notices_each_change_once(self, backend: Backend, folder: Folder) -> None:
        folder.shell("mkdir rules; printf one >file; touch -t 200001010000 file rules")
        watch = backend.watch([folder / "file", folder / "missing/file"])
        watch.add([folder / "rules"])
        assert not watch.changed()
        for change in ("printf two >file", "touch rules/new", "mkdir missing; touch missing/file", "rm file"):
            folder.shell(change)
            assert (watch.changed(), watch.changed()) == (True, False), change

    def test_a_program_gets_its_input_and_gives_its_streams_and_status(self, folder: Folder) -> None:
        result = folder.run('cat; pwd -P; printf "$ODD" >&2; exit 3', stdin=ALL_BYTES, env={"ODD": "it's\n$x"})
        assert result == (3, ALL_BYTES + f"{folder.path}\n".encode(), b"it's\n$x")
        assert folder.run("cat; echo ${HOME-unset}", inherit=False) == (0, b"unset\n", b"")

    def test_a_program_that_cannot_start_raises(self, backend: Backend, folder: Folder) -> None:
        for spec in (Spec(["no-such-program"], folder.path), Spec(["sh"], folder / "missing")):
            with pytest.raises(FileNotFoundError):
                backend.spawn(spec)

    def test_a_timeout_ends_the_whole_tree(self, backend: Backend, folder: Folder) -> None:
        def start(spec: Spec) -> Process:
            process = backend.spawn(spec)
            _eventually(lambda: folder.read("child"))
            return process

        script = "echo begun; env -i sleep 60 & echo $! >child; wait"
        result = capture(start, Spec(["sh", "-c", script], folder.path), timeout=0.1)
        assert (result.status, result.stdout, folder.is_running("child")) == (None, b"begun\n", False)

    def test_an_interrupt_arrives_and_the_log_is_written_as_it_goes(self, backend: Backend, folder: Folder) -> None:
        # SIGTERM may stand in only where programs cannot hear SIGINT at all.
        can_hear = backend.spawn(Spec(["sh", "-c", "trap 'exit 7' INT; kill -INT $$"], folder.path)).wait(10) == 7
        script = f"trap 'exit 7' {'INT' if can_hear else 'TERM'}; echo $$; while :; do sleep 0.05; done"
        process = backend.spawn(Spec(["sh", "-c", script], folder.path, log=folder / "log"))
        try:
            _eventually(lambda: folder.read("log") == b"%d\n" % process.pid)
            process.interrupt()
            assert process.wait(10) == 7
        finally:
            process.kill()
        process.remove_log()
        assert not folder.names()

    def test_a_child_left_behind_holds_nothing_and_ends_with_its_runner(self, backend: Backend, folder: Folder) -> None:
        exited = threading.Event()
        spec = Spec(["sh", "-c", "sleep 60 & echo $! >child"], folder.path, on_exit=lambda _: exited.set())
        with closing(backend.runner("none")) as runner:
            assert runner.spawn(spec).wait(10) == 0
            assert exited.wait(10) and folder.is_running("child")
        assert not folder.is_running("child")

    def test_search_and_listing(self, backend: Backend, folder: Folder) -> None:
        if backend.search("utf-8") is None:
            pytest.skip("This backend offers no search.")
        folder.write({"src/it's.py": b"x\n-needle\n", "out/b.py": b"-needle\n", ".ignore": b"out\n"})
        folder.shell("mkdir empty")
        with Session(folder.path, "grok_build", backend=backend) as session:
            found = session.call("grep", {"pattern": "-needle"}).text
            listed = session.call("list_dir", {"target_directory": "."}).text
        assert "src/it's.py" in found and "b.py" not in found
        assert "it's.py" in listed and "empty/" in listed and "out/" not in listed
