"""Edit accuracy on real changes: `python benchmarks/accuracy.py [--releases second] [--seed N] [--show]`.

Each change is sent with each kind of drift: as a patch, as a string edit of whole lines, and as one that starts and
ends inside a line. The result is right if it has exactly the wanted bytes, or is a refusal where one is due. It is
wrong if it reports success with other bytes. The target is 99% right in every kind, and nothing wrong.

Two sorts of request are left out, and counted. One has old lines that, blanks aside, stand at several places in the
file, so that it does not say which it means. The other has drifted into text that the file has exactly, so that it is
no longer a drifted request.
"""

import argparse
import difflib
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from random import Random

from accuracy_changes import RELEASES, Sample, new_lines, old_lines, samples
from accuracy_drifts import MUST_LAND, MUST_REFUSE, Drift, Trial, crlf_file, exact, no_final_newline

from toolkind.errors import Failure
from toolkind.patch import apply_to_text
from toolkind.text.replace import replace

FORMS = ("patch", "string", "mid-line")
TARGET = 0.99


def has_one_place(sample: Sample) -> bool:
    def bare(lines: list[str]) -> str:
        return "\n".join(filter(None, ("".join(line.split()) for line in lines)))

    text, old = bare(sample.lines), bare(old_lines(sample.rows))
    return bool(old) and text.find(old) == text.rfind(old)


def string_edit(trial: Trial, form: str, rng: Random) -> tuple[str, str] | None:
    rows = list(trial.sent)
    if form == "mid-line":
        # The first and last lines lose their outer word, if they are unchanged and have two more.
        first, last = (
            re.fullmatch(r"\s*\S+\s+(\S+\s+\S.*)", rows[0][1]),
            re.fullmatch(r"(.*\S\s+\S+)\s+\S+", rows[-1][1]),
        )
        # With its start, the first line loses all sign of its indentation or number, so another line must show them.
        if first and rows[0][0] == " " and _depth_shows_below(trial.sample):
            rows[0] = " ", first[1]
        if last and rows[-1][0] == " ":
            rows[-1] = " ", last[1]
        if rows == trial.sent or not has_one_place(trial.sample._replace(rows=_cut_alike(trial, rows))):
            return None
    ended = (
        not new_lines(rows) or not old_lines(trial.sample.rows)[-1].strip() or (form == "string" and rng.random() < 0.5)
    )
    old, new = ("\n".join([*lines, *[""] * ended]) for lines in (old_lines(rows), new_lines(rows)))
    return (old, new) if old != new else None


def _depth_shows_below(sample: Sample) -> bool:
    first, *others = old_lines(sample.rows)
    depth = re.match(r"\t| {,4}", first)[0]
    return any(line.strip() and line.startswith(depth) for line in others)


def _cut_alike(trial: Trial, rows: list[tuple[str, str]]) -> list[tuple[str, str]]:
    meant = list(trial.sample.rows)
    if rows[0] != trial.sent[0]:
        meant[0] = " ", " ".join(meant[0][1].split()[1:])
    if rows[-1] != trial.sent[-1]:
        meant[-1] = " ", " ".join(meant[-1][1].split()[:-1])
    return meant


def attempts(trial: Trial, rng: Random) -> Iterator[tuple[str, bool, object, str | Failure]]:
    """For each form: whether the file has the old text exactly, the request, and the new text or the refusal."""
    before = trial.sample.before
    flat = "\n" + before.replace("\r\n", "\n").removesuffix("\n") + "\n"
    for form in FORMS:
        try:
            if form == "patch":
                verbatim = "\n".join(["", *old_lines(trial.sent), ""]) in flat
                body = "".join(f"{tag}{line}\n" for tag, line in trial.sent)
                request = f"*** Begin Patch\n*** Update File: file\n@@\n{body}*** End Patch\n"
                yield form, verbatim, request, apply_to_text(before, request)
            elif request := string_edit(trial, form, rng):
                verbatim = request[0] in flat[1:]
                yield form, verbatim, request, replace(before, *request).text
        except Failure as failure:
            yield form, verbatim, request, failure


def score(drift: Drift, changes: list[Sample], rng: Random, show: bool) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for sample in changes:
        trial = drift(Trial(sample, sample.rows), rng)
        for form, verbatim, request, result in attempts(trial, rng) if trial else ():
            if verbatim and drift not in (exact, crlf_file, no_final_newline):
                verdict = "not drifted"
            elif isinstance(result, Failure):
                verdict = "right" if drift in MUST_REFUSE else "refused"
            else:
                verdict = "right" if drift in MUST_LAND and result == trial.sample.after else "wrong"
            counts[form, verdict] += 1
            if show and verdict in ("refused", "wrong"):
                print(f"--- {verdict}: {drift.__name__}, {form}, {sample.name}:{sample.start + 1}\n{request!r}")
                print(result if isinstance(result, Failure) else _difference(trial.sample.after, result))
    return counts


def _difference(wanted: str, got: str) -> str:
    return "\n".join(map(repr, list(difflib.unified_diff(wanted.split("\n"), got.split("\n"), n=1))[2:]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--releases", choices=RELEASES, default="main", help="which set of wheels")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", action="store_true", help="print each miss")
    options = parser.parse_args()
    rng = Random(options.seed)
    everything = samples(options.releases, rng)
    changes = list(filter(has_one_place, everything))
    suffixes = Counter(PurePosixPath(sample.name).suffix or "none" for sample in changes)
    print(f"{len(changes)} changes ({len(everything) - len(changes)} more have several places):", end=" ")
    print(", ".join(f"{suffix} {count}" for suffix, count in suffixes.most_common()))
    print(f"{'right, of the requests sent':34}" + "".join(f"{form:>18}" for form in FORMS) + "  wrong  not drifted")
    met = True
    for drift in (*MUST_LAND, *MUST_REFUSE):
        counts = score(drift, changes, rng, options.show)
        row = f"{'refuse: ' * (drift in MUST_REFUSE) + drift.__name__.replace('_', ' '):34}"
        for form in FORMS:
            right, sent = counts[form, "right"], sum(counts[form, verdict] for verdict in ("right", "refused", "wrong"))
            row += f"{right / sent:>10.1%} of {sent:<4}" if sent else f"{'none':>18}"
            met &= right >= TARGET * sent
        wrong, same = (sum(counts[form, verdict] for form in FORMS) for verdict in ("wrong", "not drifted"))
        print(f"{row}{wrong:7}{same:13}")
        met &= not wrong
    print(f"Target ({TARGET:.0%} right in every kind, none wrong): {'met' if met else 'missed'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
