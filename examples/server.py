"""An agent server with one workspace for each chat. It has no login, so it listens on this machine only.

pip install path/to/toolkind anthropic openai starlette uvicorn
ANTHROPIC_API_KEY=... python examples/server.py claude-opus-4-5 --api anthropic --folder ~/chats
curl -N localhost:8000/1/message --json '{"text": "Write hello.py, and run it."}'

POST /CHAT/message {"text": ...}                   streams a line of JSON for each event
POST /CHAT/answer {"call_id": ..., "allow": true}  answers a question, even after a restart, and streams the rest
POST /CHAT/stop {}                                 ends what is under way
POST /CHAT/rewind {}                               takes back the last message, and all that it changed
"""

import argparse
import asyncio
import json
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import JSONResponse, StreamingResponse
from starlette.routing import Route

from toolkind import CallAsked, CallFinished, CallOutput, CallStarted, Session


def anthropic(options):
    from anthropic import AsyncAnthropic

    create = AsyncAnthropic(base_url=options.base_url).messages.create

    async def complete(system, history, tools):
        reply = await create(model=options.model, max_tokens=16_000, system=system, messages=history, tools=tools)
        text = "".join(block.text for block in reply.content if block.type == "text")
        return reply, {"role": "assistant", "content": reply.to_dict()["content"]}, text

    return complete


def openai_chat(options):
    from openai import AsyncOpenAI

    create = AsyncOpenAI(base_url=options.base_url).chat.completions.create

    async def complete(system, history, tools):
        messages = [{"role": "system", "content": system}, *history]
        reply = await create(model=options.model, messages=messages, tools=tools)
        return reply, reply.choices[0].message.to_dict(), reply.choices[0].message.content

    return complete


APIS = {"anthropic": anthropic, "openai_chat": openai_chat}


def as_json(event):
    match event:
        case CallStarted():
            fields = {"tool": event.tool, "arguments": event.arguments}
        case CallOutput():
            fields = {"text": event.text}
        case CallAsked(pending=pending):
            fields = {"reason": pending.reason, "preview": pending.preview}
        case CallFinished(result=result):
            fields = {"text": result.text, "error": result.code, "exit_code": result.exit_code, "diff": result.diff}
    return {"type": type(event).__name__, "call_id": event.call_id, **fields}


class Chat:
    def __init__(self, number, options, complete):
        self.api, self.complete = options.api, complete
        self.file = options.folder / f"{number}.json"  # It lies outside the workspace, where the model cannot write.
        (root := options.folder / str(number)).mkdir(parents=True, exist_ok=True)
        saved = json.loads(self.file.read_text()) if self.file.exists() else {}
        self.session = Session(root, model=options.model, mode="ask", on_event=self.hear, state=saved.get("session"))
        self.history, self.marks, self.reply = saved.get("history", []), saved.get("marks", []), saved.get("reply")
        self.turn = self.session.resume(saved["turn"]) if saved.get("turn") else None
        self.loop, self.events, self.task = asyncio.get_running_loop(), asyncio.Queue(), None

    def hear(self, event):
        self.send(as_json(event))

    def send(self, event):
        self.loop.call_soon_threadsafe(self.events.put_nowait, event)

    def save(self):
        """A turn is kept only while it waits for a person, so that no call runs again after a crash."""
        turn = self.turn.state() if self.turn and self.turn.pending else None
        saved = {"history": self.history, "marks": self.marks, "reply": self.reply, "turn": turn}
        self.file.with_suffix(".new").write_text(json.dumps(saved | {"session": self.session.state(journal=True)}))
        self.file.with_suffix(".new").replace(self.file)

    async def converse(self):
        """Go on until the model has no more calls, or a call waits for a person."""
        try:
            while True:
                if not self.turn:
                    system = f"You are a coding agent.\n\n{self.session.instructions()}"
                    tools = self.session.tools(self.api)
                    reply, self.reply, text = await self.complete(system, self.history, tools)
                    self.send({"type": "text", "text": text})
                    self.turn = self.session.turn(reply, self.api)
                self.save()
                await self.turn.arun()
                if not self.turn.done or not self.end_turn():
                    return
        except Exception as error:
            self.send({"type": "error", "text": str(error)})
        finally:
            if self.turn and self.turn.done:
                self.end_turn()
            self.save()
            self.send(None)

    def end_turn(self):
        results, self.turn = self.turn.messages(), None
        self.history += [self.reply, *results]
        return results

    def stream(self):
        async def lines(events):
            while event := await events.get():
                yield json.dumps(event) + "\n"

        self.events = asyncio.Queue()
        self.task = asyncio.create_task(self.converse())
        return StreamingResponse(lines(self.events), media_type="application/x-ndjson")

    async def message(self, text):
        await self.stop()
        self.marks.append([len(self.history), await asyncio.to_thread(self.session.checkpoint)])
        self.history.append({"role": "user", "content": text})
        return self.stream()

    async def answer(self, call_id, allow):
        if not self.turn or (self.task and not self.task.done() and not self.turn.pending):
            raise ValueError("No question is waiting.")
        if self.task:
            await asyncio.wait([self.task])
        self.turn.answer(call_id, allow)
        return self.stream()

    async def stop(self):
        if self.task:
            self.task.cancel()  # Cancelling `arun` stops the turn.
            await asyncio.wait([self.task])
        if self.turn:  # It waits for a person.
            self.turn.stop()
            self.end_turn()
        self.save()
        return JSONResponse({})

    async def rewind(self):
        await self.stop()
        if not self.marks:
            raise ValueError("There is no message to take back.")
        length, mark = self.marks[-1]
        result = await asyncio.to_thread(self.session.restore, mark)
        if not result.is_error:
            del self.history[length:], self.marks[-1]
            self.session.forget()
            self.save()
        return JSONResponse({"text": result.text, "diff": result.diff}, 409 if result.is_error else 200)


def create_app(options):
    chats, complete = {}, APIS[options.api](options)

    async def handle(request):
        number, action = request.path_params["chat"], request.path_params["action"]
        if action not in ("message", "answer", "stop", "rewind"):
            return JSONResponse({"error": "There is no such action."}, 404)
        if request.headers.get("content-type") != "application/json":  # Another site's page cannot send this type.
            return JSONResponse({"error": "Send JSON."}, 415)
        if number not in chats:
            chats[number] = Chat(number, options, complete), asyncio.Lock()
        chat, lock = chats[number]
        try:
            async with lock:
                return await getattr(chat, action)(**await request.json())
        except (TypeError, ValueError) as error:
            return JSONResponse({"error": str(error)}, 400)

    @asynccontextmanager
    async def lifespan(_):
        yield
        await asyncio.gather(*(chat.session.aclose() for chat, _ in chats.values()))

    app = Starlette(routes=[Route("/{chat:int}/{action}", handle, methods=["POST"])], lifespan=lifespan)
    return TrustedHostMiddleware(app, ["localhost", "127.0.0.1"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="also picks the tools that its family was trained on")
    parser.add_argument("--api", choices=APIS, default="openai_chat")
    parser.add_argument("--base-url")
    parser.add_argument("--folder", type=Path, required=True, help="holds the workspaces and the saved chats")
    parser.add_argument("--port", type=int, default=8000)
    options = parser.parse_args()
    uvicorn.run(create_app(options), port=options.port, timeout_graceful_shutdown=1)
