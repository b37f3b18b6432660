"""Fuzz the patch parser, the applier and string edits: `python fuzz/patch.py -max_total_time=300` (needs atheris).

Only a `Failure` may be raised, its message must be printable, and the lines around the fuzzed text must survive.
Blanks and typography aside, a string edit must give what a plain replacement gives, decoded or not.
"""

import re
import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["toolkind"]):
    import toolkind.text.ladder.uneven
    import toolkind.text.nearest  # noqa: F401  (both are imported late otherwise, and would not be instrumented)
    from toolkind.errors import Failure
    from toolkind.patch import PatchError, apply_to_text, parse
    from toolkind.text.lines import NeedsDecoding
    from toolkind.text.non_content import find_non_content
    from toolkind.text.replace import replace
    from toolkind.text.rungs import fold, has_surrogates

# Each byte picks a token, so that the fuzzer spends its time on structure and not on spelling markers.
TOKENS = [
    *("\n", "\n ", "\n-", "\n+", "\n@@", "\n@@ ", "\r\n", "\r", " ", "  ", "    ", "\t", "\u00a0"),
    *("a", "b", "word", "ward", "1", "=", ":", '"', "'", "“", "…", "-", "\\", "\\n", "2: ", "3→", "4\t"),
    *("{", "}", "if "),
    *("\udce9", "\udcbb", "\ufffd", "-1,1 +1,1 @@", "-2,0 +2 @@", "```", "<<E", "E"),
    *("\n*** Begin Patch", "\n*** End Patch", "\n*** End of File"),
    *("\n*** Update File: f", "\n*** Move to: g", "\n*** Add File: f", "\n*** Delete File: f"),
]
TOP, BOTTOM = "^^^\r\n", "\n$$$"


def run(data: bytes) -> None:
    parts = ["".join(TOKENS[byte % len(TOKENS)] for byte in part) for part in data.split(b"\xff", 2)]
    inside, first, second = (*parts, "", "")[:3]
    for patch in (first, data.decode(errors="replace")):
        try:
            parse(patch)
        except PatchError as error:
            str(error)
    patch = f"*** Begin Patch\n*** Update File: f\n{first}{second}\n*** End Patch"
    for text in (inside, TOP + inside + BOTTOM):
        for edit, arguments in ((apply_to_text, (patch,)), (string_edit, (first, second))):
            try:
                result = edit(text, *arguments)
            except Failure as failure:
                failure.excerpt.encode()
            else:
                assert text is inside or ("^^^" in result and "$$$" in result)
    find_non_content(first, second)
    if first and (first + second).isascii() and not has_surrogates(inside):
        with suppress(NeedsDecoding):
            raw = outcome(inside.encode().decode("latin-1"), first, second, undecoded=True)
            assert raw == outcome(inside, first, second, undecoded=False).encode().decode("latin-1")


def outcome(text: str, old: str, new: str, *, undecoded: bool) -> str:
    try:
        return replace(text, old, new, undecoded=undecoded).text
    except Failure as failure:
        return failure.code


def string_edit(text: str, old: str, new: str) -> str:
    if not old or old == new:
        return text
    edited = replace(text, old, new, everywhere=len(new) % 2 == 0)
    if edited.places == 1 and not edited.notes and not re.search(r"[\\\d]", old):
        before, after, removed, added = (visible(part) for part in (text, edited.text, old, new))
        places = (at for at in range(len(before) + 1) if before.startswith(removed, at))
        assert any(after == before[:at] + added + before[at + len(removed) :] for at in places)
    return edited.text


def visible(text: str) -> str:
    return re.sub(r"[\s\ufffd]", "", fold(text))


if __name__ == "__main__":
    atheris.Setup(sys.argv, run)
    atheris.Fuzz()
