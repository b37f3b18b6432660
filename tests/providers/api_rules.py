"""What each API refuses in a request, by its documentation. Written apart from the exporter, to check it."""

import base64
import json
import re
from functools import cache

from jsonschema import Draft202012Validator

TOOL_NAME = r"[A-Za-z_][A-Za-z0-9_-]{0,63}"
GEMINI_KEYWORDS = """$id $defs $ref $anchor type format title description enum items prefixItems minItems maxItems
minimum maximum anyOf oneOf properties additionalProperties required propertyOrdering""".split()  # noqa: SIM905
NEVER_STRICT = {"oneOf", "not", "allOf", "if", "then", "else", "minLength", "maxLength", "prefixItems", "uniqueItems"}
PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def nodes(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), schema.get("items")]
    for part in [*inner, *schema.get("anyOf", ()), *schema.get("oneOf", ())]:
        if isinstance(part, dict):
            yield from nodes(part)


@cache
def check_meta_schema(text):
    Draft202012Validator.check_schema(json.loads(text))


def check_function(name, description, schema, parameter_name=".+"):
    assert re.fullmatch(TOOL_NAME, name)
    assert description.strip()
    check_meta_schema(json.dumps(schema))
    assert schema["type"] == "object"
    assert not schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "const", "not"}
    for node in nodes(schema):
        assert not [key for key in node if key.startswith("x-") or key in ("ge", "le", "gt", "lt", "discriminator")]
        assert node.get("type") != "array" or isinstance(node["items"], dict)
        assert set(node.get("required", ())) <= set(node.get("properties", ()))
        assert all(re.fullmatch(parameter_name, field) for field in node.get("properties", ()))


def check_closed(node):
    assert not node.keys() & NEVER_STRICT
    assert node.keys() & {"type", "anyOf", "enum", "$ref"}
    assert "properties" not in node or node["additionalProperties"] is False


def check_openai_function(function):
    check_function(function["name"], function["description"], function["parameters"])
    for node in nodes(function["parameters"]) if function.get("strict") else ():
        check_closed(node)
        assert "default" not in node
        assert "$ref" not in node or len(node) == 1
        assert sorted(node.get("required", ())) == sorted(node.get("properties", ()))


def check_claude_functions(functions):
    strict = []
    for name, description, schema, is_strict in functions:
        check_function(name, description, schema, r"[A-Za-z0-9_.-]{1,64}")
        strict += [list(nodes(schema))] if is_strict else []
    parts = [node for tool in strict for node in tool]
    for node in parts:
        check_closed(node)
        assert not node.keys() & {"minimum", "maximum", "exclusiveMinimum", "multipleOf", "maxItems", "$ref"}
        assert node.get("minItems", 0) <= 1
        assert not ("anyOf" in node and node.keys() & {"type", "properties"})
    assert len(strict) <= 20
    assert sum(len(node.get("properties", ())) - len(node.get("required", ())) for node in parts) <= 24
    assert sum("anyOf" in node or isinstance(node.get("type"), list) for node in parts) <= 16


def check_picture(mime_type, data):
    assert mime_type in PICTURES
    assert base64.b64decode(data, altchars=b"-_" if "-" in data or "_" in data else None, validate=True)


def check_data_url(url):
    check_picture(*re.fullmatch(r"data:(.+);base64,(.+)", url).groups())


def check_unique(names):
    assert len(names) == len(set(names))


def openai_chat(request):
    assert all(tool.keys() == {"type", "function"} and tool["type"] == "function" for tool in request["tools"])
    for tool in request["tools"]:
        check_openai_function(tool["function"])
    check_unique([tool["function"]["name"] for tool in request["tools"]])
    waiting = []
    for message in request.get("messages", ()):
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
            assert isinstance(message["content"], str) and message["content"]
            continue
        assert not waiting
        waiting = [call["id"] for call in message.get("tool_calls") or ()]
        for part in message["content"] if isinstance(message.get("content"), list) else ():
            if part["type"] not in ("text", "file"):
                check_data_url(part["image_url"]["url"])
    assert not waiting


def openai_responses(request):
    for tool in request["tools"]:
        if tool["type"] == "function":
            assert isinstance(tool["strict"], bool)
            check_openai_function(tool)
        elif tool["type"] == "custom":
            assert re.fullmatch(TOOL_NAME, tool["name"])
            assert tool["format"].keys() == {"type", "syntax", "definition"}
        else:
            assert tool in ({"type": "apply_patch"}, {"type": "shell", "environment": {"type": "local"}})
    check_unique([tool.get("name", tool["type"]) for tool in request["tools"]])
    items = [item for item in request.get("input", ()) if "call_id" in item]
    calls = [(item["type"] + "_output", item["call_id"]) for item in items if item["type"].endswith("_call")]
    outputs = [item for item in items if item["type"].endswith("_output")]
    assert [(item["type"], item["call_id"]) for item in outputs] == calls
    for item in outputs:
        if item["type"] == "apply_patch_call_output":
            assert item["status"] in ("completed", "failed")
        elif item["type"] == "shell_call_output":
            assert all(part.keys() == {"stdout", "stderr", "outcome"} for part in item["output"])
        elif isinstance(item["output"], list):
            for part in item["output"]:
                if part["type"] != "input_text":
                    assert part["type"] == "input_image"
                    check_data_url(part["image_url"])


def anthropic(request):
    builtin = [("text_editor_20250728", "str_replace_based_edit_tool"), ("bash_20250124", "bash")]
    assert all(tuple(tool.values()) in builtin for tool in request["tools"] if "type" in tool)
    own = [tool for tool in request["tools"] if "type" not in tool]
    check_claude_functions((t["name"], t["description"], t["input_schema"], t.get("strict")) for t in own)
    check_unique([tool["name"] for tool in request["tools"]])
    waiting = []
    for message in request.get("messages", ()):
        blocks = message["content"] if isinstance(message["content"], list) else []
        results = [block for block in blocks if block["type"] == "tool_result"]
        assert [block["tool_use_id"] for block in results] == waiting
        assert blocks[: len(results)] == results
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for block in results:
            content = block["content"]
            for part in content if isinstance(content, list) else [{"type": "text", "text": content}]:
                if part["type"] == "text":
                    assert part["text"].strip()
                else:
                    assert not block.get("is_error")
                    check_picture(part["source"]["media_type"], part["source"]["data"])
    assert not waiting


def gemini(request):
    (entry,) = request["tools"]
    functions = entry.get("functionDeclarations") or entry["function_declarations"]
    for function in functions:
        schema = function.get("parametersJsonSchema") or function["parameters_json_schema"]
        check_function(function["name"], function["description"], schema, r"[A-Za-z_][A-Za-z0-9_]{0,63}")
        assert all(key in GEMINI_KEYWORDS for node in nodes(schema) for key in node)
    check_unique([function["name"] for function in functions])
    waiting = []
    for content in request.get("contents", ()):
        results = [part["functionResponse"] for part in content["parts"] if "functionResponse" in part]
        assert [(result["name"], result.get("id")) for result in results] == waiting
        calls = [part["functionCall"] for part in content["parts"] if "functionCall" in part]
        waiting = [(call["name"], call.get("id")) for call in calls]
        for result in results:
            assert list(result["response"]) in (["output"], ["error"])
            for part in result.get("parts", ()):
                blob = part.get("inlineData") or part["inline_data"]
                check_picture(blob.get("mimeType") or blob["mime_type"], blob["data"])
                assert "image/gif" not in blob.values()
    assert not waiting


def gemini_interactions(request):
    for tool in request["tools"]:
        assert tool["type"] == "function"
        check_function(tool["name"], tool["description"], tool["parameters"], r"[A-Za-z_][A-Za-z0-9_]{0,63}")
    check_unique([tool["name"] for tool in request["tools"]])
    waiting, is_signed = [], False
    for step in request.get("input", ()):
        if step["type"] == "function_result":
            assert (step["call_id"], step["name"]) == waiting.pop(0)
            assert step["result"]
            is_signed = False
        elif step["type"] == "function_call":
            assert is_signed and isinstance(step["arguments"], dict)
            waiting.append((step["id"], step["name"]))
        else:
            assert step["type"] in ("user_input", "model_output", "thought") and not waiting
            is_signed |= bool(step.get("signature"))
    assert not waiting


def bedrock(request):
    specs = [tool["toolSpec"] for tool in request.get("toolConfig", request)["tools"]]
    assert specs
    check_claude_functions((s["name"], s["description"], s["inputSchema"]["json"], s.get("strict")) for s in specs)
    check_unique([spec["name"] for spec in specs])
    waiting = []
    for message in request.get("messages", ()):
        assert repr(message).count("{'image': ") <= 20
        results = [block["toolResult"] for block in message["content"] if "toolResult" in block]
        assert [result["toolUseId"] for result in results] == waiting
        waiting = [block["toolUse"]["toolUseId"] for block in message["content"] if "toolUse" in block]
        for result in results:
            assert result["content"]
            for part in result["content"]:
                if "text" in part:
                    assert part["text"].strip()
                else:
                    assert result.get("status") != "error"
                    check_picture("image/" + part["image"]["format"], part["image"]["source"]["bytes"])
    assert not waiting


RULES = {
    rule.__name__: rule for rule in (openai_chat, openai_responses, anthropic, gemini, gemini_interactions, bedrock)
}
