"""Grep and glob through a session, with ripgrep and without, beside bare ripgrep doing the same work."""

import os
import random
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from timing import Row, compare

from toolkind import Session

FILES = 10_000
WORDS = ["request", "value", "config", "result", "items", "handler", "parse", "build", "cache", "index", "token"]

# What is measured, the call, and the ripgrep arguments that find the same in the same order.
JOBS = [
    ("grep, few hits", "grok_build", "grep", {"pattern": "zebra_fish"}, ["-n", "zebra_fish"]),
    ("grep, any case", "grok_build", "grep", {"pattern": "ZEBRA_fish", "-i": True}, ["-ni", "ZEBRA_fish"]),
    (
        "grep, a regex",
        "opencode",
        "grep",
        {"pattern": r"def \w+_fish\(.*\)"},
        ["-n", "--hidden", r"def \w+_fish\(.*\)"],
    ),
    ("grep, a choice", "codex", "grep_files", {"pattern": r"\b(zebra|okapi)_fish"}, ["-l", r"\b(zebra|okapi)_fish"]),
    ("grep, many hits", "opencode", "grep", {"pattern": "return"}, ["-n", "--hidden", "return"]),
    (
        "Grep, many hits by path",
        "claude",
        "Grep",
        {"pattern": "return", "output_mode": "content"},
        ["-n", "--hidden", "return"],
    ),
    ("Grep, counts", "claude", "Grep", {"pattern": "return", "output_mode": "count"}, ["-c", "--hidden", "return"]),
    ("Grep, many files by time", "claude", "Grep", {"pattern": "return"}, ["-l", "--sortr=modified", "return"]),
    ("glob, few files", "opencode", "glob", {"pattern": "**/*.toml"}, ["--files", "-g", "**/*.toml"]),
    ("Glob, few files", "claude", "Glob", {"pattern": "**/*.toml"}, ["--files", "-uu", "-g", "**/*.toml"]),
    ("Glob, many files by time", "claude", "Glob", {"pattern": "*.py"}, ["--files", "--sort=modified", "-g", "*.py"]),
    ("Glob, many files, rg unsorted", "claude", "Glob", {"pattern": "*.py"}, ["--files", "-uu", "-g", "*.py"]),
]


def lay_out(root: Path) -> None:
    rng = random.Random(0)
    functions = ["def {}_{}({}):\n    return {}.{}\n\n".format(*rng.choices(WORDS, k=5)) for _ in range(500)]
    (root / ".git").mkdir(parents=True)
    (root / ".gitignore").write_text("build/\n*.log\n")
    for number in range(FILES):
        path = root / f"package{number % 20}/module{number % 500}/file{number}.{'py' if number % 499 else 'toml'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        rare = "def zebra_fish(tank): ...\n" * (number % 997 == 0)
        path.write_text("".join(rng.choices(functions, k=rng.randint(5, 120))) + rare)


def measure(tree: str, root: str, ripgrep: str) -> Iterator[Row]:
    for work, namespace, tool, arguments, options in JOBS:
        with Session(root, namespace) as session:

            def ours(session: Session = session, tool: str = tool, arguments: object = arguments) -> None:
                result = session.call(tool, arguments)
                assert not result.is_error, result.text

            def bare(options: list[str] = options) -> None:
                subprocess.run([ripgrep, "--no-config", *options, "."], cwd=root, capture_output=True)

            yield compare(f"{work}, {tree}", "bare ripgrep", ours, bare, 1 / 1.3)
            with patch.dict(os.environ, PATH="/nonexistent"):
                row = compare(f"{work}, {tree}, in process", "bare ripgrep", ours, bare, 1 / 6)
            yield row


def rows() -> Iterator[Row]:
    ripgrep = shutil.which("rg")
    if ripgrep is None:
        raise RuntimeError("This benchmark needs ripgrep on the PATH.")
    with TemporaryDirectory() as root:
        lay_out(Path(root))
        yield from measure(f"{FILES:,} files", root, ripgrep)
    yield from measure("site-packages", sysconfig.get_path("purelib"), ripgrep)
