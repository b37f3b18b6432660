"""Replies in each API's wire form, and a loopback server that gives them to requests which keep the API's rules."""

import json
import threading
import traceback
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count

from providers.api_rules import RULES

PROVIDERS = list(RULES)
_ids = count()


def reply(provider, *calls, cut_off=False):
    """A whole response with these `(name, arguments)` calls. Text for arguments is sent as it is, where that can be."""
    return _REPLIES[provider]([(f"call_{next(_ids)}", *call) for call in calls], cut_off)


def _openai_chat(calls, cut_off):
    def call(call_id, name, arguments):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}}

    message = {"role": "assistant", "content": None, "tool_calls": [call(*each) for each in calls]}
    choice = {
        "index": 0,
        "message": message if calls else {"role": "assistant", "content": "All done."},
        "finish_reason": "length" if cut_off else "tool_calls" if calls else "stop",
    }
    return {"id": "chat_1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}


def _openai_responses(calls, cut_off):
    def item(call_id, name, arguments):
        ids = {"id": f"item_{call_id}", "call_id": call_id}
        if name in ("apply_patch_call", "shell_call"):
            return {"type": name, **ids, "operation" if "patch" in name else "action": arguments, "status": "completed"}
        if isinstance(arguments, str):
            return {"type": "custom_tool_call", **ids, "name": name, "input": arguments}
        return {"type": "function_call", **ids, "name": name, "arguments": json.dumps(arguments)}

    output = [{"type": "reasoning", "id": f"rs_{next(_ids)}", "summary": []}, *(item(*each) for each in calls)]
    return {"id": "resp_1", "object": "response", "status": "incomplete" if cut_off else "completed", "output": output}


def _anthropic(calls, cut_off):
    blocks = [{"type": "tool_use", "id": call_id, "name": name, "input": input} for call_id, name, input in calls]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [{"type": "text", "text": "On it." if calls else "All done."}, *blocks],
        "stop_reason": "max_tokens" if cut_off else "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def _gemini(calls, cut_off):
    parts = [{"functionCall": {"name": name, "args": args}, "thoughtSignature": "c2ln"} for _, name, args in calls]
    content = {"role": "model", "parts": parts or [{"text": "All done."}]}
    return {"candidates": [{"content": content, "finishReason": "MAX_TOKENS" if cut_off else "STOP"}]}


def _gemini_interactions(calls, cut_off):
    steps = [{"type": "function_call", "id": call_id, "name": name, "arguments": args} for call_id, name, args in calls]
    done = {"type": "model_output", "content": [{"type": "text", "text": "All done."}]}
    status = "incomplete" if cut_off else "requires_action" if calls else "completed"
    return {"id": "int_1", "status": status, "steps": [{"type": "thought", "signature": "c2ln"}, *(steps or [done])]}


def _bedrock(calls, cut_off):
    blocks = [{"toolUse": {"toolUseId": call_id, "name": name, "input": input}} for call_id, name, input in calls]
    return {
        "output": {"message": {"role": "assistant", "content": blocks or [{"text": "All done."}]}},
        "stopReason": "max_tokens" if cut_off else "tool_use" if calls else "end_turn",
    }


_REPLIES = {provider: globals()[f"_{provider}"] for provider in PROVIDERS}


def texts(provider, messages):
    """The text of each result in what `respond` gave."""

    def text(content):
        return (
            content
            if isinstance(content, str)
            else "".join(part.get("text") or part.get("stdout", "") for part in content)
        )

    match provider:
        case "openai_chat":
            return [message["content"] for message in messages if message["role"] == "tool"]
        case "openai_responses":
            return [text(item["output"]) for item in messages]
        case "gemini_interactions":
            return [text(step["result"]) for step in messages if step["type"] == "function_result"]
        case "anthropic":
            return [text(block["content"]) for block in messages[0]["content"]]
        case "gemini":
            return [next(iter(part["function_response"]["response"].values())) for part in messages[0]["parts"]]
    return [text(block["toolResult"]["content"]) for block in messages[0]["content"]]


def answers(session, provider, *calls, **options):
    return texts(provider, session.respond(reply(provider, *calls, **options), provider))


@contextmanager
def serving(provider, turns):
    """Gives the server's address and the requests so far. Each turn is a list of calls; after the last, it says so."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            try:
                RULES[provider](requests[-1])
                status, body = 200, reply(provider, *[*turns, []][len(requests) - 1])
            except Exception:
                status, body = 400, {"error": {"message": traceback.format_exc()}, "message": traceback.format_exc()}
            data = json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
