"""The ways in which a model's request drifts from the file. Each gives a trial, or None where it cannot apply."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from random import Random
from typing import NamedTuple

from accuracy_changes import Row, Sample, new_lines, old_lines, without_blanks

FORMS = ("patch", "string", "mid-line")
_BLANKS = (" ", "  ", "\t")
_MIXED = "the lines mix tabs and spaces, and the request has only one of them"


class Trial(NamedTuple):
    """`sample` is the file and the change that is meant; `sent` is that change as the model wrote it."""

    sample: Sample
    sent: list[Row]
    doubt: str = ""  # why the request does not determine the result, if it does not
    string_doubt: str = ""  # the same for a string edit alone, which does not mark its unchanged lines
    old_text_only: bool = False  # a string edit's new text is free of the drift
    reindented: bool = False
    forms: tuple[str, ...] = FORMS
    opening: str = "@@\n"  # what a patch has before the hunk's lines
    is_exact_on_purpose: bool = False  # the mistake consists in fitting exactly


Drift = Callable[[Trial, Random], Trial | None]


def _mapped(trial: Trial, alter: Callable[[str], str], tags: str = " -+") -> Trial | None:
    sent = [(tag, alter(line) if tag in tags else line) for tag, line in trial.sent]
    return trial._replace(sent=sent) if old_lines(sent) != old_lines(trial.sent) else None


def _doubted(trial: Trial | None, in_doubt: object, reason: str) -> Trial | None:
    return trial._replace(doubt=reason) if trial and in_doubt else trial


def with_row(trial: Trial, at: int, *rows: Row) -> Trial:
    return trial._replace(sent=[*trial.sent[:at], *rows, *trial.sent[at + 1 :]])


def _pick(trial: Trial, rng: Random, tags: str, pattern: str) -> tuple[int, re.Match[str]] | None:
    rows = [(at, line) for at, (tag, line) in enumerate(trial.sent) if tag in tags]
    found = [(at, match) for at, line in rows for match in re.finditer(pattern, line)]
    return rng.choice(found) if found else None


def _altered(trial: Trial, rng: Random, tags: str, pattern: str, alter: Callable[[str], str]) -> Trial | None:
    """One match of the pattern, in a line with one of the tags, is altered."""
    if not (picked := _pick(trial, rng, tags, pattern)):
        return None
    at, match = picked
    line = match.string[: match.start()] + alter(match[0]) + match.string[match.end() :]
    return with_row(trial, at, (trial.sent[at][0], line))


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _reindented(trial: Trial, alter: Callable[[str], str]) -> Trial | None:
    return _mapped(trial._replace(reindented=True), lambda line: alter(indent_of(line)) + line.lstrip(" \t"))


def _indents(trial: Trial) -> list[str]:
    return [indent_of(line) for _, line in trial.sent if line]


def exact(trial: Trial, rng: Random) -> Trial:
    return trial


def crlf_file(trial: Trial, rng: Random) -> Trial | None:
    return trial._replace(sample=trial.sample._replace(newline="\r\n")) if "\n" in trial.sample.before else None


def no_final_newline(trial: Trial, rng: Random) -> Trial | None:
    sample = trial.sample
    lines = sample.lines[: sample.stop]
    return trial._replace(sample=sample._replace(lines=lines, terminated=False)) if lines[-1] else None


def trailing_blanks_sent(trial: Trial, rng: Random) -> Trial | None:
    blanks = rng.choice(_BLANKS)
    return _mapped(trial, lambda line: line + blanks, " -")


def _shows_what_stays(rows: list[Row]) -> bool:
    """Whether the old and the new text alone show which lines are unchanged: none moves, and no copy could be one."""
    kept = [line.rstrip() for tag, line in rows if tag == " "]
    removed, added = ({line.rstrip() for tag, line in rows if tag == wanted} for wanted in "-+")

    def earliest(lines: list[str], wanted: list[str]) -> list[int]:
        rest = enumerate(lines)
        return [next(at for at, line in rest if line.rstrip() == one) for one in wanted]

    return removed.isdisjoint(added) and all(
        earliest(lines, kept) == [len(lines) - 1 - at for at in reversed(earliest(lines[::-1], kept[::-1]))]
        for lines in (old_lines(rows), new_lines(rows))
    )


def _padded_file(trial: Trial, rng: Random, spared: set[str]) -> Trial:
    sample = trial.sample
    rows = [
        (tag, line if tag == "+" or line.rstrip() in spared else line + rng.choice(_BLANKS))
        for tag, line in sample.rows
    ]
    lines = [*sample.lines[: sample.start], *old_lines(rows), *sample.lines[sample.stop :]]
    return trial._replace(sample=sample._replace(lines=lines, rows=rows))


def trailing_blanks_in_file(trial: Trial, rng: Random) -> Trial:
    doubt = (
        "" if _shows_what_stays(trial.sent) else "either of two equal lines may be the one that keeps its end blanks"
    )
    return _padded_file(trial, rng, set())._replace(string_doubt=doubt)


def trailing_blanks_on_unrepeated_lines(trial: Trial, rng: Random) -> Trial:
    counts = Counter(line.rstrip() for _, line in trial.sent)
    return _padded_file(trial, rng, {line for line, count in counts.items() if count > 1})


def shallower(trial: Trial, rng: Random) -> Trial | None:
    margin = min(_indents(trial), key=len)
    if not all(indent.startswith(margin) for indent in _indents(trial)):
        return None
    margin = rng.choice((margin, margin[:4]))
    return _mapped(trial._replace(reindented=True), lambda line: line.removeprefix(margin) if line.strip() else line)


def deeper(trial: Trial, rng: Random) -> Trial | None:
    extra = "\t" if "\t" in "".join(_indents(trial)) else rng.choice(("  ", "    "))
    return _mapped(trial._replace(reindented=True), lambda line: extra + line if line.strip() else line)


def spaces_for_tabs(trial: Trial, rng: Random) -> Trial | None:
    width = rng.choice((4, 4, 2, 8))
    mixed = not all(re.fullmatch(r"\t* ?", indent) for indent in _indents(trial))
    return _doubted(_reindented(trial, lambda indent: indent.expandtabs(width)), mixed, _MIXED)


def tabs_for_spaces(trial: Trial, rng: Random) -> Trial | None:
    mixed = "\t" in "".join(_indents(trial))
    return _doubted(_reindented(trial, lambda indent: indent.replace("    ", "\t")), mixed, _MIXED)


def _hides_its_step(rows: list[Row]) -> bool:
    """Whether the old lines have one depth, new ones another, and no line is one step from the next."""
    depths = [len(indent_of(line)) for _, line in rows if line.strip()]
    differs = len({*depths}) > 1 or any(line.isspace() for line in new_lines(rows))
    one_depth = len({indent_of(line) for line in old_lines(rows) if line.strip()}) < 2
    return one_depth and differs and all(abs(a - b) != 4 for a, b in pairwise(depths))


def two_spaces_for_four(trial: Trial, rng: Random) -> Trial | None:
    if any(indent.replace("    ", "") for indent in _indents(trial)):
        return None
    reason = "with one old depth and no step of two spaces, the request reads as shifted"
    # A string edit may start anywhere in its first line's indentation.
    trial = trial._replace(string_doubt=reason if _hides_its_step(trial.sent[1:]) else "")
    return _doubted(_reindented(trial, lambda indent: indent[::2]), _hides_its_step(trial.sent), reason)


def typography(trial: Trial, rng: Random) -> Trial | None:
    swaps = str.maketrans("'\"-“”‘’–—\u00a0", "’“–\"\"''-- ")
    return _mapped(trial, lambda line: line.translate(swaps), " -")


def inner_blanks(trial: Trial, rng: Random) -> Trial | None:
    def respaced(line: str) -> str:
        code = re.match(r"""[^'"`]*""", line)[0]
        return re.sub(r"(?<=\S) +(?=\S)", lambda run: "  " if run[0] == " " else " ", code) + line[len(code) :]

    return _mapped(trial, respaced, " -")


def escapes(trial: Trial, rng: Random) -> Trial | None:
    pattern, tags = rng.choice((r'["\\]', '"')), rng.choice(("-", " -"))
    return _mapped(trial, lambda line: re.sub(pattern, r"\\\g<0>", line), tags)


def line_numbers(trial: Trial, rng: Random) -> Trial:
    form = rng.choice(("{}: ", "L{}: ", "{}→", "{:6}→", "{}\t", "{:6}\t"))
    tags = rng.choice((" -", " -+"))
    number, sent = trial.sample.start, []
    for tag, line in trial.sent:
        number += tag != "+"
        sent.append((tag, form.format(number) + line if tag in tags else line))
    return trial._replace(sent=sent)


def _between_kept_lines(trial: Trial, width: int) -> list[int]:
    tags = "".join(tag for tag, _ in trial.sent)
    return [at + 1 for at in range(len(tags)) if tags.startswith(" " * width, at)]


def blank_line_missing(trial: Trial, rng: Random) -> Trial | None:
    blanks = [at for at in _between_kept_lines(trial, 3) if not trial.sent[at][1].strip()]
    if not blanks:
        return None
    at = rng.choice(blanks)
    return with_row(_doubting_spacing(trial, at), at)


def blank_line_missing_beside_a_change(trial: Trial, rng: Random) -> Trial | None:
    """The blank line has changed lines on just one side. What has them on both is not among the unchanged lines."""
    rows = trial.sent
    sides = {at: rows[at - 1][0] + rows[at + 1][0] for at in range(1, len(rows) - 1) if rows[at] == (" ", "")}
    if not (blanks := [at for at, tags in sides.items() if tags.count(" ") == 1]):
        return None
    at = rng.choice(blanks)
    gap, reason = _gap(rows, at, "+"), "inserted lines could go above or below the missing blank line"
    trial = with_row(_doubting_spacing(trial, at), at)
    # A string edit shows neither that they come before a removal, nor that a line which it repeats is removed.
    repeated = any(tag == "-" and line in new_lines(rows) for tag, line in (rows[at - 1], rows[at + 1]) if line)
    if repeated or ("+" in gap and not gap.startswith("-")):
        trial = trial._replace(string_doubt=trial.string_doubt or reason)
    return _doubted(trial, "+" in gap and "-" not in gap, reason)


def _gap(rows: list[Row], at: int, absent: str) -> str:
    """The tags, `.` for a blank line, from the line with text above row `at` to the one below, in one of the texts.

    That is the old text if `absent` is `+`, and the new one if it is `-`.
    """
    tags = "".join(tag if line.strip() or tag == absent else "." for tag, line in rows)
    above, below = tags[:at].rstrip(absent + "."), tags[at:].lstrip(absent + ".")
    return tags[max(len(above) - 1, 0) : len(tags) - len(below) + 1]


def _doubting_spacing(trial: Trial, at: int) -> Trial:
    old, new = _gap(trial.sent, at, "+"), _gap(trial.sent, at, "-")
    if old.count(".") != new.count("."):
        return trial._replace(string_doubt="the change itself alters the run of blank lines that has drifted")
    if trial.old_text_only and (old + new).strip(" ."):
        return trial._replace(string_doubt="beside a change, the new text may or may not share the old one's mistake")
    return trial


def blank_line_added(trial: Trial, rng: Random) -> Trial | None:
    if not (places := _between_kept_lines(trial, 2)):
        return None
    at = rng.choice(places)
    return with_row(_doubting_spacing(trial, at), at, (" ", ""), trial.sent[at])


def blank_line_in_old_text_only(trial: Trial, rng: Random) -> Trial | None:
    return rng.choice((blank_line_missing, blank_line_added))(trial._replace(old_text_only=True), rng)


def _slipped(trial: Trial, rng: Random, *, alone: bool) -> Trial | None:
    if alone != (sum(bool(line.strip()) for line in old_lines(trial.sample.rows)) < 2):
        return None
    slips = (lambda w: w[:2] + w[3:], lambda w: w[:2] + w[1:], lambda w: w[0] + w[2] + w[1] + w[3:], lambda w: w + "s")
    return _altered(trial, rng, " ", r"[A-Za-z]{4,}", rng.choice(slips))


def slip(trial: Trial, rng: Random) -> Trial | None:
    return _slipped(trial, rng, alone=False)


def several_at_once(trial: Trial, rng: Random) -> Trial | None:
    return _several(trial, rng, (slip,))


def several_with_a_blank_line(trial: Trial, rng: Random) -> Trial | None:
    return _several(trial, rng, (blank_line_missing, blank_line_added))


def _several(trial: Trial, rng: Random, among_kept_lines: tuple[Drift, ...]) -> Trial | None:
    groups = [
        (crlf_file, trailing_blanks_on_unrepeated_lines),
        (shallower, deeper, spaces_for_tabs, tabs_for_spaces),
        (typography, inner_blanks, trailing_blanks_sent),
        among_kept_lines,
        (line_numbers, exact),
    ]
    drifted = trial
    for group in groups:
        drifted = rng.choice(group)(drifted, rng) or drifted
    return drifted


def invented_line(trial: Trial, rng: Random) -> Trial | None:
    return _altered(trial, rng, "-", r"\S.*", lambda _: "ledger.reconcile(pending_entries)")


def other_number_or_operator(trial: Trial, rng: Random) -> Trial | None:
    others = {"==": "!=", "!=": "==", "<": "<=", ">": ">=", "<=": "<", ">=": ">", "+": "-", "-": "+", "*": "/"}
    pattern = r"\d|(?<= )(?:[=!<>]=|[-+*<>])(?= )"
    altered = _altered(trial, rng, "-", pattern, lambda found: others.get(found) or str((int(found) + 1) % 10))
    # With another number, the old text may be that of another place in the file.
    old = without_blanks("\n".join(old_lines(altered.sent))).strip("\n") if altered else ""
    return None if old in without_blanks("\n".join(trial.sample.lines)) else altered


def slip_in_the_only_line(trial: Trial, rng: Random) -> Trial | None:
    return _slipped(trial, rng, alone=True)


def loose_fit_twice(trial: Trial, rng: Random) -> Trial | None:
    sample = trial.sample
    twice = sample._replace(lines=[*sample.lines, "between the copies", *sample.lines])
    return rng.choice((trailing_blanks_in_file_twice, deeper, typography, slip))(trial._replace(sample=twice), rng)


def trailing_blanks_in_file_twice(trial: Trial, rng: Random) -> Trial:
    return trial._replace(sample=trial.sample._replace(lines=[line + " " for line in trial.sample.lines]))


MUST_LAND: list[Drift] = [
    exact,
    crlf_file,
    no_final_newline,
    trailing_blanks_sent,
    trailing_blanks_in_file,
    trailing_blanks_on_unrepeated_lines,
    shallower,
    deeper,
    spaces_for_tabs,
    tabs_for_spaces,
    two_spaces_for_four,
    typography,
    inner_blanks,
    escapes,
    line_numbers,
    slip,
    several_at_once,
]
SHOULD_LAND: list[Drift] = [
    blank_line_missing,
    blank_line_missing_beside_a_change,
    blank_line_added,
    blank_line_in_old_text_only,
    several_with_a_blank_line,
]
MUST_REFUSE: list[Drift] = [invented_line, other_number_or_operator, slip_in_the_only_line, loose_fit_twice]
