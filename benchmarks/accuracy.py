"""Edit accuracy on real changes: `python benchmarks/accuracy.py [--releases NAME] [--seed N] [--show]`.

Each change is sent with each kind of drift: as a patch, as a string edit of whole lines, and as one that starts and
ends inside a line. The result is right if it has exactly the wanted bytes, or is a refusal where one is due. It is
wrong if it reports success with other bytes. The target is 99% right in every kind, and nothing wrong. The four
rows on blank lines are one rung of the ladder, and count as one kind.

Some requests do not determine their result, which is judged from the request and the file alone. They are sent too,
but counted in a second table, by reason, and not towards the target.
"""

import argparse
import difflib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from random import Random
from typing import NamedTuple

from accuracy_changes import RELEASES, Row, new_lines, old_lines, samples
from accuracy_drifts import MUST_LAND, MUST_REFUSE, UNDRIFTED, Drift, Trial

from toolkind.errors import Failure
from toolkind.patch import apply_to_text
from toolkind.text.replace import replace

FORMS = ("patch", "string", "mid-line")
VERDICTS = ("right", "refused", "wrong")
TARGET = 0.99
BLANK_LINES = "blank lines, the four rows together"


class Request(NamedTuple):
    """`meant` is its old text without the drift. Both have line breaks around them if they must be whole lines."""

    form: str
    arguments: tuple[str, ...]
    old: str
    meant: str
    doubt: str


def requests(trial: Trial, rng: Random) -> Iterator[Request]:
    body = "".join(f"{tag}{line}\n" for tag, line in trial.sent)
    patch = f"*** Begin Patch\n*** Update File: file\n@@\n{body}*** End Patch\n"
    old, meant = ("\n".join(["", *old_lines(rows), ""]) for rows in (trial.sent, trial.sample.rows))
    yield Request("patch", (patch,), old, meant, trial.doubt)
    yield _string_edit("string", trial, trial.sent, trial.sample.rows, ended=rng.random() < 0.5)
    if cut := _mid_line(trial):
        yield cut


def _string_edit(form: str, trial: Trial, sent: list[Row], meant: list[Row], *, ended: bool) -> Request:
    ended = ended or not new_lines(sent) or not old_lines(meant)[-1].strip()
    sides = old_lines(sent), new_lines(meant if trial.old_text_only else sent), old_lines(meant)
    old, new, meant_old = ("\n".join([*lines, *[""] * ended]) for lines in sides)
    doubt = trial.doubt or trial.string_doubt
    if old == new or _moved_lines(sent) > _moved_lines(meant):
        doubt = doubt or "the drift turns a removed line into its replacement"
    if "\n" not in old and old == old.rstrip() and meant_old != meant_old.rstrip():
        doubt = doubt or "the file's trailing blanks lie outside an old text of one line"
    return Request(form, (old, new), old, meant_old, doubt)


def _moved_lines(rows: list[Row]) -> int:
    removed, added = ({line for tag, line in rows if tag == wanted and line.strip()} for wanted in "-+")
    return len(removed & added)


def _mid_line(trial: Trial) -> Request | None:
    """The first and last lines lose their outer word, if they are unchanged and have two more."""
    sent, meant = list(trial.sent), list(trial.sample.rows)
    for at, pattern in ((0, r"\s*\S+\s+(\S+\s+\S.*)"), (-1, r"(.*\S\s+\S+)\s+\S+")):
        cuts = [re.fullmatch(pattern, rows[at][1]) for rows in (sent, meant)]
        if all(cuts) and sent[at][0] == meant[at][0] == " ":
            sent[at], meant[at] = ((" ", cut[1]) for cut in cuts)
    if sent == trial.sent:
        return None
    if sent[0] != trial.sent[0] and not _drift_shows_below(trial):
        trial = trial._replace(doubt=trial.doubt or "only the part of the first line that is cut off shows the depth")
    return _string_edit("mid-line", trial, sent, meant, ended=False)


def _drift_shows_below(trial: Trial) -> bool:
    """Whether the old lines after the first show how the added lines' indentation has drifted, if it has."""
    sent, meant = ([line for tag, line in rows if tag == "+"] for rows in (trial.sent, trial.sample.rows))
    first, *others = old_lines(trial.sample.rows)
    depth = re.match(r"\t| {,4}", first)[0]
    return sent == meant or any(line.strip() and line.startswith(depth) for line in others)


def doubt_about(request: Request, drift: Drift, text: str) -> str:
    """Why the request does not determine its result in this text, which has LF endings; or nothing."""
    text = "\n" + text
    if drift in UNDRIFTED:
        several = text.find(request.old) != text.rfind(request.old)
        return "the exact text stands in several places" if several else request.doubt
    if request.old in text:
        return "the drifted text is in the file exactly"
    bare, meant = _without_blanks(text), _without_blanks(request.meant)
    if drift in MUST_LAND and (not meant or bare.find(meant) != bare.rfind(meant)):
        return "blanks aside, the text stands in several places"
    return request.doubt


def _without_blanks(text: str) -> str:
    return re.sub("\n\n+", "\n", text.replace(" ", "").replace("\t", ""))


def send(request: Request, text: str) -> str | Failure:
    try:
        if request.form == "patch":
            return apply_to_text(text, *request.arguments)
        return replace(text, *request.arguments).text
    except Failure as failure:
        return failure


def judge(drift: Drift, trial: Trial, rng: Random, show: bool) -> Iterator[tuple[str, str]]:
    """For each request, its form or else the reason why it is not scored, and the verdict."""
    sample = trial.sample
    before, after, flat = sample.before, sample.after, "\n".join([*sample.lines, ""])
    for request in requests(trial, rng):
        doubt, result = doubt_about(request, drift, flat), send(request, before)
        if isinstance(result, Failure):
            verdict = "right" if drift in MUST_REFUSE else "refused"
        else:
            verdict = "right" if drift in MUST_LAND and result == after else "wrong"
        if show and not doubt and verdict != "right":
            print(f"--- {verdict}: {drift.__name__}, {request.form}, {sample.name}:{sample.start + 1}")
            print(request.arguments, result if isinstance(result, Failure) else _difference(after, result), sep="\n")
        yield doubt or request.form, verdict


def _difference(wanted: str, got: str) -> str:
    return "\n".join(map(repr, list(difflib.unified_diff(wanted.split("\n"), got.split("\n"), n=1))[2:]))


def scored(counts: Counter[tuple[str, str]], form: str) -> int:
    return sum(counts[form, verdict] for verdict in VERDICTS)


def table_row(kind: str, counts: Counter[tuple[str, str]]) -> str:
    row = f"{kind:38}"
    for form in FORMS:
        sent = scored(counts, form)
        row += f"{counts[form, 'right'] / sent:>10.1%} of {sent:<4}" if sent else f"{'none':>18}"
    wrong = sum(counts[form, "wrong"] for form in FORMS)
    return f"{row}{wrong:7}{sum(count for (group, _), count in counts.items() if group not in FORMS):12}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--releases", choices=RELEASES, default="main", help="which set of wheels")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", action="store_true", help="print each miss")
    options = parser.parse_args()
    rng = Random(options.seed)
    changes = samples(options.releases, rng)
    suffixes = Counter(PurePosixPath(sample.name).suffix or "none" for sample in changes)
    print(f"{len(changes)} changes:", ", ".join(f"{suffix} {count}" for suffix, count in suffixes.most_common()))
    print(f"{'right, of the requests scored':38}" + "".join(f"{form:>18}" for form in FORMS) + "  wrong  not scored")
    kinds: defaultdict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    totals: Counter[tuple[str, str]] = Counter()
    for drift in (*MUST_LAND, *MUST_REFUSE):
        trials = filter(None, (drift(Trial(sample, sample.rows), rng) for sample in changes))
        counts = Counter(outcome for trial in trials for outcome in judge(drift, trial, rng, options.show))
        totals += counts
        kinds[BLANK_LINES if drift.__name__.startswith("blank_line") else drift.__name__] += counts
        print(table_row("refuse: " * (drift in MUST_REFUSE) + drift.__name__.replace("_", " "), counts))
    print(table_row(BLANK_LINES, kinds[BLANK_LINES]))
    met = all(
        counts[form, "right"] >= TARGET * scored(counts, form) and not counts[form, "wrong"]
        for counts in kinds.values()
        for form in FORMS
    )
    print(f"\n{'totals, and the requests not scored':78}{'as meant':>10}{'refused':>10}{'otherwise':>10}")
    for group in (*FORMS, *sorted({group for group, _ in totals} - {*FORMS})):
        print(f"{group:78}" + "".join(f"{totals[group, verdict]:10}" for verdict in VERDICTS))
    print(f"Target ({TARGET:.0%} right in every kind, none wrong): {'met' if met else 'missed'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
