"""A command asks where it is seen to lose work, and nowhere else."""

import subprocess

import pytest
from policy.calls import pending
from support import lay_out

from toolkind.backend.local.backend import LocalBackend


class Sandboxed(LocalBackend):
    is_sandbox = True


COMMITTED = dict.fromkeys(["src/a.py", "src/b.py", "docs/a.md", "lib/c.py", "gone.txt"], "old\n")
HISTORY = """
git init -q -b main && git config user.name a && git config user.email a@example.com
git add -A && git commit -qm first && git branch merged
git checkout -qb unmerged && git commit -q --allow-empty -m aside && git checkout -q main
git commit -q --allow-empty -m second
"""


@pytest.fixture
def repository(root, open_session):
    """All is committed, but for an ignored build folder."""
    lay_out(root, {**COMMITTED, ".gitignore": "data/\nbuild/\n.env\n", "build/a.o": "x"})
    subprocess.run(["sh", "-ec", HISTORY], cwd=root, check=True)
    return lambda **options: open_session(backend=Sandboxed(), **options)


def asking(session, lines):
    return [line for line in lines if pending(session, line).decision != "allow"]


def test_nothing_asks_where_all_is_committed(repository, root):
    (root / "gone.txt").unlink()
    lines = [
        *("rm -rf src docs", "rm src/*.py", "rm -rf build", "rm -rf *", "git ls-files | xargs rm", 'rm -rf "$FOLDER"'),
        *(
            "git restore gone.txt src",
            "git restore .",
            "git checkout -- .",
            "git checkout HEAD src",
            "git checkout merged",
        ),
        *("git reset --hard", "git -C src reset --hard HEAD", "git clean -xdf", "git branch -D merged"),
        "git checkout $BRANCH",
    ]
    assert asking(repository(), lines) == []


def test_deleting_unsaved_work_in_bulk_asks(repository, root):
    lay_out(root, {"src/a.py": "changed\n", "notes/new.md": "new\n", "data/rows.csv": "1\n", "lib/c.py": "staged\n"})
    subprocess.run(["git", "add", "lib"], cwd=root, check=True)
    session = repository()
    lines = [
        *("rm src/*.py", "rm -rf data", "rm -r notes", "cd src && rm *", "find . -name '*.py' -delete", "rm -rf ."),
        *(
            "mv data x && rm -rf x",
            'rm -rf "$FOLDER"',
            "git restore src/a.py",
            "git checkout src",
            "git checkout -- '*.py'",
        ),
        *(
            "git -C docs reset --hard",
            "git clean -fd",
            "git clean -fdX",
            "git checkout HEAD lib",
            "git switch -f merged",
        ),
    ]
    assert asking(session, lines) == lines
    assert "unsaved work in data/rows.csv" in pending(session, "rm -rf data").reason
    recoverable = [
        "rm src/a.py",
        "cp src/b.py src/a.py",
        "rm -rf docs",
        "git restore src/b.py lib",
        "git clean -f docs",
    ]
    assert asking(session, recoverable) == []


def test_what_no_checkpoint_holds_asks(repository):
    lines = ["git branch -D unmerged", "git branch -D merged unmerged", "git reset --hard HEAD~1", "git stash drop"]
    lines += ["git push -f", "git push origin :x", "rm -rf .git", "rm -rf ..", "git submodule foreach git reset --hard"]
    assert asking(repository(), lines) == lines


def test_moving_a_branch_asks_only_if_commits_are_left_behind(repository):
    forms = ["branch -f {} main", "branch -M main {}", "checkout -B {}", "switch -C {}", "update-ref -d refs/heads/{}"]
    lines = {name: [f"git {form.format(name)}" for form in forms] for name in ("unmerged", "merged", "new")}
    harmless = [*lines["merged"], *lines["new"], "git branch -D new", "git branch -f unmerged unmerged"]
    assert asking(repository(), [*lines["unmerged"], *harmless]) == lines["unmerged"]


def test_clearing_the_way_and_cleaning_up_do_not_ask_without_git(root, open_session):
    lay_out(root, {"src/a.c": "work\n", "src/a.o": "x", "build/a": "x", "dist/a.whl": "x"})
    lines = ["rm -rf build dist", "rm src/*.o", "rm -rf old && mv src old", "find . -empty -type d -delete"]
    assert asking(open_session(backend=Sandboxed()), [*lines, "rm -rf src"]) == ["rm -rf src"]


def test_a_file_past_the_limit_asks_even_alone(repository, root):
    with open(root / "huge.bin", "wb") as file:
        file.truncate(4 << 30)
    lines = ["rm huge.bin", "echo > huge.bin", "cp src/a.py huge.bin"]
    assert asking(repository(), [*lines, "echo >> huge.bin", "mv huge.bin other.bin", "chmod +x huge.bin"]) == lines


def test_what_the_session_made_goes_unasked(repository):
    session = repository()
    session.call("Write", {"file_path": "written/a.txt", "content": "a\n"})
    session.call("Edit", {"file_path": "src/a.py", "old_string": "old", "new_string": "new"})
    session.call("Bash", {"command": "mkdir made && echo a > made/a.txt"})
    assert asking(session, ["rm -rf written made", "git clean -fd", "git restore src/a.py", "git reset --hard"]) == []


def test_a_file_that_the_user_has_saved_since_is_no_longer_the_sessions(repository, root):
    session = repository()
    session.call("Bash", {"command": "mkdir made && echo a > made/a.txt"})
    lay_out(root, {"made/a.txt": "the user's\n"})
    assert asking(session, ["rm -rf made"]) == ["rm -rf made"]


def test_without_checkpoints_gits_destructive_commands_always_ask(repository):
    lines = ["git reset --hard", "git clean -f", "git restore src"]
    assert asking(repository(checkpoints=False), [*lines, "git checkout merged", "rm src/a.py"]) == lines
