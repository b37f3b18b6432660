"""The mistakes that logs of real models show, made on purpose. Each gives a trial, or None where it cannot apply."""

import re
from itertools import groupby, pairwise
from random import Random

from accuracy_changes import Row, new_lines, old_lines, without_blanks
from accuracy_drifts import Drift, Trial, indent_of, with_row

_CLOSER = r"\s*[)\]}][;,)]*"


def _level(trial: Trial) -> str:
    """One level of the file's indentation, or nothing if the change has a line that is not indented by it."""
    indents = [indent_of(line) for line in trial.sample.lines if line.strip()]
    units = ("\t", "    ", "  ")
    unit = next((unit for unit in units if 4 * indents.count(unit) > indents.count("  ") and unit in indents), "")
    return unit if all(indent_of(line).startswith(unit) for _, line in trial.sent if line[:1].isspace()) else ""


def _short(rows: list[Row], level: str) -> list[Row]:
    return [(tag, line.removeprefix(level) if line.strip() else line) for tag, line in rows]


def _at_margin(line: str) -> bool:
    return bool(line[:1].strip())


def _is_all_indented(trial: Trial) -> bool:
    return bool(_level(trial)) and not any(_at_margin(line) for _, line in trial.sent)


def short_with_lines_at_the_margin(trial: Trial, rng: Random) -> Trial | None:
    """Between the old lines at the margin, each stretch that has an indented old line is a level short."""
    level, rows = _level(trial), []
    if not level or not any(map(_at_margin, old_lines(trial.sent))):
        return None
    for _, group in groupby(trial.sent, key=lambda row: row[0] != "+" and _at_margin(row[1])):
        stretch = list(group)
        if "".join(old_lines(stretch)).strip():
            stretch = _short(stretch, level)
            # A function after a method, say, may be another method or the first function at the margin.
            new = [row for row in stretch if row[0] != "-"]
            if any(not above.strip() and tag == "+" and _at_margin(line) for (_, above), (tag, line) in pairwise(new)):
                trial = trial._replace(doubt="a new paragraph starts at the margin, among lines that are a level short")
        rows += stretch
    return trial._replace(sent=rows, reindented=True) if rows != trial.sent else None


def first_line_right_and_the_rest_short(trial: Trial, rng: Random) -> Trial | None:
    first, *rest = trial.sent
    if not _is_all_indented(trial) or first[0] != " " or not first[1].strip() or not "".join(old_lines(rest)).strip():
        return None
    return trial._replace(sent=[first, *_short(rest, _level(trial))], reindented=True)


def short_old_text_and_right_new_text(trial: Trial, rng: Random) -> Trial | None:
    if not _is_all_indented(trial) or not any(tag == " " and line.strip() for tag, line in trial.sent):
        return None
    sent = [("-", line) for line in old_lines(_short(trial.sent, _level(trial)))]
    return trial._replace(sent=sent + [("+", line) for line in new_lines(trial.sent)], forms=("patch", "string"))


def short_context_and_right_added_lines(trial: Trial, rng: Random) -> Trial | None:
    """Nothing shows that the added lines need no shift, so a refusal is right too."""
    solid = [(tag, len(indent_of(line))) for tag, line in trial.sent if line.strip() and tag != "-"]
    first = next((n for n, (tag, _) in enumerate(solid) if tag == "+"), 0)
    # Further out than a line beside them, they would be a plain shifted request for lines at that one's depth.
    if (
        not _is_all_indented(trial)
        or not first
        or solid[first][1] < max(depth for _, depth in solid[first - 1 : first + 2])
    ):
        return None
    if any(tag == "-" and len(indent_of(line)) > solid[first][1] for tag, line in trial.sent if line.strip()):
        return None
    sent = [row if row[0] == "+" else _short([row], _level(trial))[0] for row in trial.sent]
    return trial._replace(sent=sent, forms=("patch",), doubt="the added lines may or may not share the old ones' shift")


def misquoted_line(trial: Trial, rng: Random) -> Trial | None:
    """An unchanged line of four words or more loses one, gains one, or has one replaced. Two other lines fit."""
    rows = [at for at, (tag, line) in enumerate(trial.sent) if tag == " " and len(line.split()) > 3]
    if not rows or sum(bool(re.search(r"\w", line)) for line in old_lines(trial.sent)) < 3:
        return None
    at = rng.choice(rows)
    line = trial.sent[at][1]
    word = rng.choice(list(re.finditer(r" \S+", line.lstrip())))
    other = rng.choice(("", " default", " default" + word[0]))
    misquoted = indent_of(line) + word.string[: word.start()] + other + word.string[word.end() :]
    return with_row(trial, at, (" ", misquoted)) if misquoted != line else None


def imagined_blank_line_after_an_insertion(trial: Trial, rng: Random) -> Trial | None:
    """The last of the inserted lines is blank, and is sent as if the file had it."""
    shape = "".join(tag if line.strip() else {" ": "k", "+": "a", "-": "r"}[tag] for tag, line in trial.sent)
    found = re.search(r" a*\+[+a]*(?<!a)(a) ", shape)
    return with_row(trial, found.start(1), (" ", trial.sent[found.start(1)][1])) if found else None


def _twice(trial: Trial) -> Trial:
    """The change is meant for the second of two copies of the file."""
    sample = trial.sample
    lines = [*sample.lines, "between the copies", *sample.lines]
    return trial._replace(
        sample=sample._replace(lines=lines, start=sample.start + len(sample.lines) + 1), forms=("patch",)
    )


def header_slightly_off(trial: Trial, rng: Random) -> Trial | None:
    if len(trial.sample.lines) < 10:
        return None
    twice = _twice(trial)
    line = twice.sample.start + 1 + rng.choice((-3, -1, 1, 2, 4))
    return twice._replace(opening=f"@@ -{line},{len(old_lines(trial.sent))} +{line},{len(new_lines(trial.sent))} @@\n")


def context_and_additions_as_two_hunks(trial: Trial, rng: Random) -> Trial | None:
    found = re.fullmatch(r"( +)(\++) *", "".join(tag for tag, _ in trial.sent))
    context = "".join(f"{line}\n" for line in old_lines(trial.sent[: found.end(1)])) if found else ""
    if not context.strip() or "\n".join([*trial.sample.lines, ""]).count(context) != 1:
        return None
    opening = "@@\n" + "".join(f" {line}\n" for line in old_lines(trial.sent[: found.end(1)])) + "@@\n"
    return trial._replace(sent=trial.sent[found.start(2) : found.end(2)], opening=opening, forms=("patch",))


def resent(trial: Trial, rng: Random) -> Trial | None:
    """The file has the change already."""
    sample = trial.sample
    lines = [*sample.lines[: sample.start], *new_lines(sample.rows), *sample.lines[sample.stop :]]
    old, new = (without_blanks("\n".join(side(trial.sent))).strip("\n") for side in (old_lines, new_lines))
    return None if new in old and old != new else trial._replace(sample=sample._replace(lines=lines))


def resent_wrap(trial: Trial, rng: Random) -> Trial | None:
    """The old lines have been wrapped in a block, and the request asks for that again."""
    old, level = old_lines(trial.sent), _level(trial)
    if not level or not old[0].strip():
        return None
    wrapped = [indent_of(old[0]) + "if retrying:", *(level + line if line.strip() else line for line in old)]
    rows = [*(("-", line) for line in old), *(("+", line) for line in wrapped)]
    return resent(Trial(trial.sample._replace(rows=rows), rows, forms=("patch", "string")), rng)


def first_hunk_fits_twice(trial: Trial, rng: Random) -> Trial:
    return _twice(trial)


def hunk_leaves_its_anchor(trial: Trial, rng: Random) -> Trial | None:
    """The anchor names a function at the top of the file, and the hunk lies inside a later block."""
    sample = trial.sample
    if not _is_all_indented(trial) or not _at_margin(next(filter(str.strip, sample.lines))):
        return None
    lines = ["def earlier():", _level(trial) + "return earlier", "import later", *sample.lines]
    return trial._replace(sample=sample._replace(lines=lines), opening="@@ def earlier():\n", forms=("patch",))


def one_line_too_shallow(trial: Trial, rng: Random) -> Trial | None:
    """A string edit wraps one line, or adds one below it, with all its lines a level short."""
    sample, level = trial.sample, _level(trial)
    lines = [line for line in old_lines(trial.sent) if level and re.match(rf"{level}\s*(?!el|except|finally)\w", line)]
    if not (unique := [line for line in lines if sample.before.count(line.strip()) == 1]):
        return None
    line = rng.choice(unique).removeprefix(level)
    new = rng.choice(([indent_of(line) + "if ready:", level + line], [line, indent_of(line) + "report()"]))
    sent = [("-", line), *(("+", added) for added in new)]
    return trial._replace(sent=sent, forms=("string",), is_exact_on_purpose=True)


def exact_from_after_the_indentation(trial: Trial, rng: Random) -> Trial | None:
    """This is no mistake. One old line is quoted without its indentation, and the new lines below have the file's."""
    found = re.search(r"(?<![-+])-\++| \++", "".join(tag for tag, _ in trial.sent))
    rows = trial.sent[found.start() : found.end()] if found else [(" ", "")]
    old, new = rows[0][1], new_lines(rows)[0]
    if not indent_of(old) or indent_of(old) != indent_of(new) or trial.sample.before.count(old.strip()) != 1:
        return None
    start = trial.sample.start + len(old_lines(trial.sent[: found.start()]))
    sent = [("-", old.lstrip()), ("+", new.lstrip()), *(("+", line) for line in new_lines(rows)[1:])]
    return Trial(trial.sample._replace(start=start, rows=rows), sent, forms=("string",), is_exact_on_purpose=True)


def inner_closing_line_left_out(trial: Trial, rng: Random) -> Trial | None:
    """The request ends with the second of two closing lines, lacks the first, and adds lines after it."""
    lines = trial.sample.lines
    for at in range(max(trial.sample.start, 2), len(lines) - 1):
        inner, outer = lines[at : at + 2]
        is_pair = re.fullmatch(_CLOSER, inner) and inner.strip() == outer.strip() and len(inner) > len(outer)
        if is_pair and all(re.search(r"\w", line) for line in lines[at - 2 : at]):
            rows = [(" ", line) for line in (*lines[at - 2 : at], outer)] + [("+", indent_of(outer) + "report();")]
            return Trial(trial.sample._replace(start=at - 2, rows=rows), rows)
    return None


MUST_LAND: list[Drift] = [
    exact_from_after_the_indentation,
    header_slightly_off,
    context_and_additions_as_two_hunks,
    short_context_and_right_added_lines,
]
SHOULD_LAND: list[Drift] = [
    short_with_lines_at_the_margin,
    first_line_right_and_the_rest_short,
    short_old_text_and_right_new_text,
    misquoted_line,
    imagined_blank_line_after_an_insertion,
]
MUST_REFUSE: list[Drift] = [
    resent,
    resent_wrap,
    first_hunk_fits_twice,
    hunk_leaves_its_anchor,
    one_line_too_shallow,
    inner_closing_line_left_out,
]
