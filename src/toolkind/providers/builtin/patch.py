"""The Responses API's `apply_patch`, which sends one file's section of a patch at a time."""

from typing import Literal

from toolkind.actions.patch import ApplyPatch
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.patch import DeleteFile, parse_section
from toolkind.providers.base import Builtin
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import Tool


class Operation(Parameters):
    type: Literal["create_file", "update_file", "delete_file"]
    path: str
    diff: str | None = None


def _action(operation: Operation) -> ApplyPatch:
    if operation.type == "delete_file":
        return ApplyPatch([DeleteFile(operation.path)])
    if operation.diff is None:
        raise Failure("bad_arguments", f"{operation.type} needs a diff.")
    kind: Literal["add", "update"] = "add" if operation.type == "create_file" else "update"
    return ApplyPatch([parse_section(kind, operation.path, operation.diff)])


_TOOL = Tool("apply_patch", ToolKind.EDIT, "", Operation, _action, lambda _, patched, __: patched.summary())

PATCH = Builtin("apply_patch_call", {"type": "apply_patch"}, [_TOOL], lambda operation: (_TOOL, operation))
