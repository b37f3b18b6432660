"""What a call gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from toolkind.actions.base import Media
from toolkind.backend.files import Change
from toolkind.errors import ErrorCode
from toolkind.kinds import ToolKind, meaning
from toolkind.tools.tool import AnyTool
from toolkind.workspace.paths import Target
from toolkind.workspace.preview import diff_of

_MAX_SHORT_DIFF_CHARS = 1_000_000
_MAIN_ARGUMENTS = {
    ToolKind.READ: ("path", "offset", "limit"),
    ToolKind.EDIT: ("path",),
    ToolKind.WRITE: ("path",),
    ToolKind.SEARCH: ("pattern", "path"),
    ToolKind.LIST: ("pattern", "path"),
    ToolKind.LIST_DIR: ("path",),
    ToolKind.EXECUTE: ("command", "description"),
}


@dataclass
class Result:
    """`text` and `media` are for the model. The rest is for the host."""

    text: str
    """The text for the model."""
    code: ErrorCode | None = None
    """Why it failed, if it did."""
    media: Sequence[Media] = ()
    """The pictures for the model."""
    changes: list[Change] = field(default_factory=list)
    """The files that changed, each with its bytes before and after."""
    repairs: list[str] = field(default_factory=list)
    """What was mended in the call's name and arguments."""
    outcome: object = field(default=None, repr=False)
    """The action's typed outcome, before any namespace worded it."""
    exit_code: int | None = None
    """A command's exit code, as a shell gives it. It is None while the command runs, and for other calls."""
    reason: str = field(default="", repr=False, compare=False)
    """Why the call was refused or failed: its text, without the mark of an error in front."""
    _encoding: str = field(default="utf-8", repr=False)
    _envelope: Callable[[], dict[str, Any]] = field(default=dict, repr=False, compare=False)
    _mask: Callable[[str], str] = field(default=str, repr=False, compare=False)

    def _defer_changes(self, work_out: Callable[[], list[Change]]) -> None:
        """Have `changes` worked out at its first use, since a command's must be read from the checkpoint store."""
        vars(self).pop("changes", None)
        vars(self).pop("diff", None)
        self._work_out_changes = work_out

    if not TYPE_CHECKING:  # A checker would take any name for an attribute.

        def __getattr__(self, name):
            if name != "changes":
                raise AttributeError(f"'Result' object has no attribute {name!r}")
            self.changes = self._work_out_changes()
            return self.changes

    @property
    def is_error(self) -> bool:
        """Whether the call failed or was refused."""
        return self.code is not None

    @cached_property
    def diff(self) -> str:
        """The changes as a unified diff."""
        return diff_of(self.changes, self._encoding)

    @property
    def short_diff(self) -> str:
        """The diff for a message or a saved state, with secrets masked. It is empty past a million characters."""
        return self._mask(self.diff) if len(self.diff) <= _MAX_SHORT_DIFF_CHARS else ""

    @cached_property
    def envelope(self) -> dict[str, Any]:
        """The tool's name, kind, label and main arguments, alike in every namespace."""
        return self._envelope()

    @property
    def meta(self) -> dict[str, Any]:
        """The envelope under its wire key, ready for an event's `_meta`."""
        return {"x.ai/tool": self.envelope}


def envelope(
    namespace: str, name: str, tool: AnyTool | None, fields: Mapping[str, Any], targets: Sequence[Target]
) -> dict[str, Any]:
    """Say what a call was, in words that are the same for every namespace."""
    kind = tool.kind if tool else ToolKind.OTHER
    described = {
        "version": 1,
        "name": tool.shown_name if tool else name,
        "kind": kind.value,
        "namespace": str(namespace),
        "label": kind.presentation_name,
        "read_only": bool(tool and tool.is_read_only),
    }
    if main := _main_arguments(kind, fields, targets):
        described["input"] = main
    return described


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
        main["path"] = paths[0]
        if len(paths) > 1:
            main["paths"] = paths
    return main
