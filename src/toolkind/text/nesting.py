"""What indentation and brackets say about the blocks of a text, in any language."""

import re

from toolkind.text.rungs import indentation

_KEYWORDS = "if|elif|else|for|while|try|except|finally|with|def|class|async|match"
_OPENER = rf"\s*(?:(?:{_KEYWORDS})\b|\)).*:$|(?!\s*(?:# |//|\* )).*[{{(\[]$|.*[;)] *(?:do|then)$"
_CLOSER = r"[)\]}]|</|(?:end(?:if|for|foreach|while|function|macro)?|fi|done|esac)[;,()]*$"
# A comment, an item of a list, a line that ends by closing something, or a simple statement.
_STATEMENT = (
    r"""^(?:#|//) |^[^(\[{]*,$|(?:[)\];"']|(?<![%}])\})$"""
    r"|(?: [-+*]?= |^(?:return|pass|raise|import|from|break|continue)\b)(?:.*\w)?$"
)
_CONDITION = r"\s*(?:if|else|elseif|for|foreach|while|unless|def|(?:local )?function|macro)\b"  # These need no mark.
_UNFINISHED = r":(?: *#.*)?$|(?:[\\=<]|=>)$|^/\*(?!.*\*/)"
_CLOSING_LINE = re.compile(_CLOSER)
_DECORATOR = r"@[\w.]+(?:\(.*\))?$"
_BRANCH = r"(?:else|elif|except|finally)\b.*:$"
# These may stand at a block's own depth, or left of it, without ending it.
_WITHIN_BLOCK = rf"{_CLOSER}|[{{#]|//|/\*|(?:public|private|protected):|where$"
_SECTION = r"(#{2,6}) |\[.*\]$"


def depth(line: str) -> int:
    return len(indentation(line).expandtabs(4))


def opens_block(line: str) -> bool:
    return bool(re.match(_OPENER, re.split(r"(?<=[:({\[]) +(?:#|//) ", line)[0].rstrip()))


def closes_block(line: str) -> bool:
    return _CLOSING_LINE.match(line.strip()) is not None


def is_branch(line: str) -> bool:
    return bool(re.match(_BRANCH, line.strip()))


def may_open_block(line: str) -> bool:
    """Whether deeper lines would be no surprise, as after a label or a condition that has no brace."""
    return bool(re.search(_UNFINISHED, line) or (re.match(_CONDITION, line) and line[-1] not in ";}"))


def can_follow(above: str, line: str) -> bool:
    """Whether the line's depth suits the line above: a body is deeper than the lines that open and close it."""
    step = depth(line) - depth(above)
    if is_branch(line) and above.lstrip().startswith("#"):
        return step <= 0  # A comment on a branch stands at the branch's own depth.
    if re.match(_DECORATOR, above.strip()):
        return step == 0
    if closes_block(line) or is_branch(line):
        return step == 0 if opens_block(above) else step < 0
    return step > 0 or not opens_block(above)


def is_directive(line: str) -> bool:
    """Whether it is a preprocessor's line at the margin, where such lines stand whatever their block."""
    return bool(re.match(r"#(?: {2,})?(?:if|ifn?def|else|elif|endif|define|undef|include|pragma|error)\b", line))


def margin_lines(lines: list[str]) -> set[str]:
    """The lines that must stay at the margin: directives, and those that end a here-document."""
    return {*filter(is_directive, lines), *re.findall(r"""<<[-~ ]*["']?([A-Za-z_]\w*)""", "\n".join(lines))}


def is_likely_after(above: str, line: str) -> bool:
    """Whether the line can follow, and is not deeper than what looks like a whole statement."""
    is_whole = re.search(_STATEMENT, above.strip()) and not opens_block(above) and not re.match(_CONDITION, above)
    return can_follow(above, line) and not (is_whole and depth(line) > depth(above))


def block_ender(text: str, start: int) -> re.Pattern[str] | None:
    """What matches the line break before a line that ends the block which the line at `start` opens, if it opens one.

    A block is a run of deeper lines, or the section under a heading such as `## Usage` or `[server]`.
    """
    below = text.index("\n", start)
    line = text[start:below].rstrip()
    body = re.compile(r"^(?![ \t]*\{?$).*", re.MULTILINE).search(text, below + 1)
    if heading := re.match(_SECTION, line):
        return re.compile(rf"\n#{{2,{len(heading[1])}}} " if heading[1] else r"\n\[.*\]$", re.MULTILINE)
    if body is None or depth(body[0]) <= depth(line):
        return None
    return re.compile(rf"\n[ \t]{{0,{len(indentation(line))}}}(?!{_WITHIN_BLOCK})(?=\S)", re.MULTILINE)
