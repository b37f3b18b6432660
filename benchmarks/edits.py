"""Edits that fail, hashline edits and patches of many sections, on disk through `Session`."""

import asyncio
import subprocess
import tempfile
import tracemalloc
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from codex_cli_bin import bundled_codex_path
from files import lay_down, succeed
from patch_speed import hunks, real_lines
from pydantic_ai import ModelRetry
from pydantic_ai_harness.filesystem import FileSystem
from timing import Row, compare

from toolkind import Session

LINES = 100_000
HUGE_BYTES = 120 << 20


def refused(session: Session, tool: str, arguments: object, hint: str) -> None:
    result = session.call(tool, arguments)
    assert result.is_error and hint in result.text, result.text


def unique_line(lines: list[str]) -> int:
    """The index of a long line near the middle, which the file has only once."""
    text = "\n".join(lines)
    return next(n for n in range(len(lines) // 2, len(lines)) if len(lines[n]) > 40 and text.count(lines[n]) == 1)


def failed_edit_row(root: Path, lines: list[str]) -> Row:
    """The middle one of three lines is misremembered. The peak of memory is taken in a file near the size limit."""
    at, data = unique_line(lines), "\n".join([*lines, ""]).encode()
    old, new = ("\n".join([lines[at - 1], lines[at] + ending, lines[at + 1]]) for ending in (" or 0", " or 1"))
    (root / "f.py").write_bytes(data)
    (root / "huge.py").write_bytes(data * (HUGE_BYTES // len(data)))
    peer = FileSystem(root_dir=root).get_toolset()
    with Session(root, "claude") as session, asyncio.Runner() as runner:

        def ours(path: str) -> None:
            refused(session, "Edit", {"file_path": path, "old_string": old, "new_string": new}, lines[at])

        def theirs() -> None:
            with suppress(ModelRetry, ValueError):
                runner.get_loop().run_until_complete(peer.edit_file("f.py", old, new))

        tracemalloc.start()
        ours("huge.py")
        peak = tracemalloc.get_traced_memory()[1] / (root / "huge.py").stat().st_size
        tracemalloc.stop()
        assert peak <= 4, f"A failed edit took {peak:.1f} times the file's size in memory."
        work = f"a failed edit with its hint, {LINES:,} lines (in 120 MiB, a peak of {peak:.1f} times the size)"
        return compare(work, "pydantic-ai-harness", partial(ours, "f.py"), theirs, 0.5)


def failed_patch_row(root: Path, lines: list[str]) -> Row:
    (root / "f.py").write_text("\n".join([*lines, ""]), encoding="utf-8")
    body = hunks(lines).replace("\n-", "\n-missing ", 1)
    patch = f"*** Begin Patch\n*** Update File: f.py\n{body}*** End Patch"
    with tempfile.TemporaryDirectory() as home, Session(root, "codex") as session:
        program = Path(home, "apply_patch")
        program.symlink_to(bundled_codex_path())
        return compare(
            f"a patch that does not fit, {LINES:,} lines, on disk",
            "Codex's apply_patch",
            lambda: refused(session, "apply_patch", patch, "The nearest text"),
            lambda: subprocess.run([program, patch], cwd=root, env={"HOME": home}, capture_output=True),
            4,
        )


def hashline_row(root: Path, lines: list[str]) -> Row:
    """Each edit follows a read of its line, as a hashline edit must."""
    at, data = unique_line(lines), "\n".join([*lines, ""]).encode()
    new, window = lines[at] + "  # changed", {"offset": at + 1, "limit": 1}
    with Session(root, "grok_build_hashline") as hashline, Session(root, "claude") as claude:

        def reset() -> str:
            lay_down(root / "f.py", data)
            succeed(claude, "Read", {"file_path": "f.py", **window})
            return hashline.call("hashline_read", {"target_file": "f.py", **window}).text.partition("→")[0]

        edits = [{"op": "replace", "anchor": reset(), "content": new}]
        return compare(
            f"a hashline edit, {LINES:,} lines",
            "a string edit",
            partial(succeed, hashline, "hashline_edit", {"file_path": "f.py", "edits": edits}),
            partial(succeed, claude, "Edit", {"file_path": "f.py", "old_string": lines[at], "new_string": new}),
            0.5,
            reset=reset,
        )


def sections_row(root: Path) -> Row:
    """Each section changes one line, and the file has as many lines as the patch has sections."""

    def reset() -> None:
        for count in (200, 2000):
            lay_down(root / f"{count}.py", "".join(f"value_{n} = {n}\n" for n in range(count)).encode())

    def patch(count: int) -> str:
        sections = (f"*** Update File: {count}.py\n@@\n-value_{n} = {n}\n+value_{n} = -{n}\n" for n in range(count))
        return f"*** Begin Patch\n{''.join(sections)}*** End Patch"

    with Session(root, "codex") as session:
        many, few = (partial(succeed, session, "apply_patch", patch(count)) for count in (2000, 200))
        return compare("a patch of 2,000 sections for one path", "200 sections", many, few, 1 / 12, reset=reset)


def rows() -> Iterator[Row]:
    lines = real_lines(LINES)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        yield failed_edit_row(root, lines)
        yield failed_patch_row(root, lines)
        yield hashline_row(root, lines)
        yield sections_row(root)
