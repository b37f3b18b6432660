"""What these tools add to the usual spelling of an action, when an old call is rewritten for them."""

from typing import Any

from toolkind.actions.edit_lines import EditLines
from toolkind.namespaces.grok_build import spelling
from toolkind.tools.tool import Spelling


def _edits(lines: EditLines) -> dict[str, Any]:
    edits = [
        {
            "op": "insert_after" if edit.inserts else "replace",
            "anchor": edit.anchor,
            "end_anchor": edit.end_anchor,
            "content": edit.text,
        }
        for edit in lines.edits
    ]
    return {"file_path": lines.path, "edits": edits}


SPELLINGS = (*spelling.SPELLINGS, Spelling("hashline_edit", EditLines, _edits))
