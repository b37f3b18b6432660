"""The ways in which a model's request drifts from the file. Each gives a trial, or None where it cannot apply."""

import re
from collections import Counter
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from accuracy_changes import Row, Sample, old_lines


class Trial(NamedTuple):
    """`sample` is the file and the change that is meant; `sent` is that change as the model wrote it."""

    sample: Sample
    sent: list[Row]


Drift = Callable[[Trial, Random], Trial | None]


def _mapped(trial: Trial, alter: Callable[[str], str], tags: str = " -+") -> Trial | None:
    sent = [(tag, alter(line) if tag in tags else line) for tag, line in trial.sent]
    return trial._replace(sent=sent) if old_lines(sent) != old_lines(trial.sent) else None


def _with_row(trial: Trial, at: int, *rows: Row) -> Trial:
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
    return _with_row(trial, at, (trial.sent[at][0], line))


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _reindented(trial: Trial, alter: Callable[[str], str]) -> Trial | None:
    return _mapped(trial, lambda line: alter(_indent(line)) + line.lstrip(" \t"))


def _indents(trial: Trial) -> list[str]:
    return [_indent(line) for _, line in trial.sent if line]


def exact(trial: Trial, rng: Random) -> Trial:
    return trial


def crlf_file(trial: Trial, rng: Random) -> Trial:
    return trial._replace(sample=trial.sample._replace(newline="\r\n"))


def no_final_newline(trial: Trial, rng: Random) -> Trial | None:
    sample = trial.sample
    lines = sample.lines[: sample.start + len(old_lines(sample.rows))]
    return trial._replace(sample=sample._replace(lines=lines, terminated=False)) if lines[-1] else None


def _padded(rows: list[Row], rng: Random) -> list[Row]:
    """Trailing blanks on the old lines.

    A repeated line of which one copy is added or removed gets none: a string edit does not say which copy stays.
    """
    counts = Counter(line.rstrip() for _, line in rows)
    unclear = {line.rstrip() for tag, line in rows if tag != " " and counts[line.rstrip()] > 1}
    return [
        (tag, line if tag == "+" or line.rstrip() in unclear else line + rng.choice((" ", "  ", "\t")))
        for tag, line in rows
    ]


def trailing_blanks_sent(trial: Trial, rng: Random) -> Trial:
    return trial._replace(sent=_padded(trial.sent, rng))


def trailing_blanks_in_file(trial: Trial, rng: Random) -> Trial:
    sample = trial.sample
    rows = _padded(sample.rows, rng)
    old = old_lines(rows)
    lines = [*sample.lines[: sample.start], *old, *sample.lines[sample.start + len(old) :]]
    return trial._replace(sample=sample._replace(lines=lines, rows=rows))


def shallower(trial: Trial, rng: Random) -> Trial | None:
    margin = min(_indents(trial), key=len)
    if not all(indent.startswith(margin) for indent in _indents(trial)):
        return None
    margin = rng.choice((margin, margin[:4]))
    return _mapped(trial, lambda line: line.removeprefix(margin))


def deeper(trial: Trial, rng: Random) -> Trial | None:
    extra = "\t" if "\t" in "".join(_indents(trial)) else rng.choice(("  ", "    "))
    return _mapped(trial, lambda line: line and extra + line)


def spaces_for_tabs(trial: Trial, rng: Random) -> Trial | None:
    """Where tabs are the only unit, since spaces that stood for spaces could not be told from the others."""
    if not all(re.fullmatch(r"\t* ?", indent) for indent in _indents(trial)):
        return None
    width = rng.choice((4, 4, 2, 8))
    return _reindented(trial, lambda indent: indent.expandtabs(width))


def tabs_for_spaces(trial: Trial, rng: Random) -> Trial | None:
    if "\t" in "".join(_indents(trial)):
        return None
    return _reindented(trial, lambda indent: indent.replace("    ", "\t"))


def two_spaces_for_four(trial: Trial, rng: Random) -> Trial | None:
    """Where the old lines after the first have two depths, which is the least that can show it."""
    depths = {_indent(line) for line in old_lines(trial.sent)[1:] if line.strip()}
    if len(depths) < 2 or any(indent.replace("    ", "") for indent in _indents(trial)):
        return None
    return _reindented(trial, lambda indent: indent[::2])


def typography(trial: Trial, rng: Random) -> Trial | None:
    swaps = str.maketrans("'\"-“”‘’–—\u00a0", "’“–\"\"''-- ")
    return _mapped(trial, lambda line: line.translate(swaps), " -")


def inner_blanks(trial: Trial, rng: Random) -> Trial | None:
    def respaced(line: str) -> str:
        code = re.match(r"""[^'"`]*""", line)[0]
        return re.sub(r"(?<=\S) +(?=\S)", lambda run: "  " if run[0] == " " else " ", code) + line[len(code) :]

    return _mapped(trial, respaced, " -")


def escapes(trial: Trial, rng: Random) -> Trial | None:
    """Of the removed lines: the kept ones are part of a string edit's new text too."""
    return _mapped(trial, lambda line: re.sub(r'["\\]', r"\\\g<0>", line), "-")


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
    return _with_row(trial, rng.choice(blanks)) if blanks else None


def blank_line_added(trial: Trial, rng: Random) -> Trial | None:
    if not (places := _between_kept_lines(trial, 2)):
        return None
    at = rng.choice(places)
    return _with_row(trial, at, (" ", ""), trial.sent[at])


def slip(trial: Trial, rng: Random) -> Trial | None:
    if sum(bool(line.strip()) for line in old_lines(trial.sent)) < 2:
        return None
    slips = (lambda w: w[:2] + w[3:], lambda w: w[:2] + w[1:], lambda w: w[0] + w[2] + w[1] + w[3:], lambda w: w + "s")
    return _altered(trial, rng, " ", r"[A-Za-z]{4,}", rng.choice(slips))


def several_at_once(trial: Trial, rng: Random) -> Trial | None:
    groups = [
        (crlf_file, trailing_blanks_in_file),
        (shallower, deeper, spaces_for_tabs, tabs_for_spaces),
        (typography, inner_blanks, trailing_blanks_sent),
        (blank_line_missing, blank_line_added, slip),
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
    # A removed line that has become one of the new lines is no longer removed.
    return altered if altered and {line for _, line in altered.sent} - {line for _, line in trial.sent} else None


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
    shallower,
    deeper,
    spaces_for_tabs,
    tabs_for_spaces,
    two_spaces_for_four,
    typography,
    inner_blanks,
    escapes,
    line_numbers,
    blank_line_missing,
    blank_line_added,
    slip,
    several_at_once,
]
MUST_REFUSE: list[Drift] = [invented_line, other_number_or_operator, loose_fit_twice]
