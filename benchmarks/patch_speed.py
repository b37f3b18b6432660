"""Patches in memory, beside codex-apply-patch (Rust) and the `apply_diff` of openai-agents."""

import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from agents.apply_diff import apply_diff
from codex_apply_patch import apply_patch_in_memory
from timing import Row, compare

from toolkind.errors import Failure
from toolkind.patch import apply_to_text

RUST = "codex-apply-patch"


@cache
def real_lines(count: int) -> list[str]:
    """Source code from the standard library."""
    lines: list[str] = []
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        lines += path.read_text(encoding="utf-8").splitlines()
    return lines[:count]


def hunks(lines: list[str], drift: Callable[[str], str] = str, shares: Sequence[float] = (0.25, 0.5, 0.9)) -> str:
    """Hunks that far down the file, which each change a line that it has only once."""
    body = ""
    for share in shares:
        at = next(n for n in range(int(len(lines) * share), len(lines)) if lines.count(lines[n]) == 1)
        rows = [(" " if n != at else "-") + drift(lines[n]) for n in range(at - 3, at + 4)]
        rows.insert(4, f"+{drift(lines[at])}  # changed")
        body += "@@\n" + "\n".join(rows) + "\n"
    return body


def beside_rust(work: str, lines: list[str], body: str, target: float, *, lands: bool) -> Row:
    text, patch = "\n".join(lines) + "\n", f"*** Begin Patch\n*** Update File: f\n{body}*** End Patch"

    def ours() -> str | None:
        with suppress(Failure):
            return apply_to_text(text, patch)

    def theirs() -> object:
        with suppress(Exception):  # it raises a plain exception for lines that it does not find
            return apply_patch_in_memory(patch, {"f": text}).files["f"]

    assert (ours() is not None) == lands, work
    return compare(f"patch in memory, {work}", RUST, ours, theirs, target)


def beside_agents(count: int, target: float) -> Row:
    lines = real_lines(count)
    text, body = "\n".join(lines) + "\n", hunks(lines)
    patch = f"*** Begin Patch\n*** Update File: f\n{body}*** End Patch"
    assert apply_to_text(text, patch) == apply_diff(text, body)
    work = f"patch in memory, {count:,} lines"
    return compare(work, "openai-agents", lambda: apply_to_text(text, patch), lambda: apply_diff(text, body), target)


def rows() -> Iterator[Row]:
    for count in (5_000, 100_000):
        lines, size = real_lines(count), f"{count:,} lines"
        yield beside_rust(f"{size}, exact", lines, hunks(lines), 2, lands=True)
        yield beside_rust(f"{size}, trailing blanks", lines, hunks(lines, lambda line: line + " "), 1, lands=True)
        yield beside_rust(f"{size}, other indentation", lines, hunks(lines, lambda line: "  " + line), 1, lands=True)
        eight = hunks(lines, lambda line: line + " ", [(n + 0.5) / 8 for n in range(8)])
        yield beside_rust(f"{size}, trailing blanks, 8 hunks", lines, eight, 1, lands=True)
        missing = hunks(lines).replace("\n-", "\n-missing ", 1)
        yield beside_rust(f"{size}, not found", lines, missing, 1, lands=False)

    same = "    total += 1"
    lines = [*[same] * 99_999, "    return total"]
    for outcome, body, lands in (
        ("exact", f" {same}\n" * 6 + "-    return total\n+    return 0\n", True),
        ("drifted", f" {same} \n" * 6 + "-    return total\n+    return 0\n", True),
        ("not found", f" {same}\n" * 6 + "-    return sum\n+    return 0\n", False),
        ("ambiguous", f" {same} \n" * 6 + f"-{same}\n+    return 0\n", False),
    ):
        yield beside_rust(f"100,000 repetitive lines, {outcome}", lines, "@@\n" + body, 2, lands=lands)

    yield beside_agents(200, 2)
    yield beside_agents(5_000, 10)
    yield beside_agents(100_000, 10)
