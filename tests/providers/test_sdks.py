"""Each real SDK carries a job to a scripted server, which refuses any request that its API would."""

import base64
import io
import json
import os
import random

import pytest
from providers.scripted_api import PROVIDERS, serving, texts
from support import patch

EDITOR = "str_replace_based_edit_tool"


def openai_chat(url, tools):
    client = pytest.importorskip("openai").OpenAI(base_url=url, api_key="dummy", max_retries=0)

    def ask(history):
        response = client.chat.completions.create(model="m", messages=history, tools=tools)
        return response, [response.choices[0].message]

    return {"role": "user", "content": "go"}, ask


def openai_responses(url, tools):
    client = pytest.importorskip("openai").OpenAI(base_url=url, api_key="dummy", max_retries=0)

    def ask(history):
        response = client.responses.create(model="m", input=history, tools=tools)
        return response, response.output

    return {"role": "user", "content": "go"}, ask


def anthropic(url, tools):
    client = pytest.importorskip("anthropic").Anthropic(base_url=url, api_key="dummy", max_retries=0)

    def ask(history):
        response = client.messages.create(model="m", max_tokens=100, messages=history, tools=tools)
        return response, [{"role": "assistant", "content": response.content}]

    return {"role": "user", "content": "go"}, ask


def gemini(url, tools):
    client = pytest.importorskip("google.genai").Client(api_key="dummy", vertexai=False, http_options={"base_url": url})

    def ask(history):
        response = client.models.generate_content(model="m", contents=history, config={"tools": tools})
        return response, [response.candidates[0].content]

    return {"role": "user", "parts": [{"text": "go"}]}, ask


def gemini_interactions(url, tools):
    client = pytest.importorskip("google.genai").Client(api_key="dummy", vertexai=False, http_options={"base_url": url})

    def ask(history):
        response = client.interactions.create(model="m", input=history, tools=tools, store=False)
        return response, response.steps

    return {"type": "user_input", "content": [{"type": "text", "text": "go"}]}, ask


def bedrock(url, tools):
    aws = pytest.importorskip("boto3").Session("dummy", "dummy", region_name="us-east-1")
    client = aws.client("bedrock-runtime", endpoint_url=url)

    def ask(history):
        response = client.converse(modelId="m", messages=history, toolConfig={"tools": tools})
        return response, [response["output"]["message"]]

    return {"role": "user", "content": [{"text": "go"}]}, ask


CLIENTS = {provider: globals()[provider] for provider in PROVIDERS}


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)


@pytest.fixture(scope="module")
def files():
    noise = pytest.importorskip("PIL.Image").frombytes("RGB", (16, 16), random.Random(1).randbytes(768))
    noise.save(picture := io.BytesIO(), "PNG")
    return {"app.py": "x = 1\r\n", "logo.png": picture.getvalue()}


def run(session, provider, turns, **options):
    """The texts of all results, and the last request that the server took."""
    seen = []
    with serving(provider, turns) as (url, requests):
        first, ask = CLIENTS[provider](url, session.tools(provider, **options))
        history = [first]
        while True:
            response, said = ask(history)
            if not (results := session.respond(response, provider)):
                assert len(requests) == len(turns) + 1
                return seen, json.dumps(requests[-1])
            history += [*said, *results]
            seen += texts(provider, results)


def check_job(root, files, seen, request):
    read, failed, edited, _ = seen
    assert "x = 1" in read
    assert failed.startswith("Error: ") and "Nothing was written" in failed
    assert not edited.startswith("Error")
    assert (root / "app.py").read_bytes() == b"x = 2\r\n"
    forms = (base64.b64encode(files["logo.png"]), base64.urlsafe_b64encode(files["logo.png"]))
    assert sum(request.count(form.decode()) for form in forms) == 1


ERROR_FLAGS = {
    "gemini_interactions": '"is_error": true',
    "anthropic": '"is_error": true',
    "gemini": '"response": {"error"',
    "bedrock": '"status": "error"',
}


@pytest.mark.parametrize(
    ("provider", "strict"),
    [*((name, False) for name in PROVIDERS), *((n, True) for n in PROVIDERS if "gemini" not in n)],
)
def test_a_read_a_failed_edit_a_good_edit_and_an_image(open_session, root, files, provider, strict):
    session = open_session("claude", files, tools=["Read", "Edit", "Write"] if strict else None)
    turns = [
        [("Read", {"file_path": "app.py", "offset": None})],
        [("Edit", {"file_path": "app.py", "old_string": "y = 7", "new_string": "x = 2"})],
        [
            ("Edit", {"file_path": "app.py", "old_string": "x = 1", "new_string": "x = 2"}),
            ("Read", {"file_path": "logo.png"}),
        ],
    ]
    seen, request = run(session, provider, turns, strict=strict)
    check_job(root, files, seen, request)
    assert provider not in ERROR_FLAGS or request.count(ERROR_FLAGS[provider]) == 1


@pytest.mark.parametrize("provider", PROVIDERS)
def test_apply_patch_is_freeform_on_responses_and_json_elsewhere(open_session, root, files, provider):
    def edit(old):
        text = patch("*** Update File: app.py", "@@", f"-{old}", "+x = 2")
        return "apply_patch", text if provider == "openai_responses" else {"input": text}

    turns = [
        [("read_file", {"file_path": "app.py"}), edit("y = 7")],
        [edit("x = 1")],
        [("view_image", {"path": "logo.png"})],
    ]
    seen, request = run(open_session("codex", files), provider, turns)
    check_job(root, files, seen, request)
    assert ('"syntax": "lark"' in request) == (provider == "openai_responses")


def test_the_builtin_patch_tool_of_responses(open_session, root, files):
    def edit(old):
        return "apply_patch_call", {"type": "update_file", "path": "app.py", "diff": f"@@\n-{old}\n+x = 2\n"}

    turns = [
        [("read_file", {"file_path": "app.py"}), edit("y = 7"), edit("x = 1"), ("view_image", {"path": "logo.png"})]
    ]
    seen, request = run(open_session("codex", files), "openai_responses", turns, builtin=True)
    check_job(root, files, seen, request)
    assert request.count('"status": "failed"') == 1


def test_the_builtin_editor_of_anthropic(open_session, root, files):
    def edit(old):
        return EDITOR, {"command": "str_replace", "path": "app.py", "old_str": old, "new_str": "x = 2"}

    def view(path):
        return EDITOR, {"command": "view", "path": path}

    turns = [[view("app.py")], [edit("y = 7")], [edit("x = 1"), view("logo.png")]]
    check_job(root, files, *run(open_session("claude", files), "anthropic", turns, builtin=True))


def test_the_server_refuses_what_breaks_the_rules():
    tool = {"name": "a", "description": "A.", "input_schema": {"type": "object", "anyOf": [{"required": ["b"]}]}}
    with serving("anthropic", []) as (url, _):
        first, ask = anthropic(url, [tool])
        with pytest.raises(pytest.importorskip("anthropic").BadRequestError):
            ask([first])


@pytest.mark.parametrize(
    ("provider", "call"),
    [
        ("anthropic", ("bash", {"command": "expr 40 + 2"})),
        ("openai_responses", ("shell_call", {"commands": ["expr 40 + 2"]})),
    ],
)
def test_the_builtin_shells(open_session, provider, call):
    (text,), _ = run(open_session(mode="full-access"), provider, [[call]], builtin=True)
    assert text.strip() == "42"
