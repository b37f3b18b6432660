"""Codex's tools, with the values that their calls give a script."""

from dataclasses import replace
from secrets import token_hex

from toolkind.commands.task import CommandResult
from toolkind.namespaces.codex import files, planning, search, shell
from toolkind.namespaces.shared.shell import log_of, remarks
from toolkind.text.truncate import END_BYTES
from toolkind.tools.tool import Names, Reply, ScriptForm


def _render_output(arguments: shell.OutputParameters, result: CommandResult, _: Names) -> str:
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
    _render_output,
)
_NOTHING = ScriptForm("unknown", lambda *_: {})
_TEXT = ScriptForm("string", lambda _, reply: reply.text)

TOOLS = (
    replace(files.APPLY_PATCH, in_script=_NOTHING),
    replace(shell.EXEC_COMMAND, in_script=_COMMAND),
    replace(shell.WRITE_STDIN, in_script=_COMMAND),
    replace(planning.UPDATE_PLAN, in_script=_NOTHING),
    replace(files.VIEW_IMAGE, in_script=ScriptForm("{ image_url: string; }", _image_value)),
    *(replace(tool, in_script=_TEXT) for tool in (files.READ_FILE, *search.TOOLS)),
)
