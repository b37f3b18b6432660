"""A model on loopback that makes the calls of its script, one a turn, in whichever API it is asked."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

PNG_BASE64 = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"


class ScriptedModel(ThreadingHTTPServer):
    """`script` holds `(tool, arguments)` pairs and texts. Once it is used up, the model says `done`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def step(self, request):
        if _is_aside(request):
            return "aside"
        self.requests.append(request)
        return self.script.pop(0) if self.script else "done"

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # a program may end without waiting for an aside
            super().handle_error(request, address)

    @property
    def last_request(self):
        return json.dumps(self.requests[-1], ensure_ascii=False)


def _is_aside(request):
    """The programs also ask for titles and summaries."""
    names = [tool.get("function", tool).get("name") for tool in request.get("tools") or ()]
    return names in ([], ["session_title"]) or "dashboard line" in json.dumps(request.get("messages", [""])[-1])


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        if path.endswith("/images/generations"):
            self._send("application/json", json.dumps({"data": [{"b64_json": PNG_BASE64}]}))
        elif api := {"/v1/responses": _responses, "/v1/messages": _messages, "/v1/chat/completions": _chat}.get(path):
            self._send("text/event-stream", "".join(api(self.server.step(json.loads(body)), uuid4().hex)))
        else:
            self.send_error(404)

    def _send(self, content_type, text):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _responses(step, key):
    response = {"id": key, "object": "response", "created_at": 0, "model": "m", "status": "completed", "output": []}
    yield _event("response.created", response=response, sequence_number=0)
    if isinstance(step, str):
        part = {"type": "output_text", "text": step, "annotations": []}
        item = {"type": "message", "id": key, "role": "assistant", "status": "completed", "content": [part]}
    elif isinstance(step[1], str):
        item = {"type": "custom_tool_call", "call_id": key, "name": step[0], "input": step[1]}
    else:
        namespace, _, name = step[0].rpartition("__")
        item = {"type": "function_call", "call_id": key, "namespace": namespace or None, "name": name}
        item["arguments"] = json.dumps(step[1])
    yield _event("response.output_item.done", item=item, output_index=0, sequence_number=1)
    yield _event("response.completed", response=response | {"output": [item]}, sequence_number=2)


def _messages(step, key):
    if isinstance(step, str):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    else:
        block, stop = {"type": "tool_use", "id": f"toolu_{key}", "name": step[0], "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    yield _event("message_start", message={"id": key, "model": "m", "role": "assistant", "content": [], "usage": usage})
    yield _event("content_block_start", index=0, content_block=block)
    yield _event("content_block_delta", index=0, delta=delta)
    yield _event("content_block_stop", index=0)
    yield _event("message_delta", delta={"stop_reason": stop}, usage=usage)
    yield _event("message_stop")


def _chat(step, key):
    if isinstance(step, str):
        choice = {"delta": {"content": step}, "finish_reason": "stop"}
    else:
        call = {
            "index": 0,
            "id": key,
            "type": "function",
            "function": {"name": step[0], "arguments": json.dumps(step[1])},
        }
        choice = {"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
    chunk = {
        "id": key,
        "object": "chat.completion.chunk",
        "created": 0,
        "model": "m",
        "choices": [{"index": 0, **choice}],
    }
    yield f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
