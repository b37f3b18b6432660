"""The child process that runs scripts, one after another. It is started by its path, and imports none of toolkind."""

import json
import os
import resource
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

_PROCESS_OVERHEAD_BYTES = 768 << 20


def send(message: str) -> None:
    sys.stdout.buffer.write(message.encode() + b"\n")
    sys.stdout.buffer.flush()


def receive() -> str:
    return sys.stdin.buffer.readline().decode() or sys.exit()


def give_up_access(memory: int) -> None:
    """The engine has no way to reach files, sockets or processes. These limits hold even if it has a bug."""
    limits = dict.fromkeys([resource.RLIMIT_NOFILE, resource.RLIMIT_NPROC, resource.RLIMIT_FSIZE], 0)
    limits |= {resource.RLIMIT_CORE: 0, resource.RLIMIT_AS: memory + _PROCESS_OVERHEAD_BYTES}
    for kind, most in limits.items():
        with suppress(ValueError, OSError):  # macOS does not take a limit on the address space.
            resource.setrlimit(kind, (most, most))


def run_script(context: Any, setup: str, start: str) -> None:
    ended: list[bool] = []
    context.add_callable("send", send)
    context.add_callable("noteEnd", lambda: ended.append(True))
    context.add_callable("leave", lambda: os._exit(0))
    context.set("start", start)
    source, watch, deliver = map(context.eval(setup), ("source", "watch", "deliver"))
    watch(context.module(source))
    while True:
        while not ended and context.execute_pending_job():
            pass
        if ended:
            return
        send('["idle"]')
        deliver(receive())


def main(engine_folder: str, memory: int, cpu_seconds: float) -> None:
    sys.path.append(engine_folder)
    quickjs = import_module("_quickjs")
    with open(os.path.join(os.path.dirname(__file__), "globals.js"), encoding="utf-8") as file:
        setup = file.read()
    give_up_access(memory)
    while True:
        start = receive()
        # The parent enforces the deadline. This timer ends a busy script whose parent was killed.
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        context = quickjs.Context()
        context.set_memory_limit(memory)
        try:
            run_script(context, setup, start)
        except quickjs.JSException as error:
            send(json.dumps(["failed", str(error)]))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
