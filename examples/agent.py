"""A coding agent for Claude, Gemini and any OpenAI-compatible endpoint. It asks before each change.

pip install path/to/toolkind openai anthropic google-genai
ANTHROPIC_API_KEY=... OPENAI_API_KEY=... GEMINI_API_KEY=... python examples/agent.py claude-opus-4-5
OPENAI_API_KEY=none python examples/agent.py qwen3-coder --base-url http://localhost:8000/v1

Type `/model NAME` to go on with another model, `/diff` to see all changes, and `/undo` to take back the last.
"""

import argparse

from toolkind import Session
from toolkind.terminal import ask_in_terminal, printable


def openai_chat(model, base_url, system, tools, history):
    from openai import OpenAI

    messages = [{"role": "system", "content": system}, *history]
    reply = OpenAI(base_url=base_url).chat.completions.create(model=model, messages=messages, tools=tools)
    return reply, reply.choices[0].message, reply.choices[0].message.content


def anthropic(model, base_url, system, tools, history):
    from anthropic import Anthropic

    client = Anthropic(base_url=base_url)
    reply = client.messages.create(model=model, max_tokens=16_000, system=system, messages=history, tools=tools)
    text = "".join(block.text for block in reply.content if block.type == "text")
    return reply, {"role": "assistant", "content": reply.content}, text


def gemini(model, base_url, system, tools, history):
    from google.genai import Client

    with Client(http_options={"base_url": base_url}) as client:
        config = {"system_instruction": system, "tools": tools}
        reply = client.models.generate_content(model=model, contents=history, config=config)
    return reply, reply.candidates[0].content, "".join(part.text or "" for part in reply.parts or ())


APIS = {"openai_chat": openai_chat, "anthropic": anthropic, "gemini": gemini}


def api_for(model):
    return {"claude": "anthropic", "gemini": "gemini"}.get(model.split("-")[0], "openai_chat")


def chat(session, model, api, base_urls):
    history, note = [], ""
    while request := input("> ").strip():
        match request.split():
            case ["/model", name]:
                session.switch(model=name)
                history = session.translate(history, api, api_for(name))
                model, api = name, api_for(name)
            case ["/diff"]:
                print(printable(session.diff()) or "Nothing has changed.")
            case ["/undo"]:
                print(printable((undone := session.undo()).text))
                note += "" if undone.is_error else f"(I undid a change. {undone.text})\n"
            case _:
                system = f"You are a coding agent, working in {session.root}.\n\n{session.instructions()}"
                news = session.translate([{"role": "user", "content": note + request}], "openai_chat", api)
                note = ""
                while news:
                    history += news
                    reply, message, text = APIS[api](model, base_urls.get(api), system, session.tools(api), history)
                    history.append(message)
                    if text:
                        print(printable(text))
                    news = session.respond(reply, api)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="also picks the API, and the tools that its family was trained on")
    parser.add_argument("--api", choices=APIS)
    parser.add_argument("--base-url", help="for the first model's API")
    parser.add_argument("--root", default=".", help="the workspace")
    options = parser.parse_args()
    api = options.api or api_for(options.model)
    try:
        with Session(options.root, model=options.model, mode="ask", approve=ask_in_terminal) as session:
            chat(session, options.model, api, {api: options.base_url})
    except (EOFError, KeyboardInterrupt):
        print()
