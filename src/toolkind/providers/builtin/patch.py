"""The Responses API's `apply_patch`, which sends one file's section of a patch at a time."""

from typing import Literal

from toolkind.actions.patch import ApplyPatch, Patched
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.patch import DeleteFile, parse_section
from toolkind.providers.base import Builtin
from toolkind.tools.tool import Names, ToolClass, declare


@declare("apply_patch", ToolKind.EDIT, "")
class Operation(ToolClass):
    type: Literal["create_file", "update_file", "delete_file"]
    path: str
    diff: str | None = None

    def action(self) -> ApplyPatch:
        if self.type == "delete_file":
            return ApplyPatch([DeleteFile(self.path)])
        if self.diff is None:
            raise Failure("bad_arguments", f"{self.type} needs a diff.")
        return ApplyPatch([parse_section("add" if self.type == "create_file" else "update", self.path, self.diff)])

    def render(self, patched: Patched, _: Names) -> str:
        return patched.summary()


PATCH = Builtin("apply_patch_call", {"type": "apply_patch"}, [Operation.tool])
