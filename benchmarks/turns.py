"""Turns: many sessions on one event loop, subagents side by side, the cost of listening, and a large edit over MCP."""

import asyncio
import gc
import os
import sys
import sysconfig
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from timing import Row, compare

from toolkind import Services, Session

SESSIONS = 200
MAX_STALL_SECONDS = 0.05
STDLIB = Path(sysconfig.get_path("stdlib"))


def reply(*calls: tuple[str, dict]) -> dict:
    blocks = [
        {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": arguments}
        for number, (name, arguments) in enumerate(calls)
    ]
    return {"role": "assistant", "content": blocks, "stop_reason": "tool_use"}


async def load(sessions: list[Session], respond: Callable[[Session], Awaitable[list]]) -> tuple[float, float]:
    """Answer one reply in every session at once. Give the time in all, and the loop's longest stall."""
    stalls = [0.0]

    async def heartbeat() -> None:
        while True:
            before = time.perf_counter()
            await asyncio.sleep(0.001)
            stalls.append(time.perf_counter() - before - 0.001)

    beating = asyncio.create_task(heartbeat())
    await asyncio.sleep(0.002)
    start = time.perf_counter()
    answers = await asyncio.gather(*map(respond, sessions))
    seconds = time.perf_counter() - start
    await asyncio.sleep(0.002)
    beating.cancel()
    assert not any(block.get("is_error") for (message,) in answers for block in message["content"])
    return seconds, max(stalls)


def many_sessions(work: str, sessions: list[Session], message: dict) -> Iterator[Row]:
    async def rounds() -> list[tuple[float, ...]]:
        def ours(session: Session) -> Awaitable[list]:
            return session.arespond(message, "anthropic")

        def theirs(session: Session) -> Awaitable[list]:
            return asyncio.to_thread(session.respond, message, "anthropic")

        return [(*await load(sessions, ours), *await load(sessions, theirs)) for _ in range(6)]

    ours, stalls, theirs, _ = zip(*asyncio.run(rounds())[1:], strict=True)
    yield Row(f"`arespond` in {SESSIONS} sessions: {work}", "`asyncio.to_thread`", median(ours), median(theirs), 1)
    yield Row("the event loop's longest stall meanwhile", "50 ms", max(stalls), MAX_STALL_SECONDS, 1)


def editing(send: Callable[[str, dict], object], name: str) -> Callable[[], object]:
    """Each run changes the number that ends the file's marked line."""
    numbers = count()

    def edit() -> None:
        number = next(numbers)
        result = send("Edit", {"file_path": name, "old_string": f"mark{number}.", "new_string": f"mark{number + 1}."})
        assert not result.is_error, result

    return edit


def large_edit_over_mcp(session: Session) -> Row:
    program = str(Path(sys.executable).with_name("toolkind"))
    server = StdioServerParameters(command=program, args=["mcp", "--no-home", "-C", session.root], env=dict(os.environ))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        ours = editing(partial(portal.call, client.call_tool), "large1.py")
        return compare(
            "edit 100,000 lines through MCP", "`session.call`", ours, editing(session.call, "large2.py"), 0.5
        )


def rows() -> Iterator[Row]:
    lines = [line + "\n" for path in sorted(STDLIB.glob("*.py")) for line in path.read_text().splitlines()]
    with TemporaryDirectory() as folder, ExitStack() as stack:
        for stem, size in (("small", 200), ("large", 100_000)):
            text = "".join([*lines[: size // 2], "# mark0.\n", *lines[size // 2 : size]])
            for number in (1, 2):
                Path(folder, f"{stem}{number}.py").write_text(text)

        def open_session(**options: object) -> Session:
            return stack.enter_context(Session(folder, "claude", **options))

        sessions = [open_session() for _ in range(SESSIONS)]
        gc.freeze()  # A full collection of this process's own heap would stall the loop, whoever ran the calls.
        read = "Read", {"file_path": "small1.py"}
        yield from many_sessions(
            "three reads", sessions, reply(read, read, ("Read", {"file_path": "large1.py", "limit": 2000}))
        )
        search = "Grep", {"pattern": "import", "path": "small1.py"}
        yield from many_sessions("a read and a search", sessions, reply(read, search))

        parent = open_session(services=Services(subagent=lambda _: time.sleep(0.1) or "Done."))
        subagent = "Agent", {"description": "Look", "prompt": "Look around."}
        four, one = (partial(parent.respond, reply(*[subagent] * size), "anthropic") for size in (4, 1))
        yield compare("four subagents in one reply", "one subagent", four, one, 0.9)

        heard = editing(open_session(on_event=lambda _: None).call, "small1.py")
        yield compare("edit 200 lines with a listener", "no listener", heard, editing(parent.call, "small2.py"), 0.9)
        yield large_edit_over_mcp(parent)
