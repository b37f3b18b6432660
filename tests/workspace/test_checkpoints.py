"""Whatever a call changes can be seen and taken back, on either backend."""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from command_support import eventually
from hypothesis import given, settings
from hypothesis import strategies as st
from support import lay_out, patch
from xxhash import xxh3_128_hexdigest

from toolkind import RemoteBackend, Services, Session, host_tool
from toolkind.cli.main import main
from toolkind.workspace.checkpoints import store, tracker

FILES = {"a": "one\r\ntwo\n", "d/b": b"\xff\x00", "d/e/c": "deep\n", "link": Path("a"), 'odd "\n\\é': "odd\n"}
PADDING = {f"many/{number}": "" for number in range(250)}  # A tree of this size is watched, and not walked.
NAMES = st.sampled_from(["a", "d", "d/b", "d/e", "d/e/c", "link", "n", "n/m"])
LINES = [
    *("echo more >>{0}", "printf new >{0}", "rm -rf {0}", "mv {0} {1}", "cp -a {0} {1}", "mkdir -p {0}/empty"),
    *("chmod 700 {0}", "rm -rf {0}; ln -s {1} {0}", "rm -rf {0}; printf file >{0}", "rm -f {0}; mkdir {0}; : >{0}/x"),
]
PATCHES = ["*** Add File: {0}/new\n+new", "*** Delete File: {0}", "*** Update File: {0}\n*** Move to: {1}"]
STEPS = st.lists(st.tuples(st.sampled_from(LINES + PATCHES), NAMES, NAMES), min_size=1, max_size=6)
EDIT = "Edit", {"file_path": "a", "old_string": "one", "new_string": "1"}


def tree(root):
    """Every entry's mode, with a file's bytes or a link's target."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in folders + files):
            content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            found[str(path.relative_to(root))] = (path.lstat().st_mode, content)
    return found


def run(session, line):
    return session.call("Bash", {"command": line})


def take_step(session, template, *names):
    text = template.format(*names)
    return session.call("apply_patch", patch(text)) if template in PATCHES else run(session, text)


def git(root, script):
    subprocess.run(["sh", "-ec", script], cwd=root, check=True, env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull})


COMMIT = "git init -q; git add -A; git -c user.name=A -c user.email=a@example.org commit -qm first"


@pytest.fixture(params=["local", "watched", "remote"])
def session(request, open_session, root):
    lay_out(root, PADDING if request.param == "watched" else {})
    backend = RemoteBackend("env") if request.param == "remote" else None
    return open_session(files=FILES, mode="full-access", backend=backend)


def check_any_sequence(steps, files, backend):
    with tempfile.TemporaryDirectory() as root, Session(root, mode="full-access", backend=backend) as session:
        lay_out(root, files)
        mark, states = session.checkpoint(), [tree(root)]
        for step in steps:
            take_step(session, *step)
            states += [tree(root)] if tree(root) != states[-1] else []
        if len(states) > 1 and states[0] != states[-1]:
            assert not (result := session.restore(mark)).is_error, result.text
            assert (tree(root), session.diff(since=mark)) == (states[0], "")
            states.append(states[0])
        for before in reversed(states[:-1]):
            assert not (result := session.undo()).is_error, result.text
            assert tree(root) == before
        assert session.undo().code == "not_found"


@settings(max_examples=60)
@given(STEPS, st.sampled_from([{}, {}, PADDING]))
def test_any_sequence_is_restored_and_undone_exactly(steps, padding):
    check_any_sequence(steps, FILES | padding, None)


@settings(max_examples=8)
@given(STEPS)
def test_any_sequence_is_restored_and_undone_exactly_on_the_far_side(steps):
    with RemoteBackend("env") as backend:
        check_any_sequence(steps, FILES, backend)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@settings(max_examples=20)
@given(STEPS)
def test_any_sequence_is_restored_by_another_process_after_a_kill_in_its_last_command(steps):
    with tempfile.TemporaryDirectory() as root, tempfile.NamedTemporaryFile("w+") as note:
        lay_out(root, FILES)
        before = tree(root)
        if (child := os.fork()) == 0:
            try:
                session = Session(root, mode="full-access")
                print(json.dumps(session.checkpoint()), file=note, flush=True)
                for step in steps:
                    take_step(session, *step)
                run(session, f"rm -rf d odd*; kill -9 {os.getpid()}")
            finally:
                os._exit(0)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        with Session(root) as session:
            assert not (result := session.restore(json.loads(Path(note.name).read_text()))).is_error, result.text
        assert tree(root) == before


def test_a_command_has_changes_and_a_diff_and_one_without_makes_no_entry(session):
    result = run(session, "echo three >>a; rm d/e/c; chmod +x d/b")
    assert sorted((change.name, change.after) for change in result.changes) == [
        ("a", b"one\r\ntwo\nthree\n"),
        ("d/b", b"\xff\x00"),
        ("d/e/c", None),
    ]
    assert all(part in result.diff for part in ("+three\n", "-deep\n", "new mode 100755"))
    assert run(session, "touch a; cp a t; rm t").changes == []
    assert session.undo().text == "Restored a, d/b, d/e/c."


def test_what_the_user_changes_between_calls_stays_or_stops_the_restore(session, root):
    session.call(*EDIT)
    mark = session.checkpoint()
    run(session, "echo x >made")
    lay_out(root, {"d/b": "the user's", "theirs": "new"})
    run(session, "echo y >>a")
    assert session.diff(since=mark).count("+++ ") == 2 and "+1" in session.diff()
    lay_out(root, {"made": "the user's too"})
    before = tree(root)
    assert (session.restore(mark).text, tree(root)) == ("Error: Cannot restore: made has changed since.", before)
    run(session, "echo z >>made")
    assert "user's too\n" not in session.diff().replace("-the user's too\n", "") and session.restore(mark).is_error
    assert not session.undo().is_error and session.restore(mark).is_error
    lay_out(root, {"made": "x\n"})
    assert not session.restore(mark).is_error
    assert [(root / name).read_text() for name in ("a", "d/b", "theirs")] == ["1\ntwo\n", "the user's", "new"]


def test_ignored_files_and_nested_repositories_are_covered_and_git_is_left_alone(session, root):
    lay_out(root, {".gitignore": "data\n", ".gitattributes": "* text=auto filter=f\n", "data/x": "1", "sub/y": "2"})
    git(root / "sub", COMMIT)
    git(
        root,
        f"{COMMIT} 2>/dev/null; git config filter.f.clean 'touch ../ran'; git config core.fsmonitor 'touch ../ran'",
    )
    lay_out(root, {"node_modules/m": "", "env/pyvenv.cfg": "", "env/lib": ""})
    before = tree(root)
    result = run(session, "rm -r a data sub/y; echo >node_modules/m; echo >env/lib")
    assert sorted(change.name for change in result.changes) == ["a", "data/x", "sub/y"]
    assert not session.undo().is_error and not (root.parent / "ran").exists()
    assert {name for name, state in tree(root).items() if before.get(name) != state} == {"node_modules/m", "env/lib"}


def test_a_file_survives_the_loss_of_its_repository(session, root):
    git(root, COMMIT)
    assert "no checkpoint holds: .git" in run(session, "rm -rf .git a").text
    assert "stay as they are: .git" in session.undo().text and (root / "a").read_bytes() == b"one\r\ntwo\n"


def test_the_model_hears_only_of_unsaved_work(session, root):
    lay_out(root, {"long": "".join(f"line{number}\n" for number in range(9))})
    git(root, COMMIT)
    lay_out(root, {".env": "KEY=mine\n", "notes": "mine\n", "long": (root / "long").read_text() + "mine\n"})
    for harmless in (
        "rm d/e/c",
        "echo >>notes",
        "mv notes moved",
        "echo temporary >t",
        "rm t",
        "sed -i s/line1/x/ long",
    ):
        assert "unsaved" not in run(session, harmless).text, harmless
    session.call(*EDIT)
    assert "unsaved" not in run(session, "git checkout -q a").text
    for line, name in {"cp a .env": ".env", "rm moved": "moved", "git checkout -q long": "long"}.items():
        assert f"unsaved work, which the user can restore: {name}." in run(session, line).text


def test_denied_and_oversized_files_are_never_copied_or_discarded(open_session, root, tmp_path, monkeypatch):
    monkeypatch.setattr(tracker, "MAX_FILE_BYTES", 100)
    options = {"permissions": {"deny": ["Read(.env)"]}, "checkpoints": tmp_path / "store", "mode": "full-access"}
    session = open_session(files={".env": "SECRET", "big": "B" * 101, "a": "kept"}, **options)
    run(session, "mv big other; rm a")
    assert "stay as they are: big, other" in session.undo().text
    assert sorted(os.listdir(root)) == [".env", "a", "other"] and ".env, other" in session.problems()[-1].message
    stored = b"".join(path.read_bytes() for path in (tmp_path / "store").rglob("*") if path.is_file())
    assert (b"kept" in stored, b"SECRET" in stored, b"B" * 101 in stored) == (True, False, False)
    assert (tmp_path / "store/checkpoints-1").stat().st_mode & 0o077 == 0


def test_of_a_workspace_that_does_not_fit_the_smallest_files_are_held(open_session, monkeypatch):
    monkeypatch.setattr(tracker, "MAX_TOTAL_BYTES", 100)
    monkeypatch.setattr(tracker, "_HUGE_WORKSPACE_BYTES", 30)
    session = open_session(files={"a": "a" * 10, "b": "b" * 15, "c": "c" * 20, "d": "d" * 70}, mode="full-access")
    assert "no checkpoint holds: c, d." in run(session, "rm ?").text
    assert session.undo().text.startswith("Restored a, b. No checkpoint")


def test_a_huge_workspace_is_reported_and_not_copied(open_session, monkeypatch):
    monkeypatch.setattr("toolkind.backend.local.tree.MAX_ENTRIES", 3)
    session = open_session(files=FILES, mode="full-access")
    assert run(session, "rm a").changes == []
    assert "cannot be taken back. The workspace has more than" in session.problems()[-1].message


def test_a_far_side_without_git_is_reported(open_session, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in subprocess.check_output(
        [shutil.which("busybox") or pytest.skip("no BusyBox"), "--list"], text=True
    ).split():
        (tmp_path / "bin" / name).symlink_to(shutil.which("busybox"))
    session = open_session(files=FILES, backend=RemoteBackend(["env", f"PATH={tmp_path}/bin"], is_sandbox=True))
    mark = session.checkpoint()
    session.call(*EDIT)
    assert run(session, "touch new").changes == [] and "has no git" in session.problems()[-1].message
    assert session.restore(mark).text.startswith("Restored a. What commands changed was not tracked.")


def test_off_stores_nothing_and_an_unwritable_store_falls_back(open_session, root, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    session = open_session(files=FILES, mode="full-access", checkpoints=False)
    session.call(*EDIT)
    assert run(session, "touch new").changes == [] and session.undo().text == "Restored a."
    assert not list(tmp_path.glob("state/toolkind/checkpoints*"))
    with pytest.raises(RuntimeError, match="checkpoints=False"):
        session.checkpoint()
    session = open_session(mode="full-access", checkpoints=root / "a/impossible")
    run(session, "rm new")
    assert session.undo().text == "Restored new." and "only as long as" in session.problems()[-1].message


def test_a_restored_session_goes_on_with_the_diff_and_the_journal(session, open_session, root):
    run(session, "rm a")
    state = json.loads(json.dumps(session.state(journal=True)))
    later = open_session(state=state, backend=session._workspace.backend)
    assert "-one" in later.diff() and later.undo().text == "Restored a."


def test_a_change_that_a_full_store_missed_stops_a_restore_in_a_restored_session_too(open_session, root, tmp_path):
    session = open_session(files=FILES, checkpoints=tmp_path / "store")
    mark = session.checkpoint()
    content = next(tmp_path.glob("store/*/*/content"))
    content.unlink()
    content.symlink_to("/dev/full")
    assert not session.call(*EDIT).is_error
    content.unlink()
    later = open_session(state=json.loads(json.dumps(session.state())), checkpoints=tmp_path / "store")
    assert [each.restore(mark).code for each in (session, later)] == ["io", "io"]
    assert session.undo().text == "Restored a."


def test_a_burst_of_edits_and_a_large_one_reach_the_history_at_once_and_in_order(open_session, root):
    session = open_session()
    for number in range(60):
        session.call("Write", {"file_path": f"new/{number // 30}", "content": f"{number}\n"})
    session.call("Write", {"file_path": "large", "content": "x" * 300_000})
    changes = open_session().recent_changes()
    assert [change.names for change in changes] == [["large"]] + [["new/1"]] * 30 + [["new/0"]] * 30
    assert "-58\n+59\n" in changes[1].diff


def test_a_command_is_covered_when_the_scan_before_it_fills_the_generation(open_session, monkeypatch):
    monkeypatch.setattr(store, "_GENERATION_BYTES", 1)
    session = open_session(files=FILES, mode="full-access")
    run(session, "rm a")
    assert session.undo().text == "Restored a."


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_killed_command_is_found_in_a_generation_that_has_grown_old(open_session, monkeypatch):
    session = open_session(files=FILES)
    mark, state = session.checkpoint(), session.state()
    if (child := os.fork()) == 0:
        try:
            run(open_session(mode="full-access", state=state), f"rm a; kill -9 {os.getpid()}")
        finally:
            os._exit(0)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    monkeypatch.setattr(store, "_GENERATION_SECONDS", 0)
    assert open_session().restore(mark).text == "Restored a."


def test_old_and_surplus_generations_are_pruned(open_session, root, tmp_path, monkeypatch):
    def use(name):
        lay_out(tmp_path / name, {"f": "x" * 1000})
        with Session(tmp_path / name, mode="full-access", checkpoints=tmp_path / "store") as session:
            run(session, "rm f")
            return session.checkpoint()

    def age(mark, days):
        folder = tmp_path / "store/checkpoints-1"
        for path in (folder / "pruned", folder / mark["generation"], *(folder / mark["generation"]).iterdir()):
            os.utime(path, (0, path.stat().st_mtime - days * 86_400))

    def is_kept(name, mark):
        with Session(tmp_path / name, checkpoints=tmp_path / "store") as session:
            return session.restore(mark).code != "not_found"

    marks = {name: use(name) for name in ("old", "idle", "fresh")}
    age(marks["old"], 31)
    age(marks["idle"], 1)
    use("next")
    assert [is_kept(*each) for each in marks.items()] == [False, True, True]
    monkeypatch.setattr(store, "MAX_STORE_BYTES", 2000)
    age(marks["idle"], 1)
    use("last")
    assert [is_kept(*each) for each in marks.items()] == [False, False, True]


@pytest.mark.parametrize("checkpoints", [True, False])
def test_what_a_formatter_changes_joins_the_call(open_session, root, checkpoints):
    lay_out(root.parent, {"format.sh": "echo '# formatted' | tee -a a >>d/e/c"})
    formatter = {"type": "command", "command": "sh ../format.sh"}
    hooks = {"PostToolUse": [{"matcher": "Edit", "hooks": [formatter]}]}
    session, before = open_session(files=FILES, hooks=hooks, checkpoints=checkpoints), tree(root)
    result = session.call(*EDIT)
    assert [change.name for change in result.changes] == (["a", "d/e/c"] if checkpoints else ["a"])
    assert "-one\r\n+1\r\n two\n+# formatted\n" in result.diff
    assert not session.undo().is_error and session.undo().code == "not_found"
    assert tree(root)["a"] == before["a"] and (tree(root) == before) is checkpoints


def test_an_edit_during_a_command_is_not_the_commands(session, root):
    before, mark, results = tree(root), session.checkpoint(), []
    line = "echo first >>a; touch ../begun; until [ -e ../go ]; do sleep 0.01; done; rm d/b"
    command = threading.Thread(target=lambda: results.append(run(session, line)))
    command.start()
    while not (root.parent / "begun").exists():
        command.join(0.01)
    session.call(*EDIT)
    session.call("Write", {"file_path": "new/file", "content": "x"})
    (root.parent / "go").touch()
    command.join()
    assert {change.name: change.after for change in results[0].changes} == {"a": b"one\r\ntwo\nfirst\n", "d/b": None}
    assert not session.restore(mark).is_error and tree(root) == before


def test_a_hosts_tool_that_writes_is_covered(open_session, root):
    def wipe(path: str) -> str:
        """Remove a folder."""
        shutil.rmtree(path)
        return "Gone."

    session = open_session(files=FILES, extra_tools=[host_tool(wipe, kind="edit", writes=["path"])])
    before = tree(root)
    assert "-deep" in session.call("wipe", {"path": "d"}).diff
    assert not session.undo().is_error and tree(root) == before


def test_the_command_line_lists_changes_and_takes_one_back(open_session, root, capsys, monkeypatch):
    def cli(*arguments):
        return main([*arguments, "-C", str(root), "--no-home"]), capsys.readouterr().out

    session, before = open_session(files=FILES, mode="full-access"), tree(root)
    run(session, "rm -r d")
    session.call(*EDIT)
    _, edit, removal = cli("history")[1].splitlines()
    assert "Edit" in edit and "rm -r d" in removal and "d/b, d/e/c" in removal
    assert "-deep" in cli("restore", removal.split()[0], "--dry-run")[1] and not (root / "d").exists()
    assert cli("restore", removal.split()[0])[0] == cli("restore", edit.split()[0])[0] == 0
    assert tree(root) == before and cli("restore", "nonsense")[0] == 2


def test_a_store_and_a_record_of_format_1_are_read(root, tmp_path, monkeypatch):
    """The fixture is never made anew."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    text = (Path(__file__).parents[2] / "fixtures/store-1.json").read_text()
    saved = json.loads(text.replace("{root}", str(root)).replace("{key}", xxh3_128_hexdigest(f"\0{root}".encode())))
    lay_out(tmp_path / "state/toolkind/checkpoints-1" / saved["mark"]["generation"], saved["generation"])
    lay_out(tmp_path / "state/toolkind/writes", {"record": saved["write_record"]})
    lay_out(root, saved["files"])
    with Session(root) as session:
        assert session.restore(saved["mark"]).text == "Restored a.txt, d/b.txt."
    contents = {name: content for name, (_, content) in tree(root).items() if content}
    assert contents == {"a.txt": b"one\n", "d/b.txt": b"bee\n", "x.txt": b"x\n", "y.txt": b"y\n"}


def test_a_cancelled_command_can_be_undone(open_session, root):
    async def cancel():
        call = asyncio.create_task(session.acall("Bash", {"command": "rm a; sleep 60"}))
        while (root / "a").exists():
            await asyncio.sleep(0.01)
        call.cancel()
        await asyncio.wait([call])

    session = open_session(files=FILES, mode="full-access")
    asyncio.run(cancel())
    assert session.undo().text == "Restored a."


def test_a_confined_command_cannot_reach_the_store(open_session, root):
    session = open_session(files=FILES, checkpoints=root / "store")
    if session.sandbox in (None, "landlock"):
        pytest.skip("no sandbox here can hide a folder inside the workspace")
    run(session, "echo more >>a")
    assert "deep" not in run(session, "cat store/*/*/content; sh -c 'rm -r store/*/*'; mv store moved").text
    assert session.undo().text == "Restored a."


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 2), st.sampled_from(["", "new\n", "0\n"])), max_size=30))
def test_edits_of_a_large_file_are_stored_as_pieces_and_read_back(edits):
    lines = [f"{number}\n" * 500 for number in range(100)]
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as kept:
        session, contents = Session(root, "opencode", checkpoints=kept), []
        for at, count, new in [(0, 0, ""), *edits]:
            lines[at : at + count] = [new]
            if contents[-1:] != ["".join(lines)]:
                contents.append("".join(lines))
                assert not session.call("write", {"filePath": "large", "content": contents[-1]}).is_error
        assert next(Path(kept).glob("*/*/content")).stat().st_size < 3 * len(contents[0])
        with session, Session(root, checkpoints=kept) as other:
            for change, content in zip(other.recent_changes(), reversed(contents), strict=True):
                assert Path(root, "large").read_text() == content
                assert not other.undo(change.id).is_error


@pytest.mark.parametrize(
    ("users_changes", "most_stored"),
    [
        ([(5000, 1, 1), (33_000, 0, 20)], 1.2),
        ([(19_900, 200, 1)], 3),  # The middle, where the comparison looks for its bearings, is gone.
        ([(100, 15_000, 0), (20_000, 0, 9000)], 3),
    ],
)
def test_distant_changes_are_stored_without_what_lies_between(open_session, root, tmp_path, users_changes, most_stored):
    session, lines = open_session("codex", checkpoints=tmp_path / "store"), [f"line {n}\n" for n in range(40_000)]
    text = patch("*** Update File: large", "@@", "-top", "+first", "@@", "-bottom", "+last")
    contents = []
    for at, removed, added in [(0, 0, 0), *users_changes]:
        lines[at : at + removed] = ["the user's\n"] * added
        contents.append("".join(["top\n", *lines, "bottom\n"]))
        lay_out(root, {"large": contents[-1]})
        assert not session.call("apply_patch", text).is_error
    assert next(tmp_path.glob("store/*/*/content")).stat().st_size < most_stored * len(contents[0])
    for change, content in zip(session.recent_changes(), reversed(contents), strict=True):
        lay_out(root, {"large": content.replace("top", "first").replace("bottom", "last")})
        with Session(root, checkpoints=tmp_path / "store") as without_journal:
            assert not without_journal.undo(change.id).is_error and (root / "large").read_text() == content


def test_each_name_of_a_hard_link_is_restored(session, root):
    os.link(root / "a", root / "d/twin")
    before = tree(root)
    run(session, "echo more >>a")
    assert (session.undo().text, tree(root)) == ("Restored a, d/twin.", before)


@pytest.mark.parametrize("line", ['rm -r "$PWD"', 'mv "$PWD" ../moved; mkdir "$PWD"'])
def test_the_root_itself_is_restored(session, root, line):
    before = tree(root)
    run(session, line)
    assert not session.undo().is_error and tree(root) == before


def test_what_a_command_puts_out_of_reach_is_named(session):
    run(session, "rm a d/b; mkfifo a; touch d/CACHEDIR.TAG")
    assert "stay as they are: a, d." in session.undo().text


def test_small_files_are_still_held_after_a_command_has_made_too_much(open_session, monkeypatch):
    monkeypatch.setattr(tracker, "MAX_TOTAL_BYTES", 100)
    monkeypatch.setattr(tracker, "_HUGE_WORKSPACE_BYTES", 30)
    session = open_session(files={"held": "h" * 50, "a": "one"}, mode="full-access")
    run(session, "printf %060d 0 >built; echo two >a")
    run(session, "rm a")
    assert session.undo().text == "Restored a."


def test_a_far_side_that_is_slow_to_list_is_reported(open_session, tmp_path, monkeypatch):
    monkeypatch.setattr("toolkind.backend.remote.tree.MAX_LISTING_SECONDS", -1)
    lay_out(tmp_path / "bin", {"find": '#!/bin/sh\ncase "$*" in *node_modules*) exec sleep 60; esac\n'})
    (tmp_path / "bin/find").chmod(0o755)
    backend = RemoteBackend(["env", f"PATH={tmp_path}/bin:{os.environ['PATH']}"])
    session = open_session(files=FILES, backend=backend, mode="full-access")
    assert run(session, "rm a").changes == [] and "too long to list" in session.problems()[-1].message


def test_a_subagents_work_is_one_change_of_its_parent(open_session, root):
    def subagent(_assignment):
        with Session(root, mode="full-access") as child:
            child.call(*EDIT)
            return run(child, "rm -r d").text

    session = open_session(files=FILES, mode="full-access", services=Services(subagent=subagent))
    before = tree(root)
    result = session.call("Agent", {"description": "Tidy up", "prompt": "Tidy up."})
    assert "+1" in result.diff and "-deep" in result.diff
    assert not session.undo().is_error and tree(root) == before


def test_what_a_command_changes_while_it_is_awaited_is_covered(open_session, root):
    session = open_session("codex", FILES, mode="full-access")
    started = session.call("exec_command", {"cmd": "trap 'rm a; exit' INT; : >ready; sleep 60", "yield_time_ms": 1})
    assert eventually((root / "ready").exists)
    number = int(re.search(r"ID (\d+)", started.text)[1])
    result = session.call("write_stdin", {"session_id": number, "chars": "\x03", "yield_time_ms": 30_000})
    assert "-one" in result.diff and session.undo().text == "Restored a."


def test_a_result_outlasts_a_store_in_a_scratch_folder(open_session, root):
    with open_session(files=FILES, mode="full-access", checkpoints=root / "a/impossible") as session:
        result = run(session, "rm d/e/c")
    assert "-deep" in result.diff
