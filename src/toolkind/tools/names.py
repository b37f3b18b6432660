"""What tools and parameters are called in one session, for any text that mentions them."""

from collections.abc import Sequence

from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.tools.spellings import meaning
from toolkind.tools.tool import AnyTool

_SAME_JOB = {ToolKind.LIST: ToolKind.LIST_DIR, ToolKind.WRITE: ToolKind.EDIT}


class Names:
    """`names["read"]` is the session's tool of that kind, and `names["limit"]` the current tool's parameter."""

    def __init__(self, offered: Sequence[AnyTool], current: AnyTool | None = None) -> None:
        self._offered = offered
        self._current = current

    def __getitem__(self, key: str) -> str:
        kind = ToolKind(key)
        return self.tool(kind) if kind == key else self.parameter(key)

    def tool(self, kind: ToolKind) -> str:
        if self._current and kind in self._current.peers:
            return self._current.peers[kind]
        for wanted in (kind, _SAME_JOB.get(kind)):
            for tool in self._offered:
                if tool.kind is wanted:
                    return tool.shown_name
        return f"a {kind.presentation_name.lower()} tool"

    def parameter(self, name: str) -> str:
        if self._current is None:
            return name
        known = self._current.accepted.get("properties", {})
        own = name if name in known else next((other for other in known if meaning(other) == meaning(name)), name)
        return self._current.shown(own)

    def fill(self, template: str) -> str:
        return template.format_map(self)

    def explain(self, failure: Failure, *, nothing_written: bool = False) -> str:
        """The one wording of failures. It reads as a failure by itself, since some APIs have no flag for that."""
        closing = " ".join(filter(None, ("Nothing was written." * nothing_written, self.fill(failure.advice))))
        return "\n".join(filter(None, (f"Error: {failure.problem}", failure.excerpt, closing)))
