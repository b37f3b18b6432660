"""A host's program for the type checkers. It is never run. Each line that is marked as a mistake must be an error."""

# pyright: reportUnnecessaryComparison=error

import anthropic
import openai
from google import genai
from google.genai import types as gemini
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

import toolkind
from toolkind import Answer, CommandOptions, Pending, Session, ToolKind, host_tool


def approve(pending: Pending) -> Answer:
    return Answer(pending.kind is ToolKind.EDIT)


session = Session(
    ".",
    "claude",
    mode="ask",
    approve=approve,
    permissions={"deny": ["Read(.env)"]},
    hooks={"PreToolUse": ["./check", lambda payload: None]},
    extra_tools=[host_tool(len, kind="read")],
    commands=CommandOptions(sandbox="none"),
)


def with_anthropic(client: anthropic.Anthropic, reply: anthropic.types.Message) -> None:
    tools = session.tools("anthropic")
    client.messages.create(model="m", max_tokens=1, tools=tools, messages=session.respond(reply, "anthropic"))
    client.messages.create(model="m", max_tokens=1, messages=session.turn(reply, "anthropic").messages())
    client.messages.create(model="m", max_tokens=1, messages=session.translate([], "gemini", "anthropic"))


def with_chat(client: openai.OpenAI, reply: ChatCompletion) -> None:
    tools = session.tools("openai_chat")
    client.chat.completions.create(model="m", tools=tools, messages=session.respond(reply, "openai_chat"))
    client.chat.completions.create(model="m", messages=session.turn(reply, "openai_chat").messages())
    client.chat.completions.create(model="m", messages=session.translate([], "anthropic", "openai_chat"))


def with_responses(client: openai.OpenAI, reply: Response) -> None:
    tools = session.tools("openai_responses")
    client.responses.create(model="m", tools=tools, input=session.respond(reply, "openai_responses"))
    client.responses.create(model="m", input=session.turn(reply, "openai_responses").messages())
    client.responses.create(model="m", input=session.translate([], "anthropic", "openai_responses"))


def with_gemini(client: genai.Client, reply: gemini.GenerateContentResponse) -> None:
    config = gemini.GenerateContentConfig(tools=session.tools("gemini"))
    client.models.generate_content(model="m", config=config, contents=session.respond(reply, "gemini"))
    client.models.generate_content(model="m", contents=session.turn(reply, "gemini").messages())
    client.models.generate_content(model="m", contents=session.translate([], "anthropic", "gemini"))


def with_interactions(client: genai.Client, reply: object) -> None:
    tools = session.tools("gemini_interactions")
    client.interactions.create(model="m", tools=tools, input=session.respond(reply, "gemini_interactions"))
    client.interactions.create(model="m", input=session.turn(reply, "gemini_interactions").messages())
    client.interactions.create(model="m", input=session.translate([], "anthropic", "gemini_interactions"))


Session(".", "cladue")  # mistake
session.switch("codex-cli")  # mistake
session.tools("openai")  # mistake
session.respond({}, "antropic")  # mistake
session.translate([], "gemini", "google")  # mistake
Session(".", mode="readonly")  # mistake
session.mode = "full_access"  # mistake
Session(".", permissions={"denny": ["Bash"]})  # mistake
Session(".", hooks={"PreTooluse": ["./check"]})  # mistake
host_tool(len, kind="reed")  # mistake
CommandOptions(sandbox="docker")  # mistake
Session(".", approve=lambda: True)  # mistake
Session(".", trust=True)  # mistake
toolkind.Failure("notfound", "It is missing.")  # mistake
toolkind.Sesion(".")  # mistake
print(session.call("Read").is_eror)  # mistake
print(session.call("Read").code == "deined")  # mistake
print(session.prepare("Read").decision == "allowed")  # mistake
