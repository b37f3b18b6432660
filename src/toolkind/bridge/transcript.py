"""What one run of `grok --output-format streaming-json` amounts to."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from toolkind.backend.process import Captured
from toolkind.bridge.envelope import BridgeError

LOGIN_HINT = "Ask the user to run `grok login`, or to set XAI_API_KEY."
_MAX_ERROR_CHARS = 2000


class Transcript:
    def __init__(self, captured: Captured, session_id: str) -> None:
        """`session_id` is the one that grok was given. It names the session itself only at the end."""
        self.status = captured.status
        """The exit status, or None if the time ran out."""
        self.images: list[str] = []
        self.stop_reason: str | None = None
        passages: list[list[str]] = [[]]
        began, last_error = False, ""
        for event in _events(captured.stdout):
            began |= event["type"] != "error"
            match event:
                case {"type": "text", "data": str(text)}:
                    passages[-1].append(text)
                case {"type": "tool_call"}:
                    passages.append([])
                case {"status": "completed", "rawOutput": {"type": "ImageGen", "path": str(path)}}:
                    self.images.append(path)
                case {"status": "failed", "content": [{"content": {"text": str(text)}}]} | {"message": str(text)}:
                    last_error = text
                case {"type": "end"}:
                    self.stop_reason, session_id = event.get("stopReason"), event.get("sessionId", session_id)
        self.text = "\n\n".join(filter(None, ("".join(passage).strip() for passage in passages)))
        self.error_text = error_text_of(captured) or last_error[-_MAX_ERROR_CHARS:]
        self.session_id = session_id if began else None
        """The id, or None if grok gave up before it began the turn, and so did nothing."""

    def failure(self) -> BridgeError | None:
        carry_on = self.session_id and "Changes so far are kept. Pass session_id to carry on."
        if self.status is None:
            return BridgeError("TIMEOUT", "The time ran out, and grok was stopped.", carry_on)
        if self.status == 0 and self.stop_reason == "end_turn":
            return None
        if self.session_id is None and "not signed in" in self.error_text.lower():
            return BridgeError("GROK_NOT_LOGGED_IN", "grok is not logged in.", LOGIN_HINT)
        if self.status == 0 and self.stop_reason == "cancelled":
            problem = "grok's turn was cancelled, because it tried something that this permission mode does not allow."
        elif self.status == 0:
            problem = f"grok did not finish its turn (stop reason: {self.stop_reason or 'none given'})."
        else:
            problem = f"grok exited with code {self.status}."
        return BridgeError("GROK_EXIT_NONZERO", f"{problem} {self.error_text}".strip(), carry_on)


def error_text_of(captured: Captured) -> str:
    return captured.stderr.decode(errors="replace").strip()[-_MAX_ERROR_CHARS:]


def _events(output: bytes) -> Iterator[dict[str, Any]]:
    for line in output.splitlines():
        with suppress(ValueError):  # A timeout can cut the last line.
            event = json.loads(line)
            if isinstance(event, dict) and "type" in event:
                yield event
