"""A patch that was sent as a shell command."""

import re

_INVOCATION = re.compile(
    r"""\s*(?:cd[ \t]+(?:'(?P<single>[^']+)'|"(?P<double>[^"$`\\]+)"|(?P<bare>[\w./@%+=:,][\w./@%+=:,-]*))\s*&&\s*)?
    apply_?patch[ \t]*<<(?P<tabs>-?)[ \t]*(?:(?P<quote>['"])(?P<quoted>[^'"\n]+)(?P=quote)|\\?(?P<word>[\w.-]+))
    [ \t]*\r?\n""",
    re.VERBOSE,
)


def patch_invocation(line: str) -> tuple[str, str] | None:
    """The folder (`.` without a `cd`) and the patch, if the whole line is `[cd DIR &&] apply_patch <<EOF ... EOF`."""
    start = _INVOCATION.match(line)
    if start is None:
        return None
    rest = line[start.end() :]
    if start["tabs"]:
        rest = re.sub(r"(?m)^\t+", "", rest)
    end = re.search(rf"(?m)^{re.escape(start['quoted'] or start['word'])}[ \t]*\r?$", rest)
    if end and rest[end.end() :].strip():
        return None
    return start["single"] or start["double"] or start["bare"] or ".", rest[: end.start()] if end else rest
