"""Running a script, and waiting for one that goes on."""

import re
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from toolkind.actions.run_script import FollowScript, Progress, RunScript
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.codex.shell import DEFAULT_TOKENS, TOKEN_BYTES, within_budget
from toolkind.tools.schema import Amount, Parameters
from toolkind.tools.tool import Reply, Tool

_EXEC_YIELD_MS = 30_000
_WAIT_YIELD_MS = 10_000
_MAX_YIELD_MS = 3_600_000
_MAX_TOKENS = 12_000
_MAX_ERROR_CHARS = 8000

_PRAGMA = re.compile(r"[ \t]*// *@exec:(.*)")
_FENCED = re.compile(r"\s*```(?:js|javascript)?[ \t]*\r?\n(.*)\n```\s*", re.DOTALL)
_GRAMMAR = "start: SOURCE\nSOURCE: /[\\s\\S]+/\n"


class _Pragma(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid", strict=True)

    yield_time_ms: int = Field(_EXEC_YIELD_MS, ge=0)
    max_output_tokens: int = Field(DEFAULT_TOKENS, ge=0)


def _seconds(milliseconds: int) -> float:
    return min(milliseconds, _MAX_YIELD_MS) / 1000


def _bytes(tokens: int) -> int:
    return min(tokens, _MAX_TOKENS) * TOKEN_BYTES


class ExecParameters(Parameters):
    input: str = Field(description="The JavaScript source.")


def _exec_action(arguments: ExecParameters) -> RunScript:
    fenced = _FENCED.fullmatch(arguments.input)
    source = fenced[1] if fenced else arguments.input
    line = _PRAGMA.match(source)
    if not source[line.end() if line else 0 :].strip() or "\0" in source:
        raise Failure("bad_arguments", "The script is empty, or holds a NUL character.", "Send JavaScript source.")
    try:
        pragma = _Pragma.model_validate_json(line[1] if line else "{}")
    except ValidationError:
        problem = "The @exec line takes a JSON object with only yield_time_ms and max_output_tokens, as whole numbers."
        raise Failure("bad_arguments", problem, "Nothing was run.") from None
    return RunScript(source, _seconds(pragma.yield_time_ms), _bytes(pragma.max_output_tokens))


def _render(progress: Progress, budget: int) -> Reply:
    """The error and the notes stand outside the budget, so that no cut can remove them."""
    status = f"running with cell ID {progress.cell}" if progress.status == "running" else progress.status
    items = [within_budget(progress.output, budget)]
    if progress.error:
        items.append(f"Script error:\n{progress.error[:_MAX_ERROR_CHARS]}")
    items += progress.notes
    if progress.question:
        status = "terminated"
        items.append(
            f"The script was ended at a call of {progress.question.name}, which had to wait for the user's approval. "
            "Its earlier calls have run, and nothing after that call has. That call by itself then gave:"
        )
    header = f"Script {status}\nWall time {progress.seconds:.1f} seconds\nOutput:\n"
    return Reply("\n".join([header, *filter(None, items)]), progress.status == "failed", progress.pictures)


EXEC = Tool(
    "exec",
    ToolKind.EXECUTE,
    "Run JavaScript that calls tools: `const r = await tools.NAME(...)`. Send plain source, with no code fence. It is "
    "a fresh ES module with top-level await, and has no imports, console, files or network. You see only what you "
    "pass to text() or image().\n"
    "- Await every call. A call that fails throws an Error; what earlier calls did stays. Commands and reads that you "
    "start together overlap, and all other calls run in order.\n"
    "- text(value) shows a value, an object as JSON. image(value) shows a data: URL, an object with an image_url, or "
    "an MCP image block.\n"
    "- store(key, value) and load(key) keep JSON for later scripts. exit() ends the script. There are also setTimeout, "
    "clearTimeout, and ALL_TOOLS with each tool's name and description.\n"
    f"- After {_EXEC_YIELD_MS} ms, or at yield_control(), you get the output so far and a cell ID, and the script goes "
    f"on. Output over {DEFAULT_TOKENS} tokens loses its middle. A first line such as "
    '`// @exec: {{"yield_time_ms": 500, "max_output_tokens": 100}}` changes both.',
    ExecParameters,
    _exec_action,
    lambda arguments, progress, _: _render(progress, _exec_action(arguments).budget),
    freeform=True,
    grammar=_GRAMMAR,
    needs="code",
    general=False,
    runs_scripts=True,
)


class WaitParameters(Parameters):
    cell_id: Annotated[str, Field(coerce_numbers_to_str=True)]
    yield_time_ms: Amount = Field(_WAIT_YIELD_MS, description="How long to wait.")
    max_tokens: Amount = DEFAULT_TOKENS
    terminate: bool = Field(False, description="End the script and its commands.")


def _wait_action(arguments: WaitParameters) -> FollowScript:
    wait = None if arguments.terminate else _seconds(arguments.yield_time_ms)
    return FollowScript(arguments.cell_id.strip(), wait, _bytes(arguments.max_tokens))


WAIT = Tool(
    "wait",
    ToolKind.BACKGROUND_TASK_ACTION,
    "Wait for a script that answered with a cell ID, and get its new output.",
    WaitParameters,
    _wait_action,
    lambda arguments, progress, _: _render(progress, _bytes(arguments.max_tokens)),
    needs="code",
    general=False,
    runs_scripts=True,
)

TOOLS = (EXEC, WAIT)
