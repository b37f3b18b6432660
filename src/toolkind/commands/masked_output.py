"""Masking a program's output as it comes, before anything cuts it or passes it on."""

from collections.abc import Callable

from toolkind.backend.process import Process, Spec, Stream
from toolkind.text.masking import MaskedStream
from toolkind.workspace.secrets import Secrets


def spawn_masked(spawn: Callable[[Spec], Process], secrets: Secrets, spec: Spec) -> Process:
    on_output, on_exit = spec.on_output, spec.on_exit
    assert on_output and on_exit
    streams: dict[Stream, MaskedStream] = {"stdout": MaskedStream(), "stderr": MaskedStream()}

    def pass_on(stream: Stream, data: bytes, *, final: bool = False) -> None:
        if secrets.masker:
            data = streams[stream].add(data, secrets.masker, final=final)
        if data:
            on_output(stream, data)

    def finish(status: int) -> None:
        for stream in streams:
            pass_on(stream, b"", final=True)
        on_exit(status)

    return spawn(spec._replace(on_output=pass_on, on_exit=finish))
