"""Edit accuracy on real changes: `python benchmarks/accuracy.py [--releases NAME] [--peers] [--show]`.

Each change is sent with each kind of drift: as a patch, as a string edit of whole lines, and as one that starts and
ends inside a line. The result is right if it has exactly the wanted bytes, or is a refusal where one is due. It is
wrong if it reports success with other bytes. Nothing may be wrong, and 99% must be right in every kind and form, or 90%
in the kinds where a request often has a second reading.

Some requests do not determine their result, which is judged from the request and the file alone. They have a table of
their own, by reason. For them a refusal is right too, and so are bytes that differ only in trailing blanks, or that an
exact request asks for.
"""

import argparse
import difflib
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import PurePosixPath
from random import Random
from typing import NamedTuple

import accuracy_drifts
import accuracy_mistakes
from accuracy_changes import RELEASES, Row, Sample, new_lines, old_lines, samples, without_blanks
from accuracy_drifts import FORMS, Drift, Trial

from toolkind.errors import Failure
from toolkind.patch import apply_to_text
from toolkind.text.non_content import find_non_content
from toolkind.text.replace import replace

VERDICTS = ("right", "refused", "wrong")
MUST_REFUSE = [*accuracy_drifts.MUST_REFUSE, *accuracy_mistakes.MUST_REFUSE]
TARGETS: dict[Drift, float] = {
    **dict.fromkeys([*accuracy_drifts.MUST_LAND, *accuracy_mistakes.MUST_LAND], 0.99),
    **dict.fromkeys([*accuracy_drifts.SHOULD_LAND, *accuracy_mistakes.SHOULD_LAND], 0.90),
    **dict.fromkeys(MUST_REFUSE, 1.0),
}
EXACT_FOR_ANOTHER = "the drifted request is an exact one, for another change"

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
    patch = f"*** Begin Patch\n*** Update File: file\n{trial.opening}{body}*** End Patch\n"
    sides = old_lines(trial.sent), new_lines(trial.sent), old_lines(trial.sample.rows)
    if "patch" in trial.forms:
        yield Request("patch", (patch,), *("\n".join(["", *lines, ""]) for lines in sides), trial.doubt)
    if "string" in trial.forms:
        yield _string_edit("string", trial, trial.sent, trial.sample.rows, ended=rng.random() < 0.5)
    if "mid-line" in trial.forms and (cut := _mid_line(trial)):
        yield cut


def _string_edit(form: str, trial: Trial, sent: list[Row], meant: list[Row], *, ended: bool) -> Request:
    sides = old_lines(sent), new_lines(meant if trial.old_text_only else sent), old_lines(meant)
    last = sides[2][-1]
    # Without its line break, one line would not ask for the blanks at its end to go too.
    ended = ended or not new_lines(sent) or not last.strip() or (len(sides[2]) == 1 and last != last.rstrip())
    old, new, meant_old = ("\n".join([*lines, *[""] * ended]) for lines in sides)
    doubt = trial.doubt or trial.string_doubt
    if old == new or (trial.forms == FORMS and _spared_lines(sent, meant)):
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
    if trial.is_exact_on_purpose or trial.forms == ("patch",):
        return request.doubt
    sample = trial.sample._replace(newline="\n", terminated=True)
    text, wanted = "\n" + sample.before, "\n" + sample.after
    bare, meant = without_blanks(text), without_blanks(request.meant)
    if request.old in text:
        alone = drift not in MUST_REFUSE and text.count(request.old) == 1
        if not (alone and text.replace(request.old, request.new) == wanted):
            return EXACT_FOR_ANOTHER
    if drift not in MUST_REFUSE and (not meant or bare.find(meant) != bare.rfind(meant)):
        return "with a word cut off each end, the text stands in several places"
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


def verdict_on(result: str | Exception, drift: Drift, wanted: str, doubt: str) -> str:
    if isinstance(result, Exception):
        return "right" if drift in MUST_REFUSE else "refused"
    if doubt == EXACT_FOR_ANOTHER:
        return "right"
    if doubt:
        result, wanted = (re.sub(r"[ \t]+(?=\r?\n|\Z)", "", text) for text in (result, wanted))
    return "right" if drift not in MUST_REFUSE and result == wanted else "wrong"


def judge(
    drift: Drift, trial: Trial, rng: Random, peers: dict[str, Peer], show: list[str]
) -> Iterator[tuple[str, str]]:
    """For each request, its column or else the reason why it does not determine its result, and the verdict."""
    sample = trial.sample
    before, after = sample.before, sample.after
    for request in requests(trial, rng):
        doubt, result = doubt_about(request, drift, trial), send(request, before)
        verdict = verdict_on(result, drift, after, doubt)
        if verdict in show and not (doubt and verdict == "refused"):
            print(f"--- {verdict}: {drift.__name__}, {request.form}, {sample.name}:{sample.start + 1} {doubt}")
            print(
                request.arguments,
                result.problem if isinstance(result, Failure) else _difference(after, result),
                sep="\n",
            )
        yield doubt or request.form, verdict
        if request.form == "patch" and not doubt:
            for name, peer in peers.items():
                yield name, verdict_on(send_to_peer(peer, request, before), drift, after, doubt)


def is_taken_for_non_content(sample: Sample) -> bool:
    """Whether the real change would be refused as no file content: as a string edit, as a patch or as a whole file."""
    old, new = ("\n".join(side(sample.rows)) for side in (old_lines, new_lines))
    added = "\n".join(line for tag, line in sample.rows if tag == "+")
    return any(find_non_content(*texts) for texts in ((old, new), (old, new, added), (sample.before, sample.after)))


def _difference(wanted: str, got: str) -> str:
    return "\n".join(map(repr, list(difflib.unified_diff(wanted.split("\n"), got.split("\n"), n=1))[2:]))


def scored(counts: Counts, column: str) -> int:
    return sum(counts[column, verdict] for verdict in VERDICTS)


def our_wrong(counts: Counts, peers: Collection[str]) -> int:
    return sum(count for (group, verdict), count in counts.items() if verdict == "wrong" and group not in peers)


def table_row(kind: str, counts: Counts, columns: list[str]) -> str:
    row = f"{kind:44}"
    for column in columns:
        sent = scored(counts, column)
        row += f"{counts[column, 'right'] / sent:>10.1%} of {sent:<5}" if sent else f"{'none':>19}"
    wrong = our_wrong(counts, columns[len(FORMS) :])
    return f"{row}{wrong:11}{sum(count for (group, _), count in counts.items() if group not in columns):12}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--releases", choices=RELEASES, default="development", help="which set of wheels")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--peers", action="store_true", help="send the scored patches to two other libraries too")
    parser.add_argument("--show", nargs="+", choices=VERDICTS, default=[], help="print each request with that verdict")
    parser.add_argument("--kinds", default="", help="run only the kinds whose names match this pattern")
    options = parser.parse_args()
    rng, peers = Random(options.seed), load_peers() if options.peers else {}
    changes, columns = samples(options.releases, rng), [*FORMS, *peers]
    suffixes = Counter(PurePosixPath(sample.name).suffix or "none" for sample in changes)
    print(f"{len(changes)} changes:", ", ".join(f"{suffix} {count}" for suffix, count in suffixes.most_common()))
    print(f"{'right, of the requests':44}", *(f"{name:>18}" for name in columns), "ours wrong    in doubt")
    totals: Counts = Counter()
    missed = []
    for drift, target in TARGETS.items():
        if not re.search(options.kinds, drift.__name__):
            continue
        rng = Random(f"{options.seed} {drift.__name__}")
        trials = filter(None, (drift(Trial(sample, sample.rows), rng) for sample in changes))
        counts = Counter(outcome for trial in trials for outcome in judge(drift, trial, rng, peers, options.show))
        totals += counts
        kind = drift.__name__.replace("_", " ")
        if our_wrong(counts, peers) or any(counts[form, "right"] < target * scored(counts, form) for form in FORMS):
            missed.append(kind)
        print(table_row(f"refuse: {kind}" if drift in MUST_REFUSE else kind, counts, columns))
    print(f"\n{'totals, and the requests in doubt':78}{'right':>10}{'refused':>10}{'wrong':>10}")
    for group in (*columns, *sorted({group for group, _ in totals} - {*columns})):
        print(f"{group:78}" + "".join(f"{totals[group, verdict]:10}" for verdict in VERDICTS))
    taken = [sample.name for sample in changes if is_taken_for_non_content(sample)]
    print(f"Real changes that would be refused as no file content: {len(taken)}", *taken)
    print(f"Targets missed: {', '.join(missed) or 'none'}")
    return int(bool(missed or taken))


if __name__ == "__main__":
    sys.exit(main())
