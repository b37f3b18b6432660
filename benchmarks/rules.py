"""What rule files cost a read that brings none."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from pathlib import Path

from timing import Row, compare

from toolkind import Session
from toolkind.backend.local.backend import LocalBackend
from toolkind.backend.watch import StatWatch, Watch

RULES = 500
SHAPES = (
    "packages/p{n}/**/*.{{ts,tsx}}",
    "**/*.kind{n}",
    "src/area{n}/**/*.py, !**/test_*.py",
    "**/*widget{n}*",
    "src/**/gen_{n}_*.py",
)


class _WithoutInotify(LocalBackend):
    """As on macOS and network file systems, or once the system's limit on watches is used up."""

    def watch(self, paths: Sequence[str] = ()) -> Watch:
        return StatWatch(paths)


def _lay_out(root: Path, paths: list[str], rules: int) -> None:
    files = dict.fromkeys(paths, "value = 1\n" * 20)
    for n in range(rules):
        globs = SHAPES[n % len(SHAPES)].format(n=n)
        files[f".cursor/rules/rule{n}.mdc"] = f"---\ndescription: Rule {n}\nglobs: {globs}\n---\nKeep to rule {n}.\n"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def _reads(session: Session, paths: list[str]) -> Callable[[], None]:
    upcoming = cycle(paths)

    def read() -> None:
        result = session.call("Read", {"file_path": next(upcoming)})
        assert not result.is_error and "Keep to" not in result.text

    return read


def rows() -> Iterator[Row]:
    many = [f"src/part{n % 40}/layer{n % 7}/module_{n}.py" for n in range(3000)]
    with tempfile.TemporaryDirectory() as folder:
        ruled, bare = Path(folder, "ruled"), Path(folder, "plain")
        _lay_out(ruled, [*many, "src/area2/a.py"], RULES)
        _lay_out(bare, many, 0)
        for work, paths, backend in (
            (f"Read one file, with {RULES} rules", many[:1], LocalBackend),
            (f"Read {len(many):,} files in turn, with {RULES} rules", many, LocalBackend),
            # To notice a rule that was just saved, each read must stat them all.
            (f"Read one file, with {RULES} rules and no inotify", many[:1], _WithoutInotify),
        ):
            with Session(ruled, backend=backend()) as ours, Session(bare, backend=backend()) as theirs:
                assert "Keep to rule 2." in ours.call("Read", {"file_path": "src/area2/a.py"}).text
                yield compare(work, "no rules", _reads(ours, paths), _reads(theirs, paths), None)
