"""`grok_imagine`: grok makes images in its own folder, and they are copied to where the caller wants them."""

import posixpath
from collections.abc import Sequence
from uuid import uuid4

from pydantic import Field

from toolkind.backend.files import Change, File
from toolkind.bridge.envelope import BridgeError, Fields
from toolkind.bridge.job import Specialty, Text, TurnRequest, Word
from toolkind.bridge.permissions import IMAGINE
from toolkind.bridge.program import GrokProgram
from toolkind.workspace.paths import Target, is_within

_DRAWING = Specialty("IMAGINE", IMAGINE, max_turns=4, timeout_ms=120_000)
SAVE_DIR = ".grokodex/images"

DESCRIPTION = f"""\
Have Grok generate an image, and save it in the workspace ({_DRAWING.timeout_ms // 1000} s by default). \
The result is JSON: check `ok`, then take the paths from `artifacts`."""


class ImagineRequest(TurnRequest):
    prompt: Text = Field(description="What the image shows.")
    aspect_ratio: Word = Field("auto", description="Such as 1:1, 16:9 or 9:16.")
    save_dir: str | None = Field(None, description=f"Absolute, or relative to cwd. Default: {SAVE_DIR}.")

    def targets(self) -> Sequence[Target]:
        given = self.save_dir or SAVE_DIR
        save_dir = given if given.startswith("~") else posixpath.join(self.cwd or "", given)
        return [*super().targets(), Target(save_dir, "write")]


def imagine(request: ImagineRequest, program: GrokProgram, cwd: str, save_dir: str) -> Fields:
    ratio = request.aspect_ratio or "auto"
    task = f"Call image_gen with aspect_ratio {ratio} to make this image, then answer in one line."
    transcript, fields = _DRAWING.run(request, program, cwd, f"{task}\n\n{request.prompt}")
    saved = _save(program, transcript.images, save_dir)
    fields["meta"] |= {"save_dir": save_dir, "aspect_ratio": ratio, "artifact_count": len(saved)}
    if not saved and not fields["error"]:
        problem = f"grok made no image. {transcript.error_text}".strip()
        fields["error"] = BridgeError("GROK_EXIT_NONZERO", problem).fields
    return fields | {"artifacts": [{"type": "image", "path": path} for path in saved]}


def _save(program: GrokProgram, images: Sequence[str], folder: str) -> list[str]:
    """Copy the images under new names, as one change that the session can undo."""
    workspace, changes = program.workspace, []
    for source in workspace.backend.resolve(images):
        if is_within(source, program.home) and (file := workspace.load(source)):
            # The folder is located again, since minutes have passed.
            name = f"grok-{uuid4().hex[:8]}{posixpath.splitext(source)[1]}"
            [place] = workspace.paths.locate([Target(f"{folder}/{name}", "write")])
            changes.append(Change(place.real, workspace.paths.name(place.real), None, File(file.data)))
    workspace.commit(changes)
    return [change.path for change in changes]
