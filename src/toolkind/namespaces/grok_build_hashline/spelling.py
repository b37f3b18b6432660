"""How these tools spell each action, for a history that was made with other tools."""

from typing import Any

from toolkind.actions.edit_lines import EditLines
from toolkind.actions.read import ReadFile
from toolkind.actions.search.grep import Search
from toolkind.namespaces.grok_build import spelling
from toolkind.namespaces.shared.spelling import (
    ripgrep_options,
)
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


SPELLINGS = (
    *spelling.SPELLINGS,
    Spelling("hashline_read", ReadFile, spelling.read),
    Spelling("hashline_edit", EditLines, _edits),
    Spelling("hashline_grep", Search, ripgrep_options),
)
