"""Scripts by way of a function that runs one command line and gives its output, as a vendor's sandbox offers.

Such a function may carry only text, take no input and not stream, and a command line has a limited length.
"""

import os
from base64 import b64decode
from collections.abc import Callable

from toolkind.backend.remote.scripts import encode, library, line, packed
from toolkind.backend.remote.transport import Output, Transport
from toolkind.errors import BackendLost

MAX_COMMAND_CHARS = 100_000
MAX_STREAM_BYTES = 32 << 20

Run = Callable[[str], str | bytes]
"""Such a function runs a shell line on the far side, and gives its output."""

_PIECE_CHARS = MAX_COMMAND_CHARS - 1000


class Calls(Transport):
    def __init__(self, function: Run) -> None:
        self._function = function

    def run(self, script: str) -> bytes:
        word = packed(encode(f"{library('system')}({script}\n) </dev/null"))
        if len(word) <= _PIECE_CHARS:
            return self._call(f"printf %s {word} | base64 -d | sh")
        # A piece is named by its place, so it does no harm if the function sends one twice.
        folder, offsets = _temporary(), range(0, len(word), _PIECE_CHARS)
        for offset in offsets:
            piece = word[offset : offset + _PIECE_CHARS]
            self._call(f"mkdir -p -m 700 {folder} && printf %s {piece} >{folder}/{offset:012}")
        whole = f'[ "$(cat {folder}/* | wc -c)" -eq {len(word)} ]'
        output = self._call(f"{whole} && printf + && cat {folder}/* | base64 -d | sh; rm -rf {folder}")
        if not output:
            raise BackendLost("The far side could not keep a request in its temporary folder.")
        return output[1:]

    def stream(self, script: str, seconds_left: Callable[[], float]) -> Output:
        abandoned = f"abandoned() {{ pause {int(seconds_left()) + 1}; }}"
        yield self.run(f"{library('spool')}{abandoned}\n({script}\n) | head -c {MAX_STREAM_BYTES}")
        seconds_left()  # The far side may have stopped the script for its time.

    def follow(self, script: str) -> Output:
        spool = f"spool={_temporary()}\n{library('spool')}"
        request, first = spool + line("detach", f"{library('system')}{spool}({script}\n) </dev/null | relay"), 0
        while True:
            header, _, data = self.run(request + line("collect", first)).partition(b"\n")
            if not header:
                raise BackendLost("The far side no longer has the output of a running command.")
            if data:
                yield data
            if header == b"end":
                return
            request, first = spool, int(header)

    def close(self) -> None:
        """Nothing is held."""

    def _call(self, command: str) -> bytes:
        """The quotes keep the marks out of the line itself, should the function echo it."""
        try:
            output = self._function(f"echo to''olkind{{; {{ {command}; }} 2>/dev/null | base64; echo }}to''olkind")
        except Exception as error:
            raise BackendLost(f"The function that runs commands raised {type(error).__name__}: {error}") from error
        if not isinstance(output, str | bytes):
            raise TypeError(f"The function must give the output as str or bytes, not {type(output).__name__}.")
        data = encode(output) if isinstance(output, str) else output
        body, ended, _ = data.partition(b"toolkind{")[2].partition(b"}toolkind")
        if not ended:
            raise BackendLost(f"A command's output did not come whole. It ends: {output[-200:]!r}")
        try:
            return b64decode(b"".join(body.split()), validate=True)
        except ValueError:
            raise BackendLost("A command's output was cut or changed on its way.") from None


def _temporary() -> str:
    return f'"${{TMPDIR:-/tmp}}"/toolkind-{os.urandom(8).hex()}'
