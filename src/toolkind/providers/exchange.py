"""One session's dealings with the providers: the tool list that goes out, and the calls that come back."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, repeat
from typing import NamedTuple

from toolkind.actions.host import report_crash
from toolkind.aliases import claude_names
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.providers import mcp
from toolkind.providers.base import Builtin, Json, ToolCall
from toolkind.providers.dialect import fitted
from toolkind.providers.registry import provider_for, read_reply
from toolkind.providers.turns import may_overlap, side_by_side
from toolkind.tools.overrides import HostTool
from toolkind.tools.result import Result
from toolkind.tools.tool import AnyTool, Names
from toolkind.tools.toolbox import Definition, Toolbox

# A built-in shell starts no tasks, so without the former tools the latter have nothing to act on.
_START_TASKS = (ToolKind.MONITOR, ToolKind.TASK)
_FOLLOW_TASKS = (ToolKind.BACKGROUND_TASK_ACTION, ToolKind.WAIT_TASKS_ACTION, ToolKind.KILL_TASK_ACTION)

_BROKEN_OFF = Result("Error: The host broke off during this call, which may have had effects.", "failed")
_NOT_RUN = Result("Error: The host broke off before this call was done. Make it again if it is needed.", "failed")


class _Job(NamedTuple):
    work: Callable[[], Result]
    tool: AnyTool | None = None

    def run(self) -> Result:
        try:
            return self.work()
        except Exception as error:
            return Result(report_crash(error), "failed")

    def may_overlap(self) -> bool:
        return self.tool is not None and may_overlap(self.tool)


class Exchange:
    def __init__(self, toolbox: Toolbox, call: Callable[[str | AnyTool, object], Result], *, local: bool) -> None:
        """`local` says that files are near, so that reading one takes less time than starting a thread."""
        self._toolbox = toolbox
        self._call = call
        self._local = local
        self._exports: dict[tuple[str | None, bool, bool], str] = {}
        self._builtin_last: dict[str | None, bool] = {}

    def tools(self, provider: str | None, *, strict: bool, builtin: bool) -> list[Json]:
        key = provider, strict, builtin
        if key not in self._exports:
            self._exports[key] = json.dumps(self._export(*key))
        self._builtin_last[provider] = builtin
        tools: list[Json] = json.loads(self._exports[key])  # a copy, which the host may change
        return tools

    def respond(self, reply: object, name: str) -> list[Json]:
        provider = provider_for(name)
        calls = read_reply(reply, name).calls
        results: list[Result] = []
        try:
            for result in self._run([self._job(call, name) for call in calls]):
                results.append(result)
        except BaseException as error:  # earlier calls may have changed files, and the history must say so
            padded = chain(results, [_BROKEN_OFF], repeat(_NOT_RUN))
            vars(error)["tool_results"] = provider.answer(list(zip(calls, padded, strict=False)))
            raise
        return provider.answer(list(zip(calls, results, strict=True))) if calls else []

    def _run(self, jobs: Sequence[_Job]) -> Iterator[Result]:
        for overlapping, neighbours in groupby(jobs, _Job.may_overlap):
            group = list(neighbours)
            if overlapping and sum(map(self._is_slow, group)) > 1:
                yield from side_by_side([job.run for job in group])
            else:
                yield from map(_Job.run, group)

    def _export(self, name: str | None, strict: bool, builtin: bool) -> list[Json]:
        provider = None if name is None else provider_for(name)
        if strict and (provider is None or provider.strict is None):
            raise ValueError(f"The tools of {name or 'MCP'} have no strict mode.")
        if provider is None:
            return [mcp.declaration(definition) for definition in self._toolbox.definitions()]
        forms = [form for form in provider.builtins() if self._may_offer(form)] if builtin else []
        definitions = self._definitions_beside(forms) if forms else self._toolbox.definitions()
        dialect = provider.strict if strict and provider.strict else provider.dialect
        return [form.declaration for form in forms] + provider.declare(fitted(definitions, dialect), strict)

    def _may_offer(self, form: Builtin) -> bool:
        """A built-in form cannot be narrowed, so it is offered only if all of it may be used."""
        return all(map(self._toolbox.admits, form.tools))

    def _definitions_beside(self, forms: Sequence[Builtin]) -> list[Definition]:
        """The tools whose jobs the forms do not take over, with descriptions that speak of the forms."""
        new = [tool for form in forms for tool in form.tools]
        jobs = {job for tool in new for job in claude_names(tool.name)}
        kept = [
            tool for tool in self._toolbox.offered if isinstance(tool, HostTool) or not claude_names(tool.name) & jobs
        ]
        if "Bash" in jobs and not any(tool.kind in _START_TASKS for tool in kept):
            kept = [tool for tool in kept if isinstance(tool, HostTool) or tool.kind not in _FOLLOW_TASKS]
        if taken := {tool.shown_name for tool in kept} & {tool.shown_name for tool in new}:
            raise ValueError(f"The name {min(taken)!r} is taken: the provider's built-in tool has it.")
        return [
            Definition(tool, tool.shown_name, Names([*new, *kept], tool).fill(tool.description), tool.schema())
            for tool in kept
        ]

    def _job(self, call: ToolCall, provider: str) -> _Job:
        if refused := call.refusal:
            return _Job(lambda: Result(refused.text, refused.code))
        try:
            if form := self._form_meant(call, provider):
                return self._builtin_job(form, call)
        except Failure as failure:
            refusal = Result(self._toolbox.names().explain(failure), failure.code)
            return _Job(lambda: refusal)
        try:
            tool = self._toolbox.find(call.name, call.arguments)
        except Failure:
            tool = None  # the call will say why
        return _Job(partial(self._call, call.name, call.arguments), tool)

    def _form_meant(self, call: ToolCall, provider: str) -> Builtin | None:
        """OpenCode's `bash` has the name of Anthropic's. Only what the model was offered tells them apart."""
        was_asked_for = self._builtin_last.get(provider)
        is_own = any(tool.shown_name == call.name for tool in self._toolbox.offered)
        if is_own and not was_asked_for:
            return None
        for form in provider_for(provider).builtins():
            if form.name == call.name:
                was_offered = was_asked_for and self._may_offer(form)
                return form if was_offered or (not is_own and form.fits(call.arguments)) else None
        return None

    def _builtin_job(self, form: Builtin, call: ToolCall) -> _Job:
        tool, arguments = form.choose(call.arguments)
        if not self._toolbox.admits(tool):
            raise Failure("denied", f"This call is denied: this session has no {tool.kind.presentation_name} tool.")
        return _Job(partial(self._call, tool, arguments), tool)

    def _is_slow(self, job: _Job) -> bool:
        is_file_read = job.tool is not None and job.tool.kind is ToolKind.READ and not isinstance(job.tool, HostTool)
        return not (self._local and is_file_read)
