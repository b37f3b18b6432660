"""Edit accuracy on real changes: `python benchmarks/accuracy.py [--releases NAME] [--peers] [--show]`.

Each change is sent with each kind of drift: as a patch, as a string edit of whole lines, and as one that starts and
ends inside a line. The result is right if it has exactly the wanted bytes, or is a refusal where one is due. It is
wrong if it reports success with other bytes. The target is 99% right in every kind and form, and nothing wrong.

Some requests do not determine their result, which is judged from the request and the file alone. They are sent too,
but counted in a second table, by reason, and not towards the target.
"""

import argparse
import difflib
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from random import Random
from typing import NamedTuple

from accuracy_changes import RELEASES, Row, new_lines, old_lines, samples, without_blanks
from accuracy_drifts import MUST_LAND, MUST_REFUSE, Drift, Trial

from toolkind.errors import Failure
from toolkind.patch import apply_to_text
from toolkind.text.replace import replace

FORMS = ("patch", "string", "mid-line")
VERDICTS = ("right", "refused", "wrong")
TARGET = 0.99

Peer = Callable[[str, str], str]
Counts = Counter[tuple[str, str]]


class Request(NamedTuple):
    """`meant` is `old` without the drift. A patch's texts have line breaks around them, being whole lines."""

    form: str
    arguments: tuple[str, ...]
    old: str
    new: str
    meant: str
    doubt: str


def requests(trial: Trial, rng: Random) -> Iterator[Request]:
    body = "".join(f"{tag}{line}\n" for tag, line in trial.sent)
    patch = f"*** Begin Patch\n*** Update File: file\n@@\n{body}*** End Patch\n"
    sides = old_lines(trial.sent), new_lines(trial.sent), old_lines(trial.sample.rows)
    yield Request("patch", (patch,), *("\n".join(["", *lines, ""]) for lines in sides), trial.doubt)
    yield _string_edit("string", trial, trial.sent, trial.sample.rows, ended=rng.random() < 0.5)
    if cut := _mid_line(trial):
        yield cut


def _string_edit(form: str, trial: Trial, sent: list[Row], meant: list[Row], *, ended: bool) -> Request:
    sides = old_lines(sent), new_lines(meant if trial.old_text_only else sent), old_lines(meant)
    last = sides[2][-1]
    # Without its line break, one line would not ask for the blanks at its end to go too.
    ended = ended or not new_lines(sent) or not last.strip() or (len(sides[2]) == 1 and last != last.rstrip())
    old, new, meant_old = ("\n".join([*lines, *[""] * ended]) for lines in sides)
    doubt = trial.doubt or trial.string_doubt
    if old == new or _spared_lines(sent, meant):
        doubt = doubt or "the drift turns a removed line into one of the new text"
    return Request(form, (old, new), old, new, meant_old, doubt)


def _spared_lines(sent: list[Row], meant: list[Row]) -> bool:
    removed, meant_removed = ([line for tag, line in rows if tag == "-"] for rows in (sent, meant))
    pairs = zip(removed, meant_removed, strict=True)
    return any(line.strip() and line in new_lines(sent) and real not in new_lines(meant) for line, real in pairs) or (
        _moved_lines(sent) > _moved_lines(meant)
    )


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
        trial = trial._replace(doubt=trial.doubt or "only the part of the first line that is cut off shows the drift")
    return _string_edit("mid-line", trial, sent, meant, ended=False)


def _drift_shows_below(trial: Trial) -> bool:
    """Whether the old lines after the first show how the added lines have drifted, if they have."""
    sent, meant = ([line for tag, line in rows if tag == "+"] for rows in (trial.sent, trial.sample.rows))
    first, *others = old_lines(trial.sample.rows)
    depth = re.match(r"\t| {,4}", first)[0] if trial.reindented else ""
    return sent == meant or any(line.strip() and line.startswith(depth) for line in others)


def doubt_about(request: Request, drift: Drift, trial: Trial) -> str:
    """Why the request does not determine the wanted result; or nothing."""
    sample = trial.sample._replace(newline="\n", terminated=True)
    text, wanted = "\n" + sample.before, "\n" + sample.after
    bare, meant = without_blanks(text), without_blanks(request.meant)
    if drift in MUST_LAND and (not meant or bare.find(meant) != bare.rfind(meant)):
        return "with a word cut off each end, the text stands in several places"
    if request.old in text:
        alone = drift in MUST_LAND and text.count(request.old) == 1
        if not (alone and text.replace(request.old, request.new) == wanted):
            return "the drifted request is an exact one, for another change"
    return request.doubt


def send(request: Request, text: str) -> str | Failure:
    try:
        if request.form == "patch":
            return apply_to_text(text, *request.arguments)
        return replace(text, *request.arguments).text
    except Failure as failure:
        return failure


def load_peers() -> dict[str, Peer]:
    from agents.apply_diff import apply_diff
    from codex_apply_patch import apply_patch_in_memory

    return {
        "codex-apply-patch": lambda text, patch: apply_patch_in_memory(patch, {"file": text}).files["file"],
        "openai-agents": lambda text, patch: apply_diff(text, patch.split("\n", 2)[2].removesuffix("*** End Patch\n")),
    }


def send_to_peer(peer: Peer, request: Request, text: str) -> str | Exception:
    try:
        return peer(text, *request.arguments)
    except Exception as error:  # they refuse with plain exceptions
        return error


def verdict_on(result: str | Exception, drift: Drift, wanted: str) -> str:
    if isinstance(result, Exception):
        return "right" if drift in MUST_REFUSE else "refused"
    return "right" if drift in MUST_LAND and result == wanted else "wrong"


def judge(drift: Drift, trial: Trial, rng: Random, peers: dict[str, Peer], show: bool) -> Iterator[tuple[str, str]]:
    """For each request, its column or else the reason why it is not scored, and the verdict."""
    sample = trial.sample
    before, after = sample.before, sample.after
    for request in requests(trial, rng):
        doubt, result = doubt_about(request, drift, trial), send(request, before)
        verdict = verdict_on(result, drift, after)
        if show and not doubt and verdict != "right":
            print(f"--- {verdict}: {drift.__name__}, {request.form}, {sample.name}:{sample.start + 1}")
            print(request.arguments, result if isinstance(result, Failure) else _difference(after, result), sep="\n")
        yield doubt or request.form, verdict
        if request.form == "patch" and not doubt:
            for name, peer in peers.items():
                yield name, verdict_on(send_to_peer(peer, request, before), drift, after)


def _difference(wanted: str, got: str) -> str:
    return "\n".join(map(repr, list(difflib.unified_diff(wanted.split("\n"), got.split("\n"), n=1))[2:]))


def scored(counts: Counts, column: str) -> int:
    return sum(counts[column, verdict] for verdict in VERDICTS)


def meets_target(counts: Counts) -> bool:
    return all(counts[form, "right"] >= TARGET * scored(counts, form) and not counts[form, "wrong"] for form in FORMS)


def table_row(kind: str, counts: Counts, columns: list[str]) -> str:
    row = f"{kind:38}"
    for column in columns:
        sent = scored(counts, column)
        row += f"{counts[column, 'right'] / sent:>10.1%} of {sent:<5}" if sent else f"{'none':>19}"
    wrong = sum(counts[form, "wrong"] for form in FORMS)
    return f"{row}{wrong:11}{sum(count for (group, _), count in counts.items() if group not in columns):12}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--releases", choices=RELEASES, default="development", help="which set of wheels")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--peers", action="store_true", help="send the scored patches to two other libraries too")
    parser.add_argument("--show", action="store_true", help="print each miss")
    options = parser.parse_args()
    rng, peers = Random(options.seed), load_peers() if options.peers else {}
    changes, columns = samples(options.releases, rng), [*FORMS, *peers]
    suffixes = Counter(PurePosixPath(sample.name).suffix or "none" for sample in changes)
    print(f"{len(changes)} changes:", ", ".join(f"{suffix} {count}" for suffix, count in suffixes.most_common()))
    print(f"{'right, of the requests scored':38}", *(f"{name:>18}" for name in columns), "ours wrong  not scored")
    totals: Counts = Counter()
    met = True
    for drift in (*MUST_LAND, *MUST_REFUSE):
        trials = filter(None, (drift(Trial(sample, sample.rows), rng) for sample in changes))
        counts = Counter(outcome for trial in trials for outcome in judge(drift, trial, rng, peers, options.show))
        totals += counts
        met &= meets_target(counts)
        print(table_row("refuse: " * (drift in MUST_REFUSE) + drift.__name__.replace("_", " "), counts, columns))
    print(f"\n{'totals, and the requests not scored':78}{'as meant':>10}{'refused':>10}{'otherwise':>10}")
    for group in (*columns, *sorted({group for group, _ in totals} - {*columns})):
        print(f"{group:78}" + "".join(f"{totals[group, verdict]:10}" for verdict in VERDICTS))
    print(f"Target ({TARGET:.0%} right in every kind, none wrong): {'met' if met else 'missed'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
