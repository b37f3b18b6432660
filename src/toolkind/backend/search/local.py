"""Search on this machine: with ripgrep if it is on the PATH, and otherwise in process."""

import os
import selectors
import shutil
from subprocess import DEVNULL, PIPE, Popen

from toolkind.backend.search.base import Engine, Scope, SearchQuery, Stream
from toolkind.backend.search.ripgrep import Ripgrep, check_exit, options
from toolkind.backend.search.walk import LocalWalk, lift_ignores
from toolkind.concurrency import check_cancelled, on_cancel

_BLOCK_BYTES = 1 << 16
_MAX_ERROR_BYTES = 1 << 16


def local_engine(encoding: str) -> Engine:
    if encoding in ("utf-8", "utf-8-sig") and (program := shutil.which("rg")):
        return LocalRipgrep(os.path.abspath(program))
    from toolkind.backend.search.in_process import InProcess

    return InProcess(encoding)


class LocalRipgrep(Ripgrep, LocalWalk):
    def __init__(self, program: str) -> None:
        self._program = program

    def run(self, scope: Scope, query: SearchQuery | None) -> Stream[bytes]:
        arguments = [self._program, *options(lift_ignores(scope), query), f"./{scope.file or ''}"]
        # Ripgrep takes UTF-8, whatever the locale.
        command = [argument.encode(errors="surrogateescape") for argument in arguments]
        errors = bytearray()
        with Popen(command, bufsize=0, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, cwd=scope.folder) as child:
            try:
                with on_cancel(child.kill):
                    yield from _output(child, errors, scope)
                status = child.wait()
            finally:
                child.kill()
        check_cancelled()
        check_exit(status, os.fsdecode(bytes(errors)), scope)


def _output(child: Popen[bytes], errors: bytearray, scope: Scope) -> Stream[bytes]:
    """Give the child's standard output. The start of its standard error is added to `errors`."""
    assert child.stdout and child.stderr
    with selectors.PollSelector() as pipes:
        pipes.register(child.stdout, selectors.EVENT_READ)
        pipes.register(child.stderr, selectors.EVENT_READ)
        while pipes.get_map():
            for ready, _ in pipes.select(scope.seconds_left()):
                block = os.read(ready.fd, _BLOCK_BYTES)
                if not block:
                    pipes.unregister(ready.fd)
                elif ready.fileobj is child.stdout:
                    yield block
                elif len(errors) < _MAX_ERROR_BYTES:
                    errors += block
