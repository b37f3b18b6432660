"""The object that a harness holds. It only wires the parts together."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from toolkind.actions.context import Context
from toolkind.backend.base import Backend
from toolkind.backend.local.backend import LocalBackend
from toolkind.budget import DEFAULT_CHARS, MIN_CHARS
from toolkind.codemode.scripts import Scripts
from toolkind.commands.manager import Commands
from toolkind.concurrency import CancelScope, in_thread
from toolkind.errors import Problem
from toolkind.kinds import Namespace, NamespaceName, ToolKind
from toolkind.namespaces import alternatives_for, foreign_tools, namespace_for, surface
from toolkind.policy.call import HookTable, Mode, Permissions
from toolkind.policy.policy import Policy
from toolkind.project.ignore import IgnoreFiles
from toolkind.project.project import Project, find_agent
from toolkind.project.reader import Warnings
from toolkind.records import CallMemory
from toolkind.saved_state import STATE_VERSION, checked_state, saved_namespace
from toolkind.services import Services
from toolkind.tools.overrides import Override, customised
from toolkind.tools.selection import Selection
from toolkind.tools.tool import AnyTool, Surface
from toolkind.tools.toolbox import Definition, Toolbox
from toolkind.web.cache import PageCache
from toolkind.web.options import Web
from toolkind.workspace.anchors import AnchorMemory
from toolkind.workspace.plan_mode import PlanMode
from toolkind.workspace.recovery import recover
from toolkind.workspace.secrets import Secrets
from toolkind.workspace.todos import Todo, TodoList
from toolkind.workspace.workspace import Workspace

if TYPE_CHECKING:
    from toolkind.approval import Approver, Pending
    from toolkind.commands.options import BackgroundTask, CommandOptions, Notice
    from toolkind.events import Listener
    from toolkind.pipeline.pipeline import Pipeline
    from toolkind.policy.explain import PolicyExplanation
    from toolkind.project.agents import Agent
    from toolkind.project.explain import FilesExplanation
    from toolkind.providers.registry import Provider
    from toolkind.rewinding import RecentChange
    from toolkind.tools.result import Result
    from toolkind.turn.turn import Turn

PathLike = str | os.PathLike[str]
"""A path, as text or as a path object."""
P = ParamSpec("P")
T = TypeVar("T")


def _batched(method: Callable[Concatenate[Session, P], T]) -> Callable[Concatenate[Session, P], T]:
    """Run a method in one batch. Outside a batch, every question to a distant backend is a round trip."""

    @wraps(method)
    def batched(self: Session, /, *args: P.args, **kwargs: P.kwargs) -> T:
        with self._workspace.backend.batch():
            return method(self, *args, **kwargs)

    return batched


class Session:
    """One model's tools on one workspace. It is cheap to make and safe to share between threads.

    Close it, or use it in a `with` block, to end its processes.

    Args:
        root: The workspace's folder. File tools stay inside it, and relative paths start there.
        namespace: Which tools are offered. The default follows `model`, then the saved `state`, and is else `claude`.
        model: The model's name, which chooses the namespace if none is given, and the variants of tools that it knows.
        approve: A function, sync or async, that answers each call that asks. Without it, such a call is refused,
            or pauses its `turn`.
        on_event: One or more listeners, which hear when a call starts, prints, asks and finishes.
        result_budget: How many characters the results of one reply share.
        mode: What runs without a question. The default comes from the settings, or is `workspace`.
        trust_project: Whether the project's own grants, modes and hooks load. Its restrictions always do.
        permissions: Rules that allow, question or deny calls, as in `{"deny": ["Read(.env)"]}`.
        hooks: Functions or commands that run at each event of a call, and may decide or rewrite it.
        tools: The only tools to offer. An entry is a tool's name, Claude's name for it, or a kind.
        disallowed_tools: The tools to leave out, named as in `tools`.
        agent: An agent definition or its name. It narrows the tools and adds to the instructions.
        extra_tools: The host's own tools, to offer beside the namespace's. `host_tool` makes them.
        overrides: Another name, parameter names or description for each tool that is named here.
        commands: The sandbox, network and environment of commands.
        services: The handlers that back the tools for questions, subagents and web search.
        web: How the fetch tools and the proxy reach the network.
        backend: Where the files and commands live. The default is this machine.
        checkpoints: The folder that keeps what is needed to take changes back. True means the usual place, and False
            keeps no store.
        state: A result of `state()` to go on from. It holds no options, so pass those again.
        home: The folder with the user's rules, settings and shell profile. By default, none are read.
        extra_roots: Further folders that the file tools may reach.
        encoding: The Python codec in which files without a byte order mark are read and written.

    Raises:
        NotADirectoryError: The `root` is not a folder.
        ValueError: An option has no meaning, or the `state` is damaged or of a later format.
    """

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
        state = checked_state(state)
        if isinstance(extra_roots, str):
            raise TypeError("Give extra_roots as a list, not as one string.")
        if result_budget < MIN_CHARS:
            raise ValueError(f"The result_budget must be at least {MIN_CHARS:,} characters.")
        self._approve = approve
        self._listeners = [on_event] if callable(on_event) else list(on_event or ())
        self._result_budget = result_budget
        self._offered_builtin = set(state.get("providers", {}).get("builtin", ()))
        self._has_whole_network = commands is not None and commands.network is True
        self._extra_tools = extra_tools
        self._overrides = overrides or {}
        anchors = AnchorMemory(encoding, state.get("anchors"))
        self._workspace = workspace = Workspace(
            backend or LocalBackend(),
            os.fspath(root),
            extra_roots=[os.fspath(path) for path in extra_roots],
            home=None if home is None else os.fspath(home),
            encoding=encoding,
            checkpoints=checkpoints if isinstance(checkpoints, bool) else os.fspath(checkpoints),
            # The policy is made later. Naming `self` would let a running command keep a dropped session alive.
            read_test=lambda: policy.read_test(),
            listeners=[anchors.follow],
            state=state,
        )
        self._recovered = list(recover(workspace))
        warn = Warnings()
        ignore_files = IgnoreFiles(workspace, warn)
        self._chosen_agent = agent
        self._agent = agent = find_agent(workspace, ignore_files, warn, agent) if isinstance(agent, str) else agent
        self._selection = Selection(
            [tools, agent.tools if agent else None], disallowed_tools, agent.disallowed_tools if agent else ()
        )
        plan_mode = PlanMode(workspace, state.get("plan_mode"))
        policy = Policy(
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
        self._policy: Policy = policy
        self._project = project = Project(workspace, ignore_files, warn, policy.readable, state.get("project"))
        web, secrets = web or Web(), Secrets(workspace, policy.allows_reading)
        self._context = Context(
            workspace=workspace,
            visibility=policy.visibility,
            folder_restrictions=policy.folder_restrictions,
            project=project,
            anchors=anchors,
            commands=Commands(workspace, commands, policy, web, secrets, state.get("commands")),
            todos=TodoList(state.get("todos")),
            plan_mode=plan_mode,
            services=services or Services(),
            web=web,
            pages=PageCache(),
            scripts=Scripts(state.get("scripts")),
            secrets=secrets,
            memory=CallMemory(state.get("calls", {})),
        )
        self.switch(namespace or (None if model else saved_namespace(state)), model=model)

    @property
    def root(self) -> str:
        """The workspace's absolute path, with links resolved."""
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
        """Offer another namespace's tools. What was read, the journal, tasks and to-dos all stay.

        Args:
            namespace: Which tools are offered from now on.
            model: The model's name chooses the namespace if none is given, and the variants of tools that it knows.
        """
        if namespace is None and model is None:
            raise ValueError("Name a namespace or a model.")
        chosen = surface(namespace_for(model or "") if namespace is None else namespace)
        self._requested = alternatives_for(model)
        self._wire_tools(chosen, self._extra_tools)

    def add_tools(self, tools: Iterable[AnyTool]) -> None:
        """Offer these `tools` too, as `extra_tools` does. A name that is taken raises `ValueError`, and adds none."""
        self._wire_tools(self._toolbox.surface, [*self._extra_tools, *tools])

    def _wire_tools(self, chosen: Surface, extra_tools: Sequence[AnyTool]) -> None:
        foreign = partial(foreign_tools, chosen.name)
        self._toolbox = Toolbox(
            chosen,
            customised(chosen.tools, extra_tools, self._overrides, foreign),
            self._selection,
            self._context,
            self._policy,
            foreign,
            self._requested,
            has_approver=self._approve is not None,
        )
        self._extra_tools = extra_tools

    @property
    def _pipeline(self) -> Pipeline:
        """A pipeline keeps the tools as they are now, so a later `switch` cannot change what a turn's calls mean."""
        from toolkind.pipeline.pipeline import Pipeline

        return Pipeline(self._toolbox, self._approve, self._listeners, self._result_budget)

    @_batched
    def definitions(self) -> list[Definition]:
        """List the offered tools in no provider's shape, each with its kind and schema."""
        return self._toolbox.definitions()

    @_batched
    def tools(self, provider: Provider | None = None, *, strict: bool = False, builtin: bool = False) -> list[Any]:
        """Give the list of tools to pass to a provider's SDK.

        Args:
            provider: The list has this API's shape. Without one, it has MCP's.
            strict: If true, the schemas are written for the API's strict mode.
            builtin: If true, the tools that the API itself defines are preferred.
        """
        from toolkind.providers.exchange import export

        tools = export(self._toolbox, provider, strict=strict, builtin=builtin)
        if provider and builtin:
            self._offered_builtin.add(provider)
        elif provider:
            self._offered_builtin.discard(provider)
        return tools

    @_batched
    def instructions(self) -> str:
        """Give the project's text for the system prompt."""
        offers_skills = any(tool.kind is ToolKind.SKILL for tool in self._toolbox.usable)
        names = self._toolbox.names()
        text = self._project.instructions(names["skill"] if offers_skills else None, names["read"], self._chosen_agent)
        return text and self._context.secrets.mask(text)

    def respond(self, reply: object, provider: Provider) -> list[Any]:
        """Run each tool call in a model's reply, and give the messages to append after it, if it made any.

        Args:
            reply: The whole response, as the SDK's object or as JSON.
            provider: The API that the reply came from, whose shape the messages have.
        """
        turn = self._begin_turn(reply, provider, can_pause=False)
        turn.run()
        return turn.messages()

    async def arespond(self, reply: object, provider: Provider) -> list[Any]:
        """Do what `respond` does with the `reply` of this `provider`, in a worker thread.

        If it is cancelled, the error has `tool_results` to append.
        """
        turn = self._begin_turn(reply, provider, can_pause=False)
        await turn.arun()
        return turn.messages()

    def turn(self, reply: object, provider: Provider) -> Turn:
        """Give the calls of a `provider`'s `reply` as a turn to run, pause, stop and save. Nothing runs yet."""
        return self._begin_turn(reply, provider, can_pause=True)

    def resume(self, state: Mapping[str, Any]) -> Turn:
        """Give the turn that saved this `state`, in any process. Nothing runs yet."""
        from toolkind.turn.turn import resumed

        return resumed(state, self._pipeline)

    @_batched
    def translate(self, history: Iterable[object], source: Provider, target: Provider) -> list[Any]:
        """Give a `history` of the `source` provider in the shape of the `target`, with calls of the current tools.

        Call it after `switch`. It changes neither the history nor any file. What the target cannot be given raises a
        `ValueError` that names its position.
        """
        from toolkind.translation.history import translate

        return translate(self._toolbox, history, source, target)

    def call(self, tool: str | AnyTool, arguments: object = None, *, call_id: str | None = None) -> Result:
        """Run one tool call. A model's mistake gives a result with `is_error`, and does not raise.

        Args:
            tool: The name that the model used, or a tool itself.
            arguments: A dict, JSON text, or a freeform tool's text.
            call_id: Events and hooks know the call by this id. Without one, it gets a new id.
        """
        pipeline = self._pipeline
        return pipeline.call(pipeline.request(tool, arguments, call_id))

    async def acall(self, tool: str | AnyTool, arguments: object = None, *, call_id: str | None = None) -> Result:
        """Do what `call` does with `tool`, `arguments` and `call_id`, in a thread. Cancelling ends its commands."""
        return await in_thread(lambda: self.call(tool, arguments, call_id=call_id))

    def prepare(self, tool: str | AnyTool, arguments: object = None, *, call_id: str | None = None) -> Pending:
        """Work out what a call would do and whether it may, and write nothing.

        `tool`, `arguments` and `call_id` mean the same as in `call`.
        """
        return self._pipeline.prepare(self._pipeline.request(tool, arguments, call_id))

    async def aprepare(self, tool: str | AnyTool, arguments: object = None, *, call_id: str | None = None) -> Pending:
        """Do what `prepare` does with `tool`, `arguments` and `call_id`, in a worker thread."""
        return await in_thread(lambda: self.prepare(tool, arguments, call_id=call_id))

    @_batched
    def undo(self, change_id: str | None = None) -> Result:
        """Take back the last call that changed files, or else the one among `recent_changes` that has `change_id`.

        A refusal is a result with `is_error`, and changes nothing.
        """
        from toolkind import rewinding

        return rewinding.undo(self._workspace, change_id)

    @_batched
    def checkpoint(self) -> dict[str, Any]:
        """Mark this moment for `diff` and `restore`. The mark is plain JSON, and works in other processes too."""
        self._workspace.check_open()
        return self._workspace.checkpoints.mark()

    @_batched
    def diff(self, since: Mapping[str, Any] | None = None) -> str:
        """Give the unified diff of what the session has changed `since` a `checkpoint`, or since its start."""
        from toolkind import rewinding

        return rewinding.diff(self._workspace, since)

    @_batched
    def restore(self, mark: Mapping[str, Any]) -> Result:
        """Take back all that the session has changed since the `mark`, or refuse. `undo` takes the restore back."""
        from toolkind import rewinding

        return rewinding.restore(self._workspace, mark)

    @_batched
    def recent_changes(self) -> list[RecentChange]:
        """List what each call of this and earlier sessions has changed in the workspace, newest first."""
        from toolkind import rewinding

        return rewinding.recent_changes(self._workspace)

    def notices(self) -> list[Notice]:
        """List the ended background tasks and monitor events that the model has not heard of, each once."""
        mask, hooks = self._context.secrets.mask, self._policy.hooks
        notices = self._context.commands.notices(hooks.check_events if hooks else lambda _, events: events)
        return [notice._replace(text=mask(notice.text)) for notice in notices]

    def stop_task(self, task_id: str) -> bool:
        """End the background command with this `task_id`, and say whether it ran. `notices` then tells the model."""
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
        """List the agent definitions of the project, and the user's if the session has a `home`."""
        return self._project.agents()

    @_batched
    def explain_files(self, path: str | None = None) -> FilesExplanation:
        """Say when each rule, skill and agent file reaches the model, and whether a read of `path` brings it."""
        return self._project.explain(path)

    @_batched
    def explain_policy(self) -> PolicyExplanation:
        """Give the mode, the permission rules and the hooks, each with its source."""
        names = [tool.name for tool in self._toolbox.all]
        return self._policy.explain(names, self._context.commands.sandbox, self._has_whole_network)

    @_batched
    def problems(self) -> list[Problem]:
        """List what was left out of the user's files and settings, or looks mistaken."""
        return [
            *self._recovered,
            *self._toolbox.problems(),
            *self._project.problems(),
            *self.explain_policy().problems,
            *self._workspace.checkpoints.problems(),
            *self._context.commands.problems(),
        ]

    def state(self, *, journal: bool = False) -> dict[str, Any]:
        """Give plain JSON for `Session(state=...)`. Only with `journal` does it hold file contents and allow `undo`."""
        state = {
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
        }
        if journal:
            state |= {"journal": self._workspace.journal.state(), "calls": self._context.memory.state()}
        return state

    def close(self) -> None:
        """End every process that the session started, and remove its scratch folder."""
        self._workspace.is_closed = True  # Ending a command lets its turn go on, and no later call may start.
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
        from toolkind.providers.registry import read_reply
        from toolkind.turn.step import TurnSetup
        from toolkind.turn.turn import Turn

        setup = TurnSetup(self._pipeline, provider, provider in self._offered_builtin, can_pause)
        return Turn(setup, read_reply(reply, provider))
