"""The `x.ai/tool` envelope: what a call was, in words that are the same for every namespace."""

from collections.abc import Mapping, Sequence
from typing import Any

from toolkind.kinds import Namespace, ToolKind
from toolkind.tools.spellings import meaning
from toolkind.tools.tool import AnyTool
from toolkind.workspace.paths import Target

KEY = "x.ai/tool"

_PROJECTED = {
    ToolKind.READ: ("path", "offset", "limit"),
    ToolKind.EDIT: ("path",),
    ToolKind.WRITE: ("path",),
    ToolKind.SEARCH: ("pattern", "path"),
    ToolKind.LIST: ("pattern", "path"),
    ToolKind.LIST_DIR: ("path",),
    ToolKind.EXECUTE: ("command", "description"),
}


def envelope(
    namespace: Namespace, name: str, tool: AnyTool | None, fields: Mapping[str, Any], targets: Sequence[Target]
) -> dict[str, Any]:
    kind = tool.kind if tool else ToolKind.OTHER
    projected = _project(kind, fields, targets)
    return {
        "version": 1,
        "name": tool.shown_name if tool else name,
        "kind": kind.value,
        "namespace": namespace.value,
        "label": kind.presentation_name,
        "read_only": bool(tool and tool.is_read_only),
        **({"input": projected} if projected else {}),
    }


def _project(kind: ToolKind, fields: Mapping[str, Any], targets: Sequence[Target]) -> dict[str, Any]:
    given = {meaning(name): value for name, value in fields.items()}
    projected = {name: given[name] for name in _PROJECTED.get(kind, ()) if given.get(name) is not None}
    if isinstance(offset := projected.get("offset"), int):
        projected["offset"] = offset or 1
        if offset < 0:
            del projected["offset"]
    if kind in (ToolKind.LIST, ToolKind.LIST_DIR) and list(projected) == ["path"]:
        return {"directory": projected["path"]}
    if kind is ToolKind.EDIT and not projected and targets:  # a patch
        paths = list(dict.fromkeys(target.path for target in targets))
        return {"path": paths[0]} | ({"paths": paths} if len(paths) > 1 else {})
    return projected
