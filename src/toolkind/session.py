"""The object that a harness holds. It only wires the parts together."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from toolkind.actions.context import Context
from toolkind.aliases import ALIASES
from toolkind.approval import Approver, Pending
from toolkind.backend.base import Backend, Conflict
from toolkind.backend.local.backend import LocalBackend
from toolkind.budget import DEFAULT_CHARS, MIN_CHARS
from toolkind.codemode.scripts import Scripts, has_code_extra
from toolkind.commands.manager import Commands
from toolkind.concurrency import CancelScope, in_thread
from toolkind.errors import Failure, Problem
from toolkind.events import Listener
from toolkind.kinds import Namespace, NamespaceName, ToolKind
from toolkind.namespaces import alternatives_for, foreign_tools, namespace_for, surface
from toolkind.pipeline.pipeline import Pipeline
from toolkind.policy.call import HookTable, Mode, Permissions
from toolkind.policy.policy import Policy
from toolkind.project.ignore import IgnoreFiles
from toolkind.project.project import Project, find_agent
from toolkind.project.reader import Warnings
from toolkind.providers.exchange import Exchange
from toolkind.providers.registry import Provider, provider_for, read_reply
from toolkind.services import Services
from toolkind.tools.overrides import Override, customised
from toolkind.tools.result import Result
from toolkind.tools.selection import Selection
from toolkind.tools.tool import AnyTool, Need, Surface
from toolkind.tools.toolbox import Definition, Toolbox
from toolkind.translation.records import CallMemory
from toolkind.web.cache import PageCache
from toolkind.web.options import Web, has_web_extra
from toolkind.workspace.anchors import AnchorMemory
from toolkind.workspace.plan_mode import PlanMode
from toolkind.workspace.recovery import recover
from toolkind.workspace.secrets import Secrets
from toolkind.workspace.todos import Todo, TodoList
from toolkind.workspace.workspace import Workspace

if TYPE_CHECKING:
    from toolkind.commands.options import BackgroundTask, CommandOptions, Notice
    from toolkind.policy.explain import PolicyExplanation
    from toolkind.project.agents import Agent
    from toolkind.project.explain import FilesExplanation
    from toolkind.turn.step import TurnData
    from toolkind.turn.turn import Turn
    from toolkind.workspace.recent import RecentChange
    from toolkind.workspace.rewind import Rewound

STATE_VERSION = 1

PathLike = str | os.PathLike[str]
P = ParamSpec("P")
T = TypeVar("T")

_NO_SEARCH = "The search and listing tools are not offered: they need ripgrep (rg) over there, and the encoding UTF-8."
_NO_CODE = "Code mode needs the `code` extra (quickjs-ng). Without it, the tools are offered one by one."


def _batched(method: Callable[Concatenate[Session, P], T]) -> Callable[Concatenate[Session, P], T]:
    """Outside a visit, every question to a distant backend is a round trip."""

    @wraps(method)
    def batched(self: Session, /, *args: P.args, **kwargs: P.kwargs) -> T:
        with self._workspace.backend.batch():
            return method(self, *args, **kwargs)

    return batched


class Session:
    """One model's tools on one workspace. It is safe to share between threads."""

    def __init__(
        self,
        root: PathLike,
        namespace: Namespace | NamespaceName | Surface | None = None,
        *,
        model: str | None = None,
        approve: Approver | None = None,
        on_event: Listener | Sequence[Listener] = (),
        result_budget: int = DEFAULT_CHARS,
        mode: Mode | None = None,
        trust_project: bool = False,
        permissions: Permissions | None = None,
        hooks: HookTable | None = None,
        tools: Iterable[str] | None = None,
        disallowed_tools: Iterable[str] = (),
        agent: str | Agent | None = None,
        extra_tools: Sequence[AnyTool] = (),
        overrides: Mapping[str, Override] | None = None,
        commands: CommandOptions | None = None,
        services: Services | None = None,
        web: Web | None = None,
        backend: Backend | None = None,
        checkpoints: PathLike | bool = True,
        state: Mapping[str, Any] | None = None,
        home: PathLike | None = None,
        extra_roots: Sequence[PathLike] = (),
        encoding: str = "utf-8",
    ) -> None:
        state = _checked(state)
        if isinstance(extra_roots, str):
            raise TypeError("Give extra_roots as a list, not as one string.")
        if result_budget < MIN_CHARS:
            raise ValueError(f"The result_budget must be at least {MIN_CHARS:,} characters.")
        self._approve = approve
        self._listeners = [on_event] if callable(on_event) else list(on_event or ())
        self._result_budget = result_budget
        self._call_memory = CallMemory(state.get("calls", {}))
        self._offered_builtin = set(state.get("providers", {}).get("builtin", ()))
        self._claims: dict[tuple[str, str], object] = {}
        self._has_whole_network = commands is not None and commands.network is True
        self._extra_tools = extra_tools
        self._overrides = overrides or {}
        self._workspace = workspace = Workspace(
            backend or LocalBackend(),
            os.fspath(root),
            extra_roots=[os.fspath(path) for path in extra_roots],
            home=None if home is None else os.fspath(home),
            encoding=encoding,
            checkpoints=checkpoints if isinstance(checkpoints, bool) else os.fspath(checkpoints),
            state=state,
        )
        self._recovered = list(recover(workspace))
        self._is_local = isinstance(workspace.backend, LocalBackend)
        warn = Warnings()
        ignore_files = IgnoreFiles(workspace, warn)
        self._chosen_agent = agent
        self._agent = agent = find_agent(workspace, ignore_files, warn, agent) if isinstance(agent, str) else agent
        self._selection = Selection(
            [tools, agent.tools if agent else None], disallowed_tools, agent.disallowed_tools if agent else ()
        )
        plan_mode = PlanMode(workspace, state.get("plan_mode"))
        self._policy = policy = Policy(
            workspace,
            mode="read-only" if agent and agent.read_only else mode,
            trust_project=trust_project,
            permissions=permissions,
            hooks=hooks,
            ignore_files=ignore_files,
            planning=plan_mode.is_on,
            plan_path=plan_mode.path,
            only=self._selection.only,
            never=self._selection.never,
            state=state.get("policy"),
        )
        workspace.checkpoints.read_test = policy.read_test
        self._project = project = Project(workspace, ignore_files, warn, policy.readable, state.get("project"))
        web, secrets = web or Web(), Secrets(workspace, policy.allows_reading)
        self._context = Context(
            workspace=workspace,
            visibility=policy.visibility,
            folder_restrictions=policy.folder_restrictions,
            project=project,
            anchors=AnchorMemory(encoding, state.get("anchors")),
            commands=Commands(workspace, commands, policy, web, secrets, state.get("commands")),
            todos=TodoList(state.get("todos")),
            plan_mode=plan_mode,
            services=services or Services(),
            web=web,
            pages=PageCache(),
            scripts=Scripts(state.get("scripts")),
            secrets=secrets,
        )
        workspace.listeners.append(self._context.anchors.follow)
        self.switch(namespace or (None if model else _saved_namespace(state)), model=model)

    @property
    def root(self) -> str:
        return self._workspace.root

    @property
    def namespace(self) -> Namespace | str:
        """The namespace whose tools are offered, or the name of the host's own."""
        return self._toolbox.namespace

    @property
    def mode(self) -> Mode:
        """What runs without a question. Setting it takes effect at the next call, and leaves running commands alone."""
        return self._policy.mode

    @mode.setter
    def mode(self, mode: Mode) -> None:
        if self._agent and self._agent.read_only and mode != "read-only":
            raise ValueError(f"The agent {self._agent.name} is read-only, so its session must stay so.")
        self._policy.mode = mode
        self._wire_tools(self._toolbox.surface, self._extra_tools)  # Descriptions state the limits of the mode.

    @property
    def tasks(self) -> list[BackgroundTask]:
        """The commands that are running in the background, oldest first."""
        return self._context.commands.running()

    @property
    def forwarded_ports(self) -> list[int]:
        """The ports that confined commands listen on, and that the host's loopback now leads to."""
        return self._context.commands.forwarded_ports()

    @property
    def sandbox(self) -> str | None:
        """What confines commands: `namespaces`, `bubblewrap`, `landlock`, `seatbelt`, `backend`, or None."""
        return self._context.commands.sandbox()

    @property
    def todos(self) -> tuple[Todo, ...]:
        """The model's to-do list, whichever tool wrote it."""
        return self._context.todos.items

    @property
    def planning(self) -> bool:
        """Whether plan mode is on. The host may set this too, which asks nobody."""
        return self._context.plan_mode.on

    @planning.setter
    def planning(self, on: bool) -> None:
        self._context.plan_mode.on = on

    @property
    def plan_path(self) -> str:
        """The one file that the model should write in plan mode."""
        return self._context.plan_mode.path()

    def switch(self, namespace: Namespace | NamespaceName | Surface | None = None, *, model: str | None = None) -> None:
        """Offer another namespace's tools. What was read, the journal, tasks and to-dos all stay."""
        if namespace is None and model is None:
            raise ValueError("Name a namespace or a model.")
        chosen = surface(namespace_for(model or "") if namespace is None else namespace)
        self._requested = alternatives_for(model)
        self._wire_tools(chosen, self._extra_tools)

    def add_tools(self, tools: Iterable[AnyTool]) -> None:
        """Offer these `tools` too, as `extra_tools` does. A name that is taken raises `ValueError`, and adds none."""
        self._wire_tools(self._toolbox.surface, [*self._extra_tools, *tools])

    def _wire_tools(self, chosen: Surface, extra_tools: Sequence[AnyTool]) -> None:
        self._toolbox = Toolbox(
            chosen,
            customised(chosen.tools, extra_tools, self._overrides, lambda: foreign_tools(chosen.name)),
            self._selection,
            requested=self._requested,
            has=self._has,
            is_denied=lambda tool: self._policy.forbids(tool.name, tool.judged_kind),
            foreign=lambda: foreign_tools(chosen.name),
            sandbox_limits=self._context.commands.limits,
        )
        self._extra_tools = extra_tools
        self._pipeline = Pipeline(
            self._toolbox,
            self._context,
            self._policy,
            approve=self._approve,
            listeners=self._listeners,
            budget=self._result_budget,
            memory=self._call_memory,
        )
        self._exchange = Exchange(self._toolbox, self._offered_builtin)

    @_batched
    def definitions(self) -> list[Definition]:
        """The offered tools in no provider's shape, each with its kind and schema."""
        return self._toolbox.definitions()

    @_batched
    def tools(self, provider: Provider | None = None, *, strict: bool = False, builtin: bool = False) -> list[Any]:
        """The tool list for a provider's SDK, or in MCP's shape. `builtin` prefers the tools that the API defines."""
        return self._exchange.tools(provider, strict=strict, builtin=builtin)

    @_batched
    def instructions(self) -> str:
        """The project's text for the system prompt."""
        offers_skills = any(tool.kind is ToolKind.SKILL for tool in self._toolbox.usable)
        names = self._toolbox.names()
        text = self._project.instructions(names["skill"] if offers_skills else None, names["read"], self._chosen_agent)
        return text and self._context.secrets.mask(text)

    def respond(self, reply: object, provider: Provider) -> list[Any]:
        """Run each tool call in a model's reply, and give what to append after that reply. Empty if it made none."""
        turn = self._begin_turn(reply, provider, can_pause=False)
        turn.run()
        return turn.messages()

    async def arespond(self, reply: object, provider: Provider) -> list[Any]:
        """Do what `respond` does, in a worker thread. If it is cancelled, the error has `tool_results` to append."""
        turn = self._begin_turn(reply, provider, can_pause=False)
        await turn.arun()
        return turn.messages()

    def turn(self, reply: object, provider: Provider) -> Turn:
        """Give the calls of a `provider`'s `reply` as a turn to run, pause, stop and save. Nothing runs yet."""
        return self._begin_turn(reply, provider, can_pause=True)

    def resume(self, state: Mapping[str, Any]) -> Turn:
        """Give the turn whose `state()` this is, in any process. Nothing runs yet."""
        from toolkind.turn import saved

        return self._turn_of(saved.load(state), can_pause=True)

    @_batched
    def translate(self, history: Iterable[object], source: Provider, target: Provider) -> list[Any]:
        """Give a `history` of the `source` provider in the shape of the `target`, with calls of the current tools.

        Call it after `switch`. It changes neither the history nor any file. What the target cannot be given raises a
        `ValueError` that names its position.
        """
        from toolkind.translation.history import Translator

        parts = self._toolbox, self._context, self._policy, self._call_memory
        return Translator(*parts, provider_for(target)).translate(history, provider_for(source))

    def call(self, tool: str | AnyTool, arguments: object = None, *, call_id: str | None = None) -> Result:
        """Run one tool call. The arguments are a dict, JSON text, or a freeform tool's text.

        Events and hooks know the call by `call_id`. Without one, it gets a new id.
        """
        return self._pipeline.call(self._pipeline.request(tool, arguments, call_id))

    async def acall(self, tool: str | AnyTool, arguments: object = None, *, call_id: str | None = None) -> Result:
        """Do what `call` does, in a worker thread. Cancelling it ends the call's commands."""
        return await in_thread(lambda: self.call(tool, arguments, call_id=call_id))

    def prepare(self, tool: str | AnyTool, arguments: object = None, *, call_id: str | None = None) -> Pending:
        """Work out what a call would do and whether it may, and write nothing. The parameters are those of `call`."""
        return self._pipeline.prepare(self._pipeline.request(tool, arguments, call_id))

    async def aprepare(self, tool: str | AnyTool, arguments: object = None, *, call_id: str | None = None) -> Pending:
        """Do what `prepare` does, in a worker thread."""
        return await in_thread(lambda: self.prepare(tool, arguments, call_id=call_id))

    @_batched
    def undo(self, change_id: str | None = None) -> Result:
        """Take back the last call that changed files, or else the one among `recent_changes` that has `change_id`.

        A refusal is a result with `is_error`, and changes nothing.
        """
        from toolkind.workspace import rewind

        if change_id is None:
            return self._rewind("undo", partial(rewind.undo, self._workspace))
        return self._rewind("restore", partial(rewind.take_back_call, self._workspace, change_id))

    @_batched
    def checkpoint(self) -> dict[str, Any]:
        """Mark this moment for `diff` and `restore`. The mark is plain JSON, and works in other processes too."""
        self._workspace.check_open()
        return self._workspace.checkpoints.mark()

    @_batched
    def diff(self, since: Mapping[str, Any] | None = None) -> str:
        """The unified diff of what the session has changed `since` a mark from `checkpoint`, or since its start."""
        from toolkind.workspace import recent

        try:
            return recent.diff(self._workspace, self._workspace.checkpoints.since(since))
        except Failure as failure:
            raise ValueError(failure.problem) from None

    @_batched
    def restore(self, mark: Mapping[str, Any]) -> Result:
        """Take back all that the session has changed since the `mark`, or refuse. `undo` takes the restore back."""
        from toolkind.workspace import rewind

        return self._rewind("restore", partial(rewind.restore, self._workspace, mark))

    @_batched
    def recent_changes(self) -> list[RecentChange]:
        """What each call of this and earlier sessions has changed in the workspace, newest first."""
        from toolkind.workspace import recent

        return recent.recent_changes(self._workspace)

    def _rewind(self, verb: str, rewind: Callable[[], Rewound]) -> Result:
        self._workspace.check_open()
        try:
            rewound = rewind()
        except Failure as failure:
            return Result(f"Error: {failure.problem}", failure.code)
        except Conflict as conflict:
            return Result(f"Error: Cannot {verb}: {conflict} has changed since.", "stale")
        except OSError as error:
            return Result(f"Error: Cannot {verb}: {error}", "io")
        return Result(rewound.summary(), changes=rewound.changes, _encoding=self._workspace.encoding)

    def notices(self) -> list[Notice]:
        """Ended background tasks and monitor events that the model has not heard of. Each is given once."""
        mask = self._context.secrets.mask
        return [notice._replace(text=mask(notice.text)) for notice in self._context.commands.notices()]

    def stop_task(self, task_id: str) -> bool:
        """End the background command with this id, and say whether it was running. `notices` then tells the model."""
        return self._context.commands.stop(task_id)

    def forget(self) -> None:
        """Forget the rules that the model was given and the files it has seen. Call this after compaction."""
        self._project.forget()
        self._workspace.seen.clear()

    def forget_rules(self) -> None:
        """Give each rule again at its next matching read. `forget` does this and more."""
        self._project.forget()

    @_batched
    def agents(self) -> list[Agent]:
        return self._project.agents()

    @_batched
    def explain_files(self, path: str | None = None) -> FilesExplanation:
        """Each rule, skill and agent file, when it reaches the model, and whether a read of `path` would bring it."""
        return self._project.explain(path)

    @_batched
    def explain_policy(self) -> PolicyExplanation:
        """The mode, permission rules and hooks, each with its source."""
        names = [tool.name for tool in self._toolbox.all]
        return self._policy.explain(names, self._context.commands.sandbox, self._has_whole_network)

    @_batched
    def problems(self) -> list[Problem]:
        """What was left out of the user's files and settings, or looks mistaken."""
        tools = self._toolbox.all
        unknown = [Problem("tools", f"{name!r} is no tool or kind.") for name in self._selection.unknown(tools)]
        lacking = [] if self._has("search") else [Problem("backend", _NO_SEARCH)]
        if any(tool.runs_scripts for tool in tools) and not has_code_extra():
            lacking.append(Problem("namespace", _NO_CODE))
        of_policy = self.explain_policy().problems
        of_others = [*self._workspace.checkpoints.problems(), *self._context.commands.problems()]
        return [*self._recovered, *unknown, *lacking, *self._project.problems(), *of_policy, *of_others]

    def state(self, *, journal: bool = False) -> dict[str, Any]:
        """Plain JSON for `Session(state=...)`. It holds file contents only if the journal is asked for."""
        return {
            "version": STATE_VERSION,
            "namespace": str(self.namespace),
            **self._workspace.seen.state(),
            "anchors": self._context.anchors.state(),
            "project": self._project.state(),
            "policy": self._policy.state(),
            "commands": self._context.commands.state(),
            "checkpoints": self._workspace.checkpoints.state(),
            "todos": self._context.todos.state(),
            "plan_mode": self._context.plan_mode.state(),
            "scripts": self._context.scripts.state(),
            "providers": {"builtin": sorted(self._offered_builtin)},
            **({"journal": self._workspace.journal.state(), "calls": self._call_memory.state()} if journal else {}),
        }

    def close(self) -> None:
        """End every process that the session started, and remove its scratch folder."""
        self._context.scripts.close()
        self._context.commands.close()
        self._project.close()
        self._workspace.close()

    async def aclose(self) -> None:
        """Do what `close` does, in a worker thread."""
        await in_thread(partial(CancelScope().run, self.close))  # A cancelled caller must not leave it half done.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _begin_turn(self, reply: object, provider: Provider, *, can_pause: bool) -> Turn:
        from toolkind.turn.step import Step, TurnData

        read = read_reply(reply, provider)
        steps = [Step(call) for call in read.calls]
        return self._turn_of(TurnData(provider, provider in self._offered_builtin, read, steps), can_pause=can_pause)

    def _turn_of(self, data: TurnData, *, can_pause: bool) -> Turn:
        from toolkind.turn.runner import StepRunner
        from toolkind.turn.turn import Turn

        parts = self._pipeline, self._exchange, self._claims
        return Turn(StepRunner(data, *parts, is_local=self._is_local, can_pause=can_pause))

    def _has(self, need: Need) -> bool:
        match need:
            case "search":
                return self._is_local or self._workspace.backend.search(self._workspace.encoding) is not None
            case "skills":
                return self._project.has_skills()
            case "web":
                return has_web_extra()
            case "code":
                return has_code_extra()
            case "approver":
                return self._approve is not None or any(map(self._selection.names, ALIASES["EnterPlanMode"].tools))
            case "ask_user" | "subagent" | "web_search":
                return getattr(self._context.services, need) is not None


def _saved_namespace(state: Mapping[str, Any]) -> Namespace:
    name = state.get("namespace", Namespace.CLAUDE)
    if name not in list(Namespace):
        raise ValueError(f"This state was saved in the host's namespace {name!r}. Pass that namespace again.")
    return Namespace(name)


def _checked(state: Mapping[str, Any] | None) -> Mapping[str, Any]:
    version = state.get("version") if isinstance(state, Mapping) else None
    if state is not None and version != STATE_VERSION:
        raise ValueError(f"This state has format version {version!r}, and this toolkind reads {STATE_VERSION}.")
    for part, value in (state or {}).items():
        if part not in ("version", "namespace") and not isinstance(value, list if part == "journal" else Mapping):
            raise ValueError(f"This state is damaged: its {part!r} is a {type(value).__name__}.")
    return state or {}
