"""Anthropic's `bash` keeps its directory and variables. The Responses API's `shell` starts anew each time."""

from collections.abc import Iterable, Mapping

from pydantic import Field

from toolkind.actions.base import Action
from toolkind.actions.run_command import RestartShell, RunCommand, RunCommands
from toolkind.commands.command import CommandResult
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.shell import log_of, remarks, size
from toolkind.providers.base import Builtin, Json, get, present, text_of
from toolkind.text.truncate import Output
from toolkind.tools.result import Result
from toolkind.tools.tool import Names, Reply, ToolClass, declare

DEFAULT_SECONDS = 120
MAX_SECONDS = 600
DEFAULT_CHARS = 30_000
MAX_CHARS = 64_000


def _shown(run: CommandResult, output: Output, chars: int) -> str:
    """Give all of the output, or its two ends and a mark that says where the rest is."""
    whole, _, omitted = output.by_chars(chars, 0)
    if not omitted:
        return whole
    mark = f"\n[... cut. All {size(output.size)} are in {log_of(run)} ...]\n"
    room = max(chars - len(mark), 0) // 2
    head, tail, _ = output.by_chars(room, room)
    return head + mark + tail


@declare("Bash", ToolKind.EXECUTE, "", from_shell=True, wire_name="bash")
class LastingBash(ToolClass):
    command: str | None = None
    restart: bool = False

    def action(self) -> Action[CommandResult | None]:
        if self.restart == bool(self.command):
            raise Failure("bad_arguments", "Give either a command, or restart: true alone.")
        if not self.command:
            return RestartShell()
        return RunCommand(self.command, limit=DEFAULT_SECONDS, carry="everything", keep_log_over=DEFAULT_CHARS).action()

    def render(self, run: CommandResult | None, _: Names) -> str | Reply:
        if run is None:
            return "The shell has been restarted."
        parts = [_shown(run, run.output, DEFAULT_CHARS).rstrip("\n")]
        if run.stopped == "timeout":
            parts.append(f"It was killed after {DEFAULT_SECONDS} seconds. Run long jobs with `> FILE 2>&1 &`.")
        elif run.status:
            parts.append(f"Exit code {run.exit_code}")
        if run.left_workspace:
            parts.append(f"The shell is back in {run.root}, since it cannot stay outside the workspace.")
        return Reply("\n".join(filter(None, parts)) + remarks(run), bool(run.stopped or run.status))


BASH = Builtin(
    "bash",
    {"type": "bash_20250124", "name": "bash"},
    [LastingBash.tool],
    fits=lambda arguments: isinstance(arguments, Mapping) and arguments.keys() <= LastingBash.model_fields.keys(),
)


# Like Codex's shell, and unlike Claude's, it has parameters that a hook's input for Bash cannot stand in for.
@declare("exec_command", ToolKind.EXECUTE, "", wire_name="shell")
class ShellCall(ToolClass):
    commands: list[str] = Field(min_length=1)
    timeout_ms: int = Field(0, ge=0)
    max_output_length: int = Field(0, ge=0)

    @property
    def chars(self) -> int:
        return min(self.max_output_length or DEFAULT_CHARS, MAX_CHARS)

    def action(self) -> RunCommands:
        limit = min(self.timeout_ms / 1000 or DEFAULT_SECONDS, MAX_SECONDS)
        runs = [RunCommand(line, limit=limit, split=True, keep_log_over=self.chars) for line in self.commands]
        return RunCommands(runs)

    def render(self, runs: list[CommandResult], _: Names) -> Reply:
        return Reply(shell_text(map(self.entry, runs)), any(run.stopped or run.status for run in runs))

    def entry(self, run: CommandResult) -> Json:
        stderr = _shown(run, run.errors, max(self.chars // 2, self.chars - run.output.size))
        stdout = _shown(run, run.output, max(self.chars - len(stderr), 0))
        return _entry(stdout, stderr + remarks(run), None if run.stopped == "timeout" else run.exit_code)


SHELL = Builtin("shell_call", {"type": "shell", "environment": {"type": "local"}}, [ShellCall.tool])


def _entry(stdout: str, stderr: str, exit_code: int | None) -> Json:
    outcome = {"type": "timeout"} if exit_code is None else {"type": "exit", "exit_code": exit_code}
    return {"stdout": stdout, "stderr": stderr, "outcome": outcome}


def shell_text(entries: Iterable[Json]) -> str:
    """Word the entries of a `shell_call_output` as one text, for hooks, events and other APIs."""
    pieces = []
    for entry in entries:
        pieces += [entry.get("stdout"), entry.get("stderr")]
        if get(entry, "outcome", "type") == "timeout":
            pieces.append("The command ran out of time.")
        elif exit_code := get(entry, "outcome", "exit_code"):
            pieces.append(f"Exit code {exit_code}")
    return "\n".join(piece.removesuffix("\n") for piece in pieces if piece)


def shell_output(action: object, result: Result) -> Json:
    """Give the fields of a `shell_call_output`, which has an entry for each command, whether or not it ran."""
    runs = result.outcome if isinstance(result.outcome, list) else []
    entries = list(map(ShellCall.tool.decode(action).arguments.entry, runs)) if runs else []
    text = shell_text(entries)
    if entries and result.text.startswith(text):
        entries[-1]["stderr"] += result.text.removeprefix(text)  # These are rule files and the remarks of hooks.
        filler = _entry("", "Error: This command was not run.", 1)
    else:  # The call was refused, or its text was changed, and then only that text may be sent.
        entries = [_entry("", text_of(result), 1) if result.is_error else _entry(result.text, "", 0)]
        filler = _entry("", "(See the output of the first command.)", int(result.is_error))
    if isinstance(commands := get(action, "commands"), list):
        entries += [dict(filler) for _ in commands[len(entries) :]]
    return {"output": entries, **present(max_output_length=get(action, "max_output_length"))}
