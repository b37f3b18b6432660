"""What is kept, dropped, mended and refused when a history changes its shape."""

import base64
import json
from copy import deepcopy

import pytest
from providers.api_rules import RULES
from providers.scripted_api import PROVIDERS

PNG, GIF, PDF = (base64.b64encode(data).decode() for data in (b"a picture", b"a moving picture", b"a document"))


def inline(kind, media_type, data):
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}


def use(call_id, name="ticket", **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def result(call_id, content, **more):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **more}


def user(*content):
    return {"role": "user", "content": [{"type": "text", "text": c} if isinstance(c, str) else c for c in content]}


def model(*content):
    return user(*content) | {"role": "assistant"}


HISTORY = [
    user({"type": "text", "text": "First.", "cache_control": {"type": "ephemeral"}}, inline("image", "image/png", PNG)),
    model(
        {"type": "thinking", "thinking": "DROPPED", "signature": "DROPPED"},
        {"type": "server_tool_use", "id": "DROPPED", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "DROPPED", "content": []},
        "Second.",
        " ",
        use("same", number=1),
        use("other", number=2),
    ),
    user(result("other", "Fourth.", is_error=True), result("same", [{"type": "text", "text": "Third."}])),
    model(use("same", "my.tool")),
    user(result("same", [inline("image", "image/gif", GIF)]), "Fifth.", inline("document", "application/pdf", PDF)),
    model("Sixth."),
    model(use("last")),
]


def request_of(session, provider, history):
    """Write the history as the SDK would send it."""
    text = json.dumps(history, default=lambda data: base64.b64encode(data).decode())
    if provider == "gemini":
        text = text.replace('"function_call"', '"functionCall"').replace('"function_response"', '"functionResponse"')
    return {"tools": session.tools(provider)} | dict.fromkeys(("messages", "input", "contents"), json.loads(text))


@pytest.mark.parametrize("source", PROVIDERS)
def test_each_provider_takes_what_each_other_wrote_and_nothing_is_lost(open_session, source):
    session = open_session(tools=["Read"])
    history = session.translate(HISTORY, "anthropic", source)
    for target in PROVIDERS:
        before = deepcopy(history)
        request = request_of(session, target, session.translate(history, source, target))
        assert history == before
        RULES[target](request)
        text = json.dumps(request["messages"])
        places = [text.index(piece) for piece in ("First.", "Second.", "Third.", "Fourth.", "Fifth.", "Sixth.")]
        assert places == sorted(places) and text.index("This call was not run") > places[-1]
        assert [text.count(data) for data in (PNG, GIF, PDF)] == [1, 1, 1]
        assert "DROPPED" not in text and "cache_control" not in text and "my_tool" in text
        assert any(
            mark in text for mark in ("Error: Fourth.", '"is_error": true', '"error": "Fourth', '"status": "error"')
        )


def test_a_damaged_chat_history_is_mended(open_session):
    def call(call_id, arguments):
        return {"id": call_id, "type": "function", "function": {"name": "ticket", "arguments": arguments}}

    history = [
        {"role": "system", "content": "Be brief."},
        {"role": "assistant", "content": None, "refusal": "No.", "tool_calls": [call("a", '{"cut'), call(None, "")]},
        {"role": "tool", "tool_call_id": "call_1", "content": ""},
        {"role": "developer", "content": "Hurry."},
        {"role": "tool", "tool_call_id": "a", "content": "Error: Bad JSON."},
        {"role": "tool", "tool_call_id": "stray", "content": "Left over."},
        {"role": "assistant", "content": "Done. "},
    ]
    session = open_session()
    opening, reply, answer, end = session.translate(history, "openai_chat", "anthropic")
    assert opening == user("Be brief.") and end == model("Done.")
    assert [block.get("text", block.get("input")) for block in reply["content"]] == ["No.", {"input": '{"cut'}, {}]
    assert [(block.get("content") or block["text"], "is_error" in block) for block in answer["content"]] == [
        ("Error: Bad JSON.", True),
        ("(no output)", False),
        ("Hurry.", False),
        ("An earlier tool call gave this result:\nLeft over.", False),
    ]
    roles = [item.get("role") for item in session.translate(history, "openai_chat", "openai_responses")]
    assert roles[:3] == ["system", "user", "assistant"]


def test_a_summary_becomes_the_users_and_streamed_pieces_become_one_text(open_session):
    session = open_session()
    compacted = [model({"type": "compaction", "content": "So far."}, "Next.")]
    assert session.translate(compacted, "anthropic", "anthropic") == [user("So far."), model("Next.")]
    chunks = ["Hi.", *({"role": "model", "parts": [{"text": text}]} for text in ("Hel", "lo", " ", "you."))]
    assert session.translate(chunks, "gemini", "anthropic") == [user("Hi."), model("Hello you.")]


def test_responses_keeps_the_phase_and_takes_a_patch_as_text(open_session):
    history = [
        {"role": "user", "content": "Go."},
        {"type": "reasoning", "id": "rs_1", "encrypted_content": "x"},
        {"type": "message", "id": "msg_1", "role": "assistant", "content": "On it.", "phase": "commentary"},
        {"type": "function_call", "call_id": "a", "name": "apply_patch", "arguments": '{"patchText": "broken"}'},
        {"type": "local_shell_call", "call_id": "b", "action": {"command": ["ls", "a b"]}},
        {"type": "local_shell_call_output", "id": "b", "output": "x"},
    ]
    _, text, custom, shell, *outputs = open_session("codex").translate(history, "openai_responses", "openai_responses")
    assert text == {"role": "assistant", "content": "On it.", "phase": "commentary"}
    assert (custom["input"], json.loads(shell["arguments"])) == ("broken", {"cmd": "ls 'a b'"})
    assert [output["type"] for output in outputs] == ["custom_tool_call_output", "function_call_output"]


def test_bedrocks_documents_get_legal_names_and_a_message_of_their_own(open_session):
    documents = [inline("document", "application/pdf", PDF) | {"title": "my_notes.v2.pdf"}] * 6
    history = open_session().translate(
        [user("Go."), model(use("a")), user(result("a", documents))], "anthropic", "bedrock"
    )
    names = [[block["document"]["name"] for block in m["content"] if "document" in block] for m in history[2::2]]
    assert names == [[], [f"my notes v2 ({number})" for number in range(1, 6)], ["my notes v2 (6)"]]
    assert all("text" in message["content"][0] for message in history[4::2])


@pytest.mark.parametrize(
    ("source", "item", "reason"),
    [
        ("openai_responses", {"type": "item_reference", "id": "a"}, "only the old server"),
        ("openai_responses", {"type": "compaction", "encrypted_content": "a"}, "only the old server"),
        ("openai_responses", {"type": "computer_call"}, "computer_call"),
        ("openai_chat", user({"type": "file", "file": {"file_id": "a"}}), "a file id"),
        ("openai_chat", user({"type": "input_audio", "input_audio": {}}), "input_audio"),
        ("openai_chat", user({"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}), "not fetch"),
        ("openai_chat", user({"type": "image_url"}), "malformed"),
        ("openai_chat", model(use("a")), "tool_use"),
        ("anthropic", user({"type": "image", "source": {"type": "file", "file_id": "a"}}), "a file id"),
        ("anthropic", user(inline("image", "image/png", "AAAA" * 1_400_000)), "no picture of over"),
        ("anthropic", {"role": "user", "parts": []}, "known"),
        ("gemini", {"parts": [{"inlineData": {"mimeType": "video/mp4", "data": PNG}}]}, "no video/mp4"),
        ("gemini", {"parts": [{"file_data": {"file_uri": "gs://a"}}]}, "only the old server"),
        ("gemini_interactions", {"type": "user_input", "content": [{"type": "image", "uri": "a"}]}, "only the old"),
        ("bedrock", {"role": "user", "content": [{"image": {"source": {"s3Location": {}}}}]}, "s3Location"),
        ("bedrock", None, "known"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_position(open_session, source, item, reason):
    session = open_session()
    with pytest.raises(ValueError, match=rf"history\[1\].*{reason}"):
        session.translate([*session.translate([user("Go.")], "anthropic", source), item], source, "bedrock")
