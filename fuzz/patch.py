"""Fuzz the patch parser, the applier and string edits: `python fuzz/patch.py -max_total_time=300` (needs atheris).

Only a `Failure` may be raised, its message must be printable, and the lines around the fuzzed text must survive.
"""

import sys

import atheris

with atheris.instrument_imports(include=["toolkind"]):
    import toolkind.text.ladder
    import toolkind.text.nearest  # noqa: F401  (both are imported late otherwise, and would not be instrumented)
    from toolkind.errors import Failure
    from toolkind.patch import PatchError, apply_to_text, parse
    from toolkind.text.replace import replace

# Each byte picks a token, so that the fuzzer spends its time on structure and not on spelling markers.
TOKENS = [
    *("\n", "\n ", "\n-", "\n+", "\n@@", "\n@@ ", "\r\n", "\r", " ", "  ", "    ", "\t", "\u00a0"),
    *("a", "b", "word", "ward", "1", "=", ":", '"', "'", "“", "…", "-", "\\", "\\n", "2: ", "3→", "4\t"),
    *("\udce9", "\udcbb", "\ufffd", "-1,1 +1,1 @@", "-2,0 +2 @@", "```", "<<E", "E"),
    *("\n*** Begin Patch", "\n*** End Patch", "\n*** End of File"),
    *("\n*** Update File: f", "\n*** Move to: g", "\n*** Add File: f", "\n*** Delete File: f"),
]
TOP, BOTTOM = "<<<top\r\n", "\nbottom>>>"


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
                assert text is inside or ("<<<top" in result and "bottom>>>" in result) or "<" in first + second


def string_edit(text: str, old: str, new: str) -> str:
    return replace(text, old, new, everywhere=len(new) % 2 == 0).text if old and old != new else text


if __name__ == "__main__":
    atheris.Setup(sys.argv, run)
    atheris.Fuzz()
