"""What every adapter shows to a person, to the model and to the application."""

from typing import Any, TypedDict

from toolkind.approval import Pending
from toolkind.tools.result import Result

_MAX_DIFF_CHARS = 1_000_000


class ApprovalRequest(TypedDict):
    """A call that waits for a person. It is plain JSON, because the answer may reach another process."""

    tool: str
    reason: str
    preview: str
    token: str


def question_of(pending: Pending) -> ApprovalRequest:
    return ApprovalRequest(tool=pending.tool, reason=pending.reason, preview=pending.preview, token=pending.token)


def refusal(message: str = "") -> Result:
    return Result(f"Error: The user refused this call. {message}".strip(), "not_approved")


def lost_question() -> Result:
    """A yes counts only for what was shown, so it is worth nothing without the token."""
    text = "Error: This call was not run: the host kept no record of what the user approved. Make the call again."
    return Result(text, "not_approved")


def details(result: Result) -> dict[str, Any]:
    """For the application's display, never for the model. A huge diff would weigh on every message or checkpoint."""
    diff = result.diff if len(result.diff) <= _MAX_DIFF_CHARS else None
    extras = {"toolkind/diff": diff, "toolkind/code": result.code}
    return result.meta | {key: value for key, value in extras.items() if value}
