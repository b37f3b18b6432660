"""Both ways of watching files."""

import errno
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import lay_out

from toolkind.backend.local import backend, inotify
from toolkind.backend.local import watch as local_watch
from toolkind.backend.local.backend import LocalBackend

FILES = {"a/b/file": "one", "a/other": "x", "a/link": Path("b/file"), "a/dangling": Path("b/later"), "new": "other"}
CHANGES = {
    "rewritten": ("a/b/file", lambda root: (root / "a/b/file").write_text("two")),
    "replaced": ("a/b/file", lambda root: (root / "new").replace(root / "a/b/file")),
    "removed": ("a/b/file", lambda root: shutil.rmtree(root / "a")),
    "moved with its folder": ("a/b/file", lambda root: (root / "a").rename(root / "z")),
    "made with its folders": ("c/d/file", lambda root: lay_out(root, {"c/d/file": ""})),
    "a name in a folder": ("a/b", lambda root: (root / "a/b/more").touch()),
    "behind a link": ("a/link", lambda root: (root / "a/b/file").write_text("two")),
    "a link comes alive": ("a/dangling", lambda root: (root / "a/b/later").touch()),
}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


def no_watch_left(*_):
    raise OSError(errno.ENOSPC, "inotify")


def backdate(root):
    """A clock may be too coarse for changes within one test."""
    for path in [root, *root.rglob("*")]:
        os.utime(path, (1, 1), follow_symlinks=False)


@pytest.fixture(autouse=True)
def inotify_from_the_start(monkeypatch):
    monkeypatch.setattr(local_watch, "_POLLS", 0)


@pytest.fixture(params=["inotify", "after polling", "no file system for inotify", "no watch left", "another system"])
def system(request, monkeypatch):
    if request.param == "another system":
        monkeypatch.setattr(backend, "sys", SimpleNamespace(platform="darwin"))
    elif request.param == "after polling":  # A watch moves to inotify just as it is asked about the change.
        monkeypatch.setattr(local_watch, "_POLLS", 2)
        monkeypatch.setattr(local_watch, "_TICK_SECONDS", -1)
    elif request.param == "no watch left":
        monkeypatch.setattr(inotify._Instance, "add_watch", no_watch_left)
    elif request.param != "inotify":
        monkeypatch.setattr(inotify, "_is_local", {})
        monkeypatch.setattr(inotify, "_LOCAL_FILE_SYSTEMS", set())


@pytest.fixture
def watch(system, root):
    lay_out(root, FILES)
    backdate(root)
    return lambda path: LocalBackend().watch([str(root / path)])


@pytest.mark.parametrize(("path", "change"), CHANGES.values(), ids=CHANGES)
def test_a_change_is_told_once_to_each_watch(watch, root, path, change):
    watches = [watch(path), watch(path)]
    (root / "a/other").write_text("no concern")
    assert not any(each.changed() for each in watches)
    change(root)
    assert [each.changed() for each in watches * 2] == [True, True, False, False]


def test_a_rule_saved_in_place_comes_with_the_very_next_read(system, open_session, brought, root):
    session = open_session(files={".cursor/rules/a.mdc": "---\nglobs: *.go\n---\nMARK_a", "a.py": "x"})
    backdate(root)
    assert brought(session, "a.py") == []
    (root / ".cursor/rules/a.mdc").write_text("---\nglobs: *.py\n---\nMARK_a")
    assert brought(session, "a.py") == ["a"]


@linux_only
def test_watches_share_one_descriptor_and_are_released_when_dropped(root):
    def kernel_watches():
        """How many each inotify descriptor has."""
        counts = []
        for path in Path("/proc/self/fdinfo").iterdir():
            with suppress(OSError):  # closed meanwhile
                counts.append(path.read_text().count("inotify wd"))
        return list(filter(None, counts))

    lay_out(root, {str(n): "" for n in range(200)})
    kept = LocalBackend().watch([str(root / "kept")])
    before = kernel_watches()
    watches = [LocalBackend().watch([str(root / str(n))]) for n in range(200)]
    assert len(kernel_watches()) <= len(before)
    del watches
    assert not kept.changed() and sum(kernel_watches()) <= sum(before)


@linux_only
def test_a_flood_of_other_changes_hides_none(root):
    lay_out(root, {"a": "", "b": ""})
    watch = LocalBackend().watch([str(root / "rule")])
    for _ in range(min(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()), 50_000) // 2 + 1):
        os.utime(root / "a")
        os.utime(root / "b")
    (root / "rule").touch()
    assert watch.changed()


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_takes_no_change_from_its_parent(root):
    watch = LocalBackend().watch([str(root / "rule")])
    (root / "rule").touch()
    child = os.fork()
    if not child:
        os._exit(0 if watch.changed() else 1)
    assert os.waitpid(child, 0)[1] == 0 and watch.changed()
