"""Which calls of a reply run, and whether the model has finished, by how the reply ended."""

import json

import pytest
from google.genai.types import GenerateContentResponse
from providers.scripted_api import PROVIDERS, reply, texts

from toolkind.providers.base import ToolCall
from toolkind.providers.registry import read_reply

WRITES = [("Write", {"file_path": name, "content": "new"}) for name in "ab"]
RUN = {
    "openai_chat": {
        "ab": ["tool_calls", "stop", "function_call", None, "end", "eos", "normal", "tool-calls"],
        "a": ["length", "model_length"],
        "": ["content_filter", "error", "abort", "insufficient_system_resource", "sensitive", "unheard_of"],
    },
    "openai_responses": {
        "ab": ["completed", None],
        "a": ["incomplete"],
        "": ["failed", "cancelled", "queued", "in_progress"],
    },
    "anthropic": {
        "ab": ["tool_use", "end_turn", "stop_sequence", None],
        "a": ["max_tokens", "model_context_window_exceeded"],
        "": ["refusal", "schema_enforcement_failed", "server_timeout"],
    },
    "gemini": {
        "ab": ["STOP", None],
        "a": ["MAX_TOKENS", "CONTINUATION"],
        "": ["SAFETY", "RECITATION", "UNEXPECTED_TOOL_CALL", "MALFORMED_FUNCTION_CALL", "OTHER"],
    },
    "gemini_interactions": {
        "ab": ["requires_action", "completed"],
        "a": ["incomplete", "budget_exceeded", "requires_continuation"],
        "": ["failed", "cancelled", "in_progress"],
    },
    "bedrock": {
        "ab": ["tool_use", "end_turn", "stop_sequence", None],
        "a": ["max_tokens", "model_context_window_exceeded"],
        "": ["content_filtered", "guardrail_intervened", "malformed_tool_use", "malformed_model_output"],
    },
}


def stopped(provider, reason, *calls):
    response = reply(provider, *calls)
    holder = (response.get("choices") or response.get("candidates") or [response])[0]
    (key,) = holder.keys() & {"finish_reason", "finishReason", "status", "stop_reason", "stopReason"}
    holder[key] = reason
    return response


def written(root):
    return "".join(sorted(path.name for path in root.iterdir()))


@pytest.mark.parametrize(
    ("provider", "reason", "expected"),
    [(provider, reason, run) for provider in RUN for run, reasons in RUN[provider].items() for reason in reasons],
)
def test_the_stop_reason_decides_which_calls_run(open_session, root, provider, reason, expected):
    results = texts(provider, open_session().respond(stopped(provider, reason, *WRITES), provider))
    assert written(root) == expected
    assert [not text.startswith("Error: ") for text in results] == [name in expected for name in "ab"]
    if reason:
        assert read_reply(stopped(provider, reason), provider).finished == (expected == "ab")


@pytest.mark.parametrize(
    ("provider", "response"),
    [
        ("openai_chat", stopped("openai_chat", None)),
        ("openai_chat", {"error": {"message": "Overloaded."}}),
        ("openai_responses", {"status": "completed", "output": [{"type": "message", "phase": "commentary"}]}),
        ("openai_responses", {"status": "completed", "output": [{"type": "mcp_approval_request"}]}),
        ("anthropic", stopped("anthropic", "pause_turn")),
        ("anthropic", stopped("anthropic", "compaction")),
        ("gemini", stopped("gemini", None)),
        ("gemini", {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
        ("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}),
    ],
)
def test_a_reply_without_calls_may_be_unfinished(provider, response):
    read = read_reply(response, provider)
    assert (read.calls, read.finished) == ([], False)


@pytest.mark.parametrize(("reason", "expected"), [("max_output_tokens", "b"), ("content_filter", "")])
def test_an_incomplete_response_runs_only_its_completed_items(open_session, root, reason, expected):
    response = stopped("openai_responses", "incomplete", *WRITES) | {"incomplete_details": {"reason": reason}}
    response["output"][1]["status"], response["output"][2]["status"] = "in_progress", "completed"
    open_session().respond(response, "openai_responses")
    assert written(root) == expected


def test_calls_before_a_fallback_to_another_model_do_not_run(open_session, root):
    response = reply("anthropic", *WRITES)
    response["content"].insert(2, {"type": "fallback"})
    open_session().respond(response, "anthropic")
    assert written(root) == "b"


@pytest.mark.parametrize(
    ("provider", "calls", "field"),
    [("openai_responses", "output", "namespace"), ("anthropic", "content", "toolset_name")],
)
def test_a_call_into_the_hosts_own_group_of_tools_does_not_run_ours(open_session, root, provider, calls, field):
    response = reply(provider, *WRITES)
    response[calls][1][field] = "crm"
    first, _ = texts(provider, open_session().respond(response, provider))
    assert written(root) == "b" and "'crm.Write'" in first


@pytest.mark.parametrize("provider", PROVIDERS)
def test_calls_without_ids_get_ids_of_their_own_and_survive_as_json(open_session, provider):
    def without_ids(fields):
        return {key: value for key, value in fields.items() if key not in ("id", "call_id", "toolUseId")}

    response = json.loads(json.dumps(reply(provider, *WRITES, cut_off=True)), object_hook=without_ids)
    calls = read_reply(response, provider).calls
    assert [call.id for call in calls] == ["call_0", "call_1"]
    assert [ToolCall.from_state(json.loads(json.dumps(call.state()))) for call in calls] == calls
    assert "null" not in json.dumps(open_session().respond(response, provider))


def chunk(*parts, reason=None):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, "finishReason": reason}]}


def call_part(name):
    return {"functionCall": {"name": "Write", "args": {"file_path": name, "content": "new"}}}


@pytest.mark.parametrize("convert", [dict, GenerateContentResponse.model_validate])
@pytest.mark.parametrize(("reason", "expected"), [("STOP", "ab"), ("MAX_TOKENS", "a"), (None, "")])
def test_the_chunks_of_a_gemini_stream_are_one_reply(open_session, root, convert, reason, expected):
    chunks = [
        chunk({"text": "Let me ", "thought": True}),
        chunk({"text": "see.", "thought": True}, {"text": "On "}),
        chunk({"text": "it."}, call_part("a")),
        chunk(call_part("b")),
        chunk({"text": "", "thoughtSignature": "c2ln"}, reason=reason),
        {"usageMetadata": {"totalTokenCount": 9}},
    ]
    chunks = [convert(each) for each in chunks]
    open_session().respond(chunks, "gemini")
    assert written(root) == expected
    (content,) = read_reply(chunks, "gemini").messages
    assert [part.get("text") for part in content["parts"]] == ["Let me see.", "On it.", None, None, ""]
    assert content["parts"][-1]["thought_signature"]


@pytest.mark.parametrize("is_closed", [True, False])
def test_a_call_that_vertex_streams_in_pieces_runs_once_it_is_closed(open_session, root, is_closed):
    def piece(path, text, more=False):
        arguments = [{"jsonPath": path, "stringValue": text, "willContinue": more}]
        return chunk({"functionCall": {"partialArgs": arguments, "willContinue": True}})

    chunks = [
        chunk({"functionCall": {"name": "TodoWrite", "willContinue": True}}),
        piece("$.todos[0].content", "Fix ", more=True),
        piece("$.todos[0].content", "it"),
        piece("$.todos[0]['status']", "pending"),
        chunk({"functionCall": {} if is_closed else call_part("a")["functionCall"]}, reason="STOP"),
    ]
    session = open_session()
    session.respond(chunks, "gemini")
    assert [todo.content for todo in session.todos] == (["Fix it"] if is_closed else [])
    assert written(root) == ("" if is_closed else "a")
