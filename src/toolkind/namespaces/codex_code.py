"""Codex's code mode: the model writes JavaScript, which calls Codex's other tools."""

import re
from dataclasses import replace
from secrets import token_hex

from pydantic import ConfigDict, Field, ValidationError

from toolkind.actions.run_script import FollowScript, Progress, RunScript
from toolkind.commands.command import CommandResult
from toolkind.errors import Failure
from toolkind.kinds import Namespace, ToolKind
from toolkind.namespaces.codex import files, planning, shell
from toolkind.namespaces.shared.rule_wrappers import as_list
from toolkind.namespaces.shared.shell import log_of, remarks
from toolkind.text.truncate import END_BYTES
from toolkind.tools.schema import Amount, Parameters
from toolkind.tools.tool import Names, Reply, ScriptForm, Surface, ToolClass, declare

_EXEC_YIELD_MS = 30_000
_MAX_YIELD_MS = 3_600_000
_MAX_TOKENS = 12_000
_MAX_ERROR_CHARS = 8000

_PRAGMA = re.compile(r"[ \t]*// *@exec:(.*)")
_FENCED = re.compile(r"\s*```(?:js|javascript)?[ \t]*\r?\n(.*)\n```\s*", re.DOTALL)


class _Pragma(Parameters):
    model_config = ConfigDict(extra="forbid", strict=True)

    yield_time_ms: Amount = _EXEC_YIELD_MS
    max_output_tokens: Amount = shell.DEFAULT_TOKENS


@declare(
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
    f"on. Output over {shell.DEFAULT_TOKENS} tokens loses its middle. A first line such as "
    '`// @exec: {{"yield_time_ms": 500, "max_output_tokens": 100}}` changes both.',
    freeform=True,
    grammar="start: SOURCE\nSOURCE: /[\\s\\S]+/\n",
    needs="code",
    general=False,
    runs_scripts=True,
)
class Exec(ToolClass):
    input: str = Field(description="The JavaScript source.")

    def action(self) -> RunScript:
        fenced = _FENCED.fullmatch(self.input)
        source = fenced[1] if fenced else self.input
        line = _PRAGMA.match(source)
        if not source[line.end() if line else 0 :].strip() or "\0" in source:
            raise Failure("bad_arguments", "The script is empty, or holds a NUL character.", "Send JavaScript source.")
        try:
            pragma = _Pragma.model_validate_json(line[1] if line else "{}")
        except ValidationError:
            form = "a JSON object with only yield_time_ms and max_output_tokens, as whole numbers"
            raise Failure("bad_arguments", f"The @exec line takes {form}.", "Nothing was run.") from None
        return RunScript(source, _seconds(pragma.yield_time_ms), _bytes(pragma.max_output_tokens))

    def render(self, progress: Progress, _: Names) -> Reply:
        return _answer(progress, self.action().budget)


@declare(
    "wait",
    ToolKind.BACKGROUND_TASK_ACTION,
    "Wait for a script that answered with a cell ID, and get its new output.",
    needs="code",
    general=False,
    runs_scripts=True,
)
class Wait(ToolClass):
    cell_id: str = Field(coerce_numbers_to_str=True)
    yield_time_ms: Amount = Field(10_000, description="How long to wait.")
    max_tokens: Amount = shell.DEFAULT_TOKENS
    terminate: bool = Field(False, description="End the script and its commands.")

    def action(self) -> FollowScript:
        wait = None if self.terminate else _seconds(self.yield_time_ms)
        return FollowScript(self.cell_id.strip(), wait, _bytes(self.max_tokens))

    def render(self, progress: Progress, _: Names) -> Reply:
        return _answer(progress, _bytes(self.max_tokens))


def _seconds(milliseconds: int) -> float:
    return min(milliseconds, _MAX_YIELD_MS) / 1000


def _bytes(tokens: int) -> int:
    return min(tokens, _MAX_TOKENS) * shell.TOKEN_BYTES


def _answer(progress: Progress, budget: int) -> Reply:
    """The error and the notes stand outside the budget, so that no cut can remove them."""
    status = f"running with cell ID {progress.cell}" if progress.status == "running" else progress.status
    items = [shell.within_budget(progress.output, budget)]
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


def _render_for_script(arguments: shell.SessionTool, result: CommandResult, _: Names) -> str:
    """A script gets all the output that was kept, unless its call set a budget."""
    budget = arguments.budget if arguments.max_output_tokens else 2 * END_BYTES
    output = shell.within_budget(result.output, budget)
    if result.output.size > 2 * END_BYTES:
        output += f"\n\n[Full output saved to: {log_of(result)}]"
    return output + remarks(result, shell.ESCALATION)


def _command_value(result: CommandResult | None, reply: Reply) -> object:
    if result is None:
        return {"wall_time_seconds": 0, "output": reply.text}
    state = {"session_id": result.number} if result.status is None else {"exit_code": result.exit_code}
    return {
        "chunk_id": token_hex(3),
        "wall_time_seconds": round(result.seconds, 4),
        **state,
        "original_token_count": shell.tokens(result.output.size),
        "output": reply.text,
    }


def _image_value(_: object, reply: Reply) -> object:
    if not reply.media:
        return reply.text
    return {"image_url": f"data:{reply.media[0].mime_type};base64,{reply.media[0].base64}"}


_COMMAND = ScriptForm(
    "{ chunk_id?: string; exit_code?: number; original_token_count?: number; output: string; session_id?: number; "
    "wall_time_seconds: number; }",
    _command_value,
    _render_for_script,
)
_NOTHING = ScriptForm("unknown", lambda *_: {})
_TEXT = ScriptForm("string", lambda _, reply: reply.text)

_TOOLS = (
    Exec.tool,
    Wait.tool,
    replace(files.Patch.tool, in_script=_NOTHING),
    replace(shell.ExecCommand.tool, in_script=_COMMAND),
    replace(shell.WriteStdin.tool, in_script=_COMMAND),
    replace(planning.UpdatePlan.tool, in_script=_NOTHING),
    replace(files.ViewImage.tool, in_script=ScriptForm("{ image_url: string; }", _image_value)),
    *(replace(each.tool, in_script=_TEXT) for each in (files.Read, files.ListDir, files.Grep)),
)
SURFACE = Surface(Namespace.CODEX_CODE, _TOOLS, as_list)
