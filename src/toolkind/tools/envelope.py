"""The `x.ai/tool` envelope: what a call was, in words that are the same for every namespace."""

from collections.abc import Mapping, Sequence
from typing import Any

from toolkind.kinds import ToolKind
from toolkind.tools.spellings import meaning
from toolkind.tools.tool import AnyTool
from toolkind.workspace.paths import Target

KEY = "x.ai/tool"

_MAIN_ARGUMENTS = {
    ToolKind.READ: ("path", "offset", "limit"),
    ToolKind.EDIT: ("path",),
    ToolKind.WRITE: ("path",),
    ToolKind.SEARCH: ("pattern", "path"),
    ToolKind.LIST: ("pattern", "path"),
    ToolKind.LIST_DIR: ("path",),
    ToolKind.EXECUTE: ("command", "description"),
}


def envelope(
    namespace: str, name: str, tool: AnyTool | None, fields: Mapping[str, Any], targets: Sequence[Target]
) -> dict[str, Any]:
    kind = tool.kind if tool else ToolKind.OTHER
    main = _main_arguments(kind, fields, targets)
    return {
        "version": 1,
        "name": tool.shown_name if tool else name,
        "kind": kind.value,
        "namespace": str(namespace),
        "label": kind.presentation_name,
        "read_only": bool(tool and tool.is_read_only),
        **({"input": main} if main else {}),
    }


def _main_arguments(kind: ToolKind, fields: Mapping[str, Any], targets: Sequence[Target]) -> dict[str, Any]:
    given = {meaning(name): value for name, value in fields.items()}
    main = {name: given[name] for name in _MAIN_ARGUMENTS.get(kind, ()) if given.get(name) is not None}
    if isinstance(offset := main.get("offset"), int):
        main["offset"] = offset or 1
        if offset < 0:
            del main["offset"]
    if kind in (ToolKind.LIST, ToolKind.LIST_DIR) and list(main) == ["path"]:
        return {"directory": main["path"]}
    if kind is ToolKind.EDIT and not main and targets:  # A patch names its paths in its text.
        paths = list(dict.fromkeys(target.path for target in targets))
        return {"path": paths[0]} | ({"paths": paths} if len(paths) > 1 else {})
    return main
