"""Writes sections in the patch language. Not every text can be written, so a caller parses the result to be sure."""

from collections.abc import Iterator, Sequence

from toolkind.patch.sections import AddFile, DeleteFile, Section


def patch_text(sections: Sequence[Section]) -> str:
    lines = [line for section in sections for line in _lines(section)]
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def _lines(section: Section) -> Iterator[str]:
    if isinstance(section, AddFile):
        yield f"*** Add File: {section.path}"
        yield from (f"+{line}" for line in section.text.split("\n")[:-1])
    elif isinstance(section, DeleteFile):
        yield f"*** Delete File: {section.path}"
    else:
        yield f"*** Update File: {section.path}"
        if section.move_to:
            yield f"*** Move to: {section.move_to}"
        for change, anchors, at_end, header in section.hunks:
            if header:
                yield f"@@ -{header.line},{header.size} +{header.line},{len(change.new)} @@ {header.heading}".rstrip()
            elif not anchors:
                yield "@@"
            yield from (f"@@ {anchor}" for anchor in anchors)
            yield from (tag + line for tag, line in change.rows())
            if at_end:
                yield "*** End of File"
