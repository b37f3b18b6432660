"""Edits and reads on disk through `Session`, beside Codex's program, pydantic-ai-harness and deepagents."""

import asyncio
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from codex_cli_bin import bundled_codex_path
from deepagents.backends.filesystem import FilesystemBackend
from patch_speed import hunks, real_lines
from pydantic_ai_harness.filesystem import FileSystem
from timing import Row, compare

from toolkind import Session

SIZES = (200, 5_000, 100_000)


def succeed(session: Session, tool: str, arguments: object) -> None:
    result = session.call(tool, arguments)
    assert not result.is_error, result.text


def patch_row(root: Path, count: int) -> Row:
    lines = real_lines(count)
    data = "\n".join([*lines, ""]).encode()
    patch = f"*** Begin Patch\n*** Update File: f.py\n{hunks(lines)}*** End Patch"
    with tempfile.TemporaryDirectory() as home, Session(root, "codex") as session:
        program = Path(home, "apply_patch")
        program.symlink_to(bundled_codex_path())
        return compare(
            f"patch on disk, {count:,} lines",
            "Codex's apply_patch",
            lambda: succeed(session, "apply_patch", patch),
            lambda: subprocess.run([program, patch], cwd=root, env={"HOME": home}, check=True, capture_output=True),
            4,
            reset=lambda: lay_down(root / "f.py", data),
        )


def edit_rows(root: Path, count: int) -> Iterator[Row]:
    lines = real_lines(count)
    text = "\n".join([*lines, ""])
    quotes = ("\n".join(lines[at : at + 3]) for at in range(count // 2, count))
    old = next(quote for quote in quotes if text.count(quote) == 1)
    new, data = old + "  # changed", text.encode()
    peer = FileSystem(root_dir=root).get_toolset()
    with Session(root, "claude") as session, asyncio.Runner() as runner:
        loop = runner.get_loop()
        beside_peer = partial(
            compare,
            beside="pydantic-ai-harness",
            theirs=lambda: loop.run_until_complete(peer.edit_file("f.py", old, new)),
            reset=lambda: lay_down(root / "f.py", data),
        )
        arguments = {"file_path": "f.py", "old_string": old, "new_string": new}
        edit = partial(succeed, session, "Edit", arguments)
        yield beside_peer(f"string edit on disk, {count:,} lines", ours=edit, target=2)
        with Session(root, "claude") as other:

            def edit_another_file_first() -> None:
                (root / "other.py").unlink(missing_ok=True)
                succeed(other, "Write", {"file_path": "other.py", "content": f"{time.time_ns()}\n"})
                lay_down(root / "f.py", data)

            first = partial(succeed, other, "Edit", arguments)
            work = f"a file's first edit, which copies all of it, {count:,} lines"
            yield beside_peer(work, ours=first, target=None, reset=edit_another_file_first)
        floor = partial(replace_bare, root / "f.py", old.encode(), new.encode())
        yield beside_peer(f"a bare read, write and rename, {count:,} lines", ours=floor, target=None)


def replace_bare(path: Path, old: bytes, new: bytes) -> None:
    """The least that an atomic edit can cost, with no guard at all."""
    temporary = path.with_suffix(".tmp")
    temporary.write_bytes(path.read_bytes().replace(old, new, 1))
    temporary.replace(path)


def lay_down(path: Path, data: bytes) -> None:
    """A new file each time: overwriting one makes ext4 start a flush, which the next timing would wait for.

    Its last line is new too, so that every edit starts from a content that the store has not seen. Of a large one, the
    store then writes only what differs from the content before it.
    """
    path.unlink(missing_ok=True)
    path.write_bytes(data + b"# %d\n" % time.time_ns())


def read_rows(root: Path) -> Iterator[Row]:
    lines = real_lines(100_000)
    block = "\n".join([*lines, ""]).encode()
    copies = 100_000_000 // len(block) + 1
    (root / "big.py").write_bytes(block * copies)
    peer = FilesystemBackend(root, max_file_size_mb=200)
    with Session(root, "codex") as session:
        for where, first, target in (("start", 1, 50), ("middle", copies * len(lines) // 2, 5)):
            arguments = {"file_path": "big.py", "offset": first, "limit": 2000}
            assert peer.read("/big.py", first - 1, 2000).error is None
            tracemalloc.start()
            succeed(session, "read_file", arguments)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield compare(
                f"2,000 lines from the {where} of 100 MB (peak {peak / 1e6:.1f} MB)",
                "deepagents",
                lambda arguments=arguments: succeed(session, "read_file", arguments),
                lambda first=first: peer.read("/big.py", first - 1, 2000),
                target,
            )


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        yield from (patch_row(root, count) for count in SIZES)
        yield from (row for count in SIZES for row in edit_rows(root, count))
        yield from read_rows(root)
