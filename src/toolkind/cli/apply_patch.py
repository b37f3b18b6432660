"""The `apply_patch` command: Codex's arguments, output and exit codes, but all or nothing."""

import os
import sys

from toolkind.actions.patch import ApplyPatch, Patched, plan_patch
from toolkind.backend.base import Conflict, SavedMeanwhile
from toolkind.backend.local.backend import LocalBackend
from toolkind.errors import Failure
from toolkind.patch import MAX_PATCH_CHARS
from toolkind.text.encoding import decode, displayable
from toolkind.text.rungs import has_surrogates
from toolkind.workspace.seen import digest
from toolkind.workspace.workspace import Workspace

_USAGE = "Usage: apply_patch 'PATCH'\n       apply_patch < FILE"


def main() -> int:
    arguments = [os.fsencode(argument) for argument in sys.argv[1:]]
    if arguments in ([b"-h"], [b"--help"]):
        print(_USAGE)
        return 0
    if not arguments and not sys.stdin.isatty():
        arguments = [sys.stdin.buffer.read(4 * MAX_PATCH_CHARS + 1)]
    if len(arguments) != 1 or not arguments[0]:
        print(_USAGE, file=sys.stderr)
        return 2
    try:
        print(_apply(decode(arguments[0], errors="surrogateescape")).summary(), end="")
        return 0
    except SavedMeanwhile as failure:
        print(displayable(failure.problem), file=sys.stderr)
        return 1
    except Failure as failure:
        # Advice that names a session's tools means nothing here.
        parts = [failure.problem, failure.excerpt, "" if "{" in failure.advice else failure.advice]
    except Conflict as conflict:
        parts = [f"{conflict}: another program changed this file meanwhile."]
    except OSError as error:
        parts = [f"{error.filename}: {error.strerror}."]
    print(displayable("\n".join(filter(None, [*parts, "No files were modified."]))), file=sys.stderr)
    return 1


def _apply(text: str) -> Patched:
    if has_surrogates(text):
        raise Failure("bad_patch", "Invalid patch: it is not valid UTF-8.")
    action = ApplyPatch.parse(text)
    workspace = Workspace(LocalBackend(), ".", extra_roots=["/"])  # It is confined from outside, like any command.
    places = workspace.paths.locate(action.targets())
    with workspace.lock(places):
        try:
            plan = plan_patch(action, workspace, places)
        except Failure as failure:
            if failure.code != "not_content" or not _was_sent_before(workspace.root, action):
                raise
            workspace.seen.note_warning(action)
            plan = plan_patch(action, workspace, places)
        if plan.effects.changes:
            workspace.backend.commit(plan.effects.changes)
    for note in plan.notes:
        print(note, file=sys.stderr)
    return plan.run()


def _was_sent_before(root: str, action: ApplyPatch) -> bool:
    """This command has no session, so an empty temporary file marks a patch that it has warned about."""
    mark = os.path.join(os.environ.get("TMPDIR") or "/tmp", f"toolkind-warned-{digest((os.getuid(), root, action))}")
    try:
        open(mark, "x").close()
    except FileExistsError:
        os.unlink(mark)
        return True
    return False
