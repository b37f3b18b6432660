"""Stands in for grok. It ignores every permission flag, and obeys the lines of its prompt."""

import json
import os
import subprocess
import sys
from pathlib import Path

home = Path(os.environ["HOME"], ".grok")
home.mkdir(parents=True, exist_ok=True)
options = dict(argument.partition("=")[::2] for argument in sys.argv[1:])


def emit(kind, **fields):
    print(json.dumps({"type": kind, **fields}), flush=True)


def give_up(message):
    emit("error", message=message)
    sys.exit(1)


def obey(verb, rest):
    if verb == "say":
        emit("text", data=rest)
    elif verb == "append":
        try:
            with open(rest, "a") as file:
                file.write("x")
        except OSError:
            emit("text", data=f"blocked {rest}\n")
    elif verb == "draw":
        (home / "1.jpg").write_text(rest)
        emit("tool_call_update", status="completed", rawOutput={"type": "ImageGen", "path": str(home / "1.jpg")})
    elif verb == "run":
        child = subprocess.Popen(rest.split(), start_new_session=True)
        emit("text", data="so far")
        if child.wait():  # The child may be the first of the two to be killed.
            sys.exit(1)
    elif verb == "stop":
        reason, status = rest.split()
        emit("end", stopReason=reason, sessionId=session)
        sys.exit(int(status))


logged_in = "XAI_API_KEY" in os.environ
if "--version" in options or "models" in options:
    login = "You are using XAI_API_KEY." if logged_in else "You are not authenticated."
    print("grok 9.9" if "--version" in options else f"{login}\n\nDefault model: fake")
    sys.exit()

prompt = Path(options["--prompt-file"]).read_text()
with (home / "calls.jsonl").open("a") as log:
    print(json.dumps({"argv": sys.argv[1:], "prompt": prompt, "cwd": os.getcwd(), "env": list(os.environ)}), file=log)
session = options.get("--resume") or options["--session-id"]
if not logged_in:
    give_up("Not signed in.")
if "--resume" in options and not (home / session).exists():
    give_up("No such session.")
(home / session).touch()
emit("available_commands", tools=[])
for line in prompt.splitlines():
    obey(*line.removeprefix("query: ").partition(" ")[::2])
emit("end", stopReason="end_turn", sessionId=session)
