"""Reads a history into rounds, in which each call stands beside its result, and mends what no API would take."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from toolkind.actions.base import Media
from toolkind.providers.base import Api
from toolkind.providers.parts import Attachment, Content, Document, Link, Part, Prose, Role, ToolCall, ToolResult
from toolkind.records import CallRecord
from toolkind.text.encoding import displayable
from toolkind.tools.result import Result
from toolkind.tools.tool import AnyTool


@dataclass
class OldCall:
    """A call of the history with its result. `decoding.py` fills in the rest."""

    call: ToolCall
    result: Result | None = None
    tool: AnyTool | None = None
    """The tool that was meant, or None if none takes the arguments."""
    fields: dict[str, Any] = field(default_factory=dict)
    action: Any = None
    """What the call did, or None if the tool makes no action of the arguments."""
    record: CallRecord | None = None

    @property
    def has_failed(self) -> bool:
        """Whether it failed or never ran. Not every host marks a failure, so the record counts too."""
        return self.result is None or self.result.is_error or bool(self.record and self.record.failed)


@dataclass
class Round:
    """One reply of the model's, and all that the user's side gave before the next."""

    texts: list[Prose] = field(default_factory=list)
    calls: list[OldCall] = field(default_factory=list)
    content: list[Content] = field(default_factory=list)
    is_answered: bool = False
    """Whether the user's side has begun, so that the model's next words open a new round."""


class Conversation:
    """A history in no API's shape. Its first round has no reply, and holds what the user opened with."""

    def __init__(self, history: Iterable[object], source: Api, target: Api) -> None:
        self.system: list[str] = []
        self.rounds = [Round(is_answered=True)]
        self._source = source
        self._target = target
        self._document_numbers = count(1)
        for position, item in enumerate(history):
            try:
                for role, part in source.read_item(item):
                    self._add(role, part)
            except ValueError as error:
                raise ValueError(f"Cannot translate history[{position}]: {error}.") from None
            except (TypeError, AttributeError, LookupError) as error:
                raise ValueError(f"Cannot translate history[{position}]: it is malformed ({error!r}).") from error

    def _add(self, role: Role, part: Part) -> None:
        last = self.rounds[-1]
        if isinstance(part, ToolCall):
            self._reply().calls.append(OldCall(part._replace(name=str(part.name), id=str(part.id))))
        elif isinstance(part, ToolResult):
            self._add_result(part)
        elif isinstance(part, Attachment):  # No API takes a picture from the model, so it follows the reply.
            last = self._reply() if role == "assistant" else last
            last.content.append(self._checked(part))
            last.is_answered |= role != "assistant"
        elif role == "assistant":
            self._add_prose(part if isinstance(part, Prose) else Prose(part))
        elif isinstance(part, str) and part.strip():
            opens = role == "system" and len(self.rounds) == 1 and not last.content
            (self.system if opens and self._target.has_system_role else last.content).append(displayable(part))
            last.is_answered = True

    def _reply(self) -> Round:
        if self.rounds[-1].is_answered:
            self.rounds.append(Round())
        return self.rounds[-1]

    def _add_prose(self, prose: Prose) -> None:
        last, text = self.rounds[-1], displayable(prose.text)
        if self._source.splits_text and last.texts and not last.is_answered and not last.calls:
            last.texts[-1] = Prose(last.texts[-1].text + text)
        elif text.strip():
            self._reply().texts.append(prose._replace(text=text))

    def _add_result(self, given: ToolResult) -> None:
        last = self.rounds[-1]
        last.is_answered = True
        text = displayable("\n".join(part for part in given.content if isinstance(part, str) and part))
        attachments = [self._checked(part) for part in given.content if not isinstance(part, str)]
        old = _call_of(given, last.calls)
        if old is None:
            last.content += [f"An earlier tool call gave this result:\n{text}", *attachments]
            return
        pictures = [part for part in attachments if isinstance(part, Media)]
        if old.result:  # A call that runs on may report several times.
            text, pictures = f"{old.result.text}\n{text}", [*old.result.media, *pictures]
        old.result = Result(text, "failed" if given.is_error else None, pictures)
        last.content += [part for part in attachments if not isinstance(part, Media)]

    def _checked(self, attachment: Attachment) -> Attachment:
        """Refuse what the target cannot take."""
        if isinstance(attachment, Link):
            if attachment.kind not in self._target.links:
                raise ValueError(f"the new provider does not fetch {attachment.url[:200]}, so attach the file itself")
            return attachment
        media = attachment.media if isinstance(attachment, Document) else attachment
        if media.mime_type not in self._target.media_types:
            raise ValueError(f"the new provider takes no {media.mime_type}")
        if isinstance(attachment, Document):
            return attachment._replace(number=next(self._document_numbers))
        if len(media.data) > self._target.max_picture_bytes:
            raise ValueError(f"the new provider takes no picture of over {self._target.max_picture_bytes:,} bytes")
        return attachment


def _call_of(result: ToolResult, calls: list[OldCall]) -> OldCall | None:
    """Ids repeat from one reply to the next, so only the calls of the same round are considered."""
    same_id = [old for old in calls if result.call_id and old.call.id == str(result.call_id)]
    if same_id:
        return next((old for old in same_id if not old.result), same_id[-1])
    for old in calls:  # Where either id is missing, the result belongs to the first open call of its name.
        if not old.result and not (old.call.id and result.call_id) and result.name in (None, old.call.name):
            return old
    return None
