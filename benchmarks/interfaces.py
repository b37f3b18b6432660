"""Every tool through `Session`, and reads, edits and commands also through `respond` and MCP.

A row through `Session` shows the slowest of the namespaces' tools for that behaviour.
"""

import argparse
import bisect
import os
import re
import shutil
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from pydoc import html
from statistics import median
from tempfile import TemporaryDirectory

import behaviours
from anyio.from_thread import start_blocking_portal
from behaviours import Arguments, Behaviour, Stage
from mcp import Client, StdioServerParameters
from PIL import Image
from timing import Row, Work, compare

from toolkind import Namespace, Services, Session, Web, host_tool
from toolkind.namespaces import surface
from toolkind.tools.tool import AnyTool

STDLIB = Path(sysconfig.get_path("stdlib"))
SERVICES = Services(ask_user=lambda _: ["Tea"], subagent=lambda _: "Done.", web_search=lambda _: "Nothing new.")
ECHO_SERVER = """
from mcp.server import MCPServer

server = MCPServer("echo", log_level="ERROR")

@server.tool(structured_output=False)
async def echo(text: str) -> str:
    return text

server.run()
"""

Send = Callable[[str, Arguments], object]


def seconds(stage: Stage) -> float:
    work = stage()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def alternate(work: str, beside: str, ours: Stage, theirs: Stage) -> Row:
    """As `compare`, but each side sets its own stage, and briefly, since there are many rows."""
    pairs, deadline = [], time.perf_counter() + 0.25
    while len(pairs) < 6 or time.perf_counter() < deadline:
        pairs.append((seconds(ours), seconds(theirs)))
    return Row(work, beside, *map(median, zip(*pairs[1:], strict=True)), None)


def staged(behaviour: Behaviour, session: Session, tool: AnyTool, send: Send) -> Stage:
    known = tool.schema()["properties"]

    def stage() -> Work:
        session.planning = False
        arguments = {name: value for name, value in behaviour.arguments(session).items() if name in known}
        return partial(send, tool.name, arguments)

    return stage


def call(session: Session, name: str, arguments: Arguments) -> None:
    result = session.call(name, arguments)
    assert not result.is_error, f"{name}: {result.text}"


def respond(session: Session, name: str, arguments: Arguments) -> None:
    reply = {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": name, "input": arguments}]}
    (message,) = session.respond(reply, "anthropic")
    assert "is_error" not in message["content"][0], message


def does(tool: AnyTool, behaviour: Behaviour) -> bool:
    return bool(re.fullmatch(behaviour.tools, tool.name, re.IGNORECASE))


def tool_for(session: Session, behaviour: Behaviour) -> AnyTool:
    return next(tool for tool in surface(session.namespace).tools if does(tool, behaviour))


def through_session(sessions: Sequence[Session], everything: Sequence[Behaviour]) -> Iterator[Row]:
    tools = {tool: session for session in reversed(sessions) for tool in surface(session.namespace).tools}
    missed = [tool.name for tool in tools if not any(does(tool, behaviour) for behaviour in everything)]
    assert not missed, f"No behaviour times {missed}."
    for behaviour in everything:
        stages = {
            f"{session.namespace} `{tool.name}`": staged(behaviour, session, tool, partial(call, session))
            for tool, session in tools.items()
            if does(tool, behaviour)
        }
        slowest = max(stages, key=lambda name: min(seconds(stages[name]) for _ in range(2)))
        yield alternate(f"{behaviour.work}: {slowest}", behaviour.beside, stages[slowest], behaviour.bare)


def through_respond(session: Session, chosen: Sequence[Behaviour], folder: Path) -> Iterator[Row]:
    for behaviour in chosen:
        tool = tool_for(session, behaviour)
        ours, theirs = (staged(behaviour, session, tool, partial(send, session)) for send in (respond, call))
        yield alternate(f"{behaviour.work} through `respond`", "`session.call`", ours, theirs)

    searches = [{"pattern": word, "path": str(folder)} for word in ("loads", "dumps", "scanner", "NaN")]
    reply = {"content": [{"type": "tool_use", "id": "1", "name": "Grep", "input": search} for search in searches]}
    ours, theirs = partial(session.respond, reply, "anthropic"), lambda: [call(session, "Grep", s) for s in searches]
    yield compare("four greps in one reply", "`session.call`", ours, theirs, None)


def through_mcp(session: Session, chosen: Sequence[Behaviour]) -> Iterator[Row]:
    """The other side sends the text of our result to an echo tool, with the same SDK at both ends."""
    ours = [str(Path(sys.executable).with_name("toolkind")), "mcp", "--no-home", "-C", session.root]
    with start_blocking_portal() as portal, ExitStack() as stack:

        def connect(program: str, *arguments: str) -> Callable[[str, Arguments], str]:
            server = StdioServerParameters(command=program, args=list(arguments), env=dict(os.environ))
            client = stack.enter_context(portal.wrap_async_context_manager(Client(server)))

            def send(name: str, arguments: Arguments) -> str:
                result = portal.call(client.call_tool, name, arguments)
                assert not result.is_error, result
                return result.content[0].text

            return send

        toolkind, echo = connect(*ours), connect(sys.executable, "-c", ECHO_SERVER)
        for behaviour in chosen:
            tool = tool_for(session, behaviour)
            served = staged(behaviour, session, tool, toolkind)
            echoed = partial(echo, "echo", {"text": served()()})
            yield alternate(f"{behaviour.work} through MCP", "an echo tool", served, lambda work=echoed: work)


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def lay_out(root: Path) -> list[str]:
    """Copy the standard library, add pictures, pages and a skill, and give 100,000 lines of its code."""
    shutil.copytree(STDLIB, root / "lib", ignore=shutil.ignore_patterns("*-packages", "__pycache__", "*.so", "*.a"))
    lines = [line + "\n" for path in sorted(STDLIB.glob("*.py")) for line in path.read_text().splitlines()][:100_000]
    (root / "small.py").write_text("".join(lines[:200]))
    (root / "large.py").write_text("".join(lines))
    for side in (200, 3000):
        Image.effect_mandelbrot((side, side), (-2, -1.5, 1, 1.5), 30).save(root / f"{side} x {side}.png")
    for module in (bisect, argparse):
        (root / f"{module.__name__}.html").write_text(html.page(module.__name__, html.document(module)))
    (skill := root / ".claude/skills/brewing").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: brewing\ndescription: Make tea.\n---\nBoil water.\n")
    return lines


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder, serving(root := Path(folder).resolve()) as site, ExitStack() as stack:
        lines = lay_out(root)
        sizes = {root / "small.py": lines[:200], root / "large.py": lines}
        options = {"approve": lambda _: True, "services": SERVICES, "web": Web(allow_private=["127.0.0.1/32"])}
        options["extra_tools"] = [host_tool(lambda: "", name="idle", kind="read")]
        plain = [namespace for namespace in Namespace if namespace != "codex_code"]  # It has a suite of its own.
        sessions = [stack.enter_context(Session(root, namespace, **options)) for namespace in plain]
        claude = next(session for session in sessions if session.namespace is Namespace.CLAUDE)
        common = [
            *(behaviours.reading(path, text) for path, text in sizes.items()),
            *(behaviours.editing(root, text) for text in sizes.values()),
            behaviours.running(f"run `true` under {claude.sandbox}", "true"),
            behaviours.running("print 100,000 lines", f"cat {root}/large.py"),
        ]
        pages = root / "bisect.html", root / "argparse.html"
        others = [
            *(
                make(root, text)
                for make in (behaviours.writing, behaviours.editing_a_notebook)
                for text in sizes.values()
            ),
            *map(behaviours.viewing, sorted(root.glob("*.png"))),
            *behaviours.searching(root / "lib/json"),
            *behaviours.searching(root / "lib"),
            *behaviours.managing_tasks(),
            *(behaviours.fetching(f"{site}/{page.name}", page.stat().st_size) for page in pages),
            *behaviours.keeping_house(partial(call, claude, "idle", {})),
        ]
        yield from through_session(sessions, [*common, *others])
        yield from through_respond(claude, common, root / "lib/json")
        yield from through_mcp(claude, common)
