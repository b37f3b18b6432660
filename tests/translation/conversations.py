"""Holding a conversation with a session, and replaying a translated one on a second workspace."""

import json
import shutil

from jsonschema import Draft202012Validator
from providers.scripted_api import reply
from support import lay_out

from toolkind import Session


def said(provider, response):
    """What a host appends to its history for a response."""
    match provider:
        case "openai_chat":
            return [response["choices"][0]["message"]]
        case "openai_responses":
            return response["output"]
        case "anthropic":
            return [{"role": "assistant", "content": response["content"]}]
        case "gemini":
            return [response["candidates"][0]["content"]]
        case "gemini_interactions":
            return response["steps"]
    return [response["output"]["message"]]


def converse(session, *calls, provider="anthropic"):
    """Run each call as a reply of its own, and give the history."""
    history = []
    for call in calls:
        response = reply(provider, call)
        history += [*said(provider, response), *session.respond(response, provider)]
    return history


def calls_of(history):
    """The `(name, arguments, has failed)` of each call in a history in Anthropic's shape."""
    blocks = [block for message in history for block in message["content"]]
    failed = {block["tool_use_id"] for block in blocks if block.get("is_error")}
    return [(block["name"], block["input"], block["id"] in failed) for block in blocks if block["type"] == "tool_use"]


def translated(session, history, namespace, source="anthropic"):
    session.switch(namespace)
    return session.translate(history, source, "anthropic")


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def start_anew(root, files):
    shutil.rmtree(root)
    root.mkdir()
    lay_out(root, files)


def replay(root, files, namespace, history):
    """Run the calls that succeeded on the original files. Each call must be one that the namespace offers."""
    start_anew(root, files)
    with Session(root, namespace, mode="full-access") as session:
        schemas = {tool["name"]: tool["inputSchema"] | {"additionalProperties": False} for tool in session.tools()}
        for name, arguments, has_failed in calls_of(history):
            if has_failed and name not in schemas:  # Anchors cannot name text that was never found.
                continue
            assert name in schemas, (name, arguments)
            Draft202012Validator(schemas[name]).validate(arguments)
            if not has_failed:
                result = session.call(name, json.dumps(arguments))
                assert not result.is_error, (name, arguments, result.text)
        return contents(root), [(todo.content, todo.status) for todo in session.todos]
