"""A coding agent for any OpenAI-compatible or Anthropic endpoint. It asks before each change.

pip install toolkind openai anthropic
OPENAI_API_KEY=... python examples/agent.py gpt-5.5
ANTHROPIC_API_KEY=... python examples/agent.py claude-opus-4-5 --api anthropic
OPENAI_API_KEY=none python examples/agent.py qwen3-coder --base-url http://localhost:8000/v1
"""

import argparse

from toolkind import Session
from toolkind.terminal import ask_in_terminal, printable


def openai_chat(model, base_url, system, tools):
    from openai import OpenAI

    client = OpenAI(base_url=base_url)

    def complete(history):
        messages = [{"role": "system", "content": system}, *history]
        reply = client.chat.completions.create(model=model, messages=messages, tools=tools)
        return reply, reply.choices[0].message, reply.choices[0].message.content

    return complete


def anthropic(model, base_url, system, tools):
    from anthropic import Anthropic

    client = Anthropic(base_url=base_url)

    def complete(history):
        reply = client.messages.create(model=model, max_tokens=16_000, system=system, messages=history, tools=tools)
        text = "".join(block.text for block in reply.content if block.type == "text")
        return reply, {"role": "assistant", "content": reply.content}, text

    return complete


APIS = {"openai_chat": openai_chat, "anthropic": anthropic}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="also picks the tools that its family was trained on")
    parser.add_argument("--api", choices=APIS, default="openai_chat")
    parser.add_argument("--base-url")
    parser.add_argument("--root", default=".", help="the workspace")
    options = parser.parse_args()

    with Session(options.root, model=options.model, mode="ask", approve=ask_in_terminal) as session:
        system = f"You are a coding agent, working in {session.root}.\n\n{session.instructions()}"
        complete = APIS[options.api](options.model, options.base_url, system, session.tools(options.api))
        history = []
        while request := input("> ").strip():
            results = [{"role": "user", "content": request}]
            while results:
                history += results
                reply, message, text = complete(history)
                history.append(message)
                if text:
                    print(printable(text))
                results = session.respond(reply, options.api)


if __name__ == "__main__":
    try:
        main()
    except (EOFError, KeyboardInterrupt):
        print()
