"""Timing two pieces of work side by side, so that noise falls on both alike."""

import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

Work = Callable[[], object]


class Row(NamedTuple):
    work: str
    beside: str
    ours: float
    """Seconds, like `theirs`."""
    theirs: float
    target: float | None
    """The least `theirs / ours` that meets the target. "At most twice their time" is 0.5."""

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def compare(
    work: str, beside: str, ours: Work, theirs: Work, target: float | None, *, reset: Work | None = None
) -> Row:
    """Median times over alternating runs: one to warm up, then at least five, for about a second in all.

    `reset` runs, untimed, before each.
    """
    samples: tuple[list[float], list[float]] = ([], [])
    deadline = time.perf_counter() + 1
    while len(samples[0]) < 6 or time.perf_counter() < deadline:
        for run, times in zip((ours, theirs), samples, strict=True):
            if reset:
                reset()
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
    return Row(work, beside, median(samples[0][1:]), median(samples[1][1:]), target)


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.0f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.1f} ms"
