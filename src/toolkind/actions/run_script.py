"""Run a model's JavaScript, and follow it while it goes on. A script has no effects but those of its tool calls."""

from __future__ import annotations

import json
from binascii import a2b_base64
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from toolkind.actions.base import Effects, Media, Plan
from toolkind.actions.media.pictures import PictureLimits, open_picture, picture_type
from toolkind.backend.files import Change
from toolkind.concurrency import Cancelled
from toolkind.errors import Failure
from toolkind.text.truncate import Output
from toolkind.workspace.call_changes import merged

if TYPE_CHECKING:
    from toolkind.actions.context import Context
    from toolkind.codemode.calls import InnerReply, ToolRequest
    from toolkind.codemode.script import Printed, Script, Status
    from toolkind.workspace.paths import Place, Target


class Progress(NamedTuple):
    """How a script stands, and what it has given the model since its last answer."""

    cell: int
    status: Status
    seconds: float = 0
    output: Output = Output()
    pictures: Sequence[Media] = ()
    error: str = ""
    notes: Sequence[str] = ()
    """Rule files, the remarks of hooks, and the calls that were dropped."""
    question: ToolRequest | None = None
    """The call at which it was ended, because that must wait for a person."""
    replies: Sequence[InnerReply] = ()

    def changes(self) -> list[Change]:
        """Give what its calls changed since its last answer, with one change for each file."""
        changes: list[Change] = []
        for reply in self.replies:
            if reply.changes:
                changes += reply.changes()
        return merged(changes)


class RunScript(NamedTuple):
    source: str
    wait: float
    """The seconds after which the call answers, and the script goes on."""
    budget: int
    """The bytes of output that the model will be shown."""

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Progress]:
        def run() -> Progress:
            script = context.scripts.start(self.source, context.call.script_tools())
            return _follow(context, script, self.wait, self.budget)

        return Plan(Effects(), run)


class FollowScript(NamedTuple):
    cell: str
    wait: float | None
    """The seconds to wait for it. With None, it is terminated."""
    budget: int

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Progress]:
        def run() -> Progress:
            if script := context.scripts.find(self.cell):
                return _follow(context, script, self.wait, self.budget)
            error = f"There is no cell {self.cell[:80]}: it has given its last answer, or did not outlive a restart."
            return Progress(0, "failed", error=error)

        return Plan(Effects(), run)


def _follow(context: Context, script: Script, wait: float | None, budget: int) -> Progress:
    began = monotonic()
    try:
        if wait is None:
            _terminate(context, script)
        else:
            script.wait(wait)
    except BaseException as error:
        _terminate(context, script)
        progress = _progress(context, script, budget, everything=True)
        if isinstance(error, Cancelled):
            error.output = "\n\n".join([_shown(progress.output, budget), *progress.notes]).strip()
        raise
    progress = _progress(context, script, budget, everything=wait is None)
    if script.crash and progress.status != "running":
        raise script.crash
    return progress._replace(seconds=monotonic() - began)


def _terminate(context: Context, script: Script) -> None:
    """The commands that it started end too, since the model may never have learned their ids."""
    script.terminate()
    script.join()
    if script.status == "terminated":
        for task in filter(None, map(context.commands.shell().tasks.find, script.tasks)):
            task.stop("cancelled")


def _progress(context: Context, script: Script, budget: int, *, everything: bool) -> Progress:
    status, printed = script.take(everything=everything)
    _forget_unprinted_reads(context, printed, budget)
    pictures = [picture for picture in map(_picture, printed.pictures) if picture]
    if unusable := len(printed.pictures) - len(pictures):
        printed.notes.append(f"{unusable} of the images are left out: they are no valid PNG, JPEG, GIF or WebP.")
    if status != "running":
        context.scripts.retire(script)
    return Progress(
        script.number,
        status,
        output=printed.output,
        pictures=pictures,
        error="" if status == "running" else script.error,
        notes=printed.notes,
        question=script.question if status == "asking" else None,
        replies=printed.replies,
    )


def _shown(output: Output, budget: int) -> str:
    head, tail, omitted = output.by_bytes(budget // 2, budget // 2)
    return f"{head}\n…\n{tail}" if omitted else head


def _forget_unprinted_reads(context: Context, printed: Printed, budget: int) -> None:
    """A script may overwrite what it has read. Afterwards the model may do so only if it was shown the text."""
    shown = _shown(printed.output, budget)
    for reply in printed.replies:
        if not reply.shown_files:
            continue
        text = reply.text.strip()
        as_json = json.dumps(text, ensure_ascii=False)[1:-1]
        if text not in shown and as_json not in shown:
            for path in reply.shown_files:
                context.workspace.seen.forget(path)


def _picture(base64: str) -> Media | None:
    """A picture that an API refuses would fail every later request, so each is checked."""
    with suppress(ValueError, Failure):
        data = a2b_base64(base64)
        if mime_type := picture_type(data):
            return open_picture(data, mime_type, PictureLimits()).media
    return None
