"""The object that a harness holds. It only wires the parts together."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from toolkind.actions.context import Context
from toolkind.approval import Approver, Pending
from toolkind.backend.base import Backend, Conflict
from toolkind.backend.local import LocalBackend
from toolkind.concurrency import in_thread
from toolkind.errors import Failure, Problem
from toolkind.kinds import Namespace, ToolKind
from toolkind.namespaces import alternatives_for, foreign_tools, namespace_for, surface
from toolkind.pipeline import Pipeline
from toolkind.policy.call import Mode
from toolkind.policy.policy import Policy
from toolkind.project.project import Project
from toolkind.tools.result import Result
from toolkind.tools.selection import Selection
from toolkind.tools.tool import AnyTool, Need
from toolkind.tools.toolbox import Definition, Toolbox
from toolkind.workspace.anchors import AnchorMemory
from toolkind.workspace.workspace import Workspace

STATE_VERSION = 1

PathLike = str | os.PathLike[str]


class Session:
    """One model's tools on one workspace. It is safe to share between threads."""

    def __init__(
        self,
        root: PathLike,
        namespace: Namespace | str | None = None,
        *,
        model: str | None = None,
        approve: Approver | None = None,
        mode: Mode | None = None,
        trust_project: bool = False,
        tools: Iterable[str] | None = None,
        disallowed_tools: Iterable[str] = (),
        extra_tools: Sequence[AnyTool] = (),
        backend: Backend | None = None,
        state: Mapping[str, Any] | None = None,
        home: PathLike | None = None,
        extra_roots: Sequence[PathLike] = (),
        encoding: str = "utf-8",
    ) -> None:
        state = _checked(state)
        self._closed = False
        self._approve = approve
        self._extra_tools = extra_tools
        self._selection = Selection(tools, disallowed_tools)
        self._workspace = Workspace(
            backend or LocalBackend(),
            os.fspath(root),
            extra_roots=[os.fspath(path) for path in extra_roots],
            home=None if home is None else os.fspath(home),
            encoding=encoding,
            state=state,
        )
        self._project = Project(self._workspace, state.get("project"))
        self._policy = Policy(
            self._workspace,
            mode=mode,
            trust_project=trust_project,
            ignored=self._project.ignored,
            only=self._selection.only,
            never=self._selection.never,
            state=state.get("policy"),
        )
        self._project.readable = self._policy.readable
        anchors = AnchorMemory(encoding, state.get("anchors"))
        self._workspace.listeners.append(anchors.follow)
        self._context = Context(self._workspace, self._policy.visibility, self._project, anchors)
        self.switch(namespace or (None if model else state.get("namespace", Namespace.CLAUDE)), model=model)

    @property
    def root(self) -> str:
        return self._workspace.root

    @property
    def namespace(self) -> Namespace:
        return self._toolbox.namespace

    def switch(self, namespace: Namespace | str | None = None, *, model: str | None = None) -> None:
        """Offer another namespace's tools. What was read, the journal, tasks and to-dos all stay."""
        if namespace is None and model is None:
            raise ValueError("Name a namespace or a model.")
        chosen = namespace_for(model or "") if namespace is None else Namespace(namespace)
        tools, wrap_rules = surface(chosen)
        self._toolbox = Toolbox(
            chosen,
            [*tools, *self._extra_tools],
            self._selection,
            requested=alternatives_for(model),
            has=self._has,
            foreign=lambda: foreign_tools(chosen),
        )
        self._pipeline = Pipeline(self._toolbox, self._context, self._policy, self._approve, wrap_rules)

    def definitions(self) -> list[Definition]:
        """The offered tools in no provider's shape, each with its kind and schema."""
        return self._toolbox.definitions()

    def tools(self) -> list[dict[str, Any]]:
        return [{"name": d.name, "description": d.description, "inputSchema": d.schema} for d in self.definitions()]

    def instructions(self) -> str:
        """The project's text for the system prompt."""
        offers_skills = any(tool.kind is ToolKind.SKILL for tool in self._toolbox.offered)
        names = self._toolbox.names()
        return self._project.instructions(names["skill"] if offers_skills else None, names["read"])

    def call(self, tool: str | AnyTool, arguments: object = None) -> Result:
        """Run one tool call. The arguments are a dict, JSON text, or a freeform tool's text."""
        return self._open_pipeline().call(tool, arguments)

    async def acall(self, tool: str | AnyTool, arguments: object = None) -> Result:
        return await in_thread(lambda: self.call(tool, arguments))

    def prepare(self, tool: str | AnyTool, arguments: object = None) -> Pending:
        """Work out what a call would do and whether it may, and write nothing."""
        return self._open_pipeline().prepare(tool, arguments)

    async def aprepare(self, tool: str | AnyTool, arguments: object = None) -> Pending:
        return await in_thread(lambda: self.prepare(tool, arguments))

    def undo(self) -> Result:
        """Take back the last file tool's changes. A refusal is a result with `is_error`, and changes nothing."""
        try:
            changes = self._workspace.undo()
        except Failure as failure:
            return Result(f"Error: {failure.problem}", failure.code)
        except (Conflict, OSError) as error:
            return Result(f"Error: Cannot undo: {error}", "stale" if isinstance(error, Conflict) else "io")
        text = f"Restored {', '.join(change.name for change in changes)}."
        return Result(text, changes=changes, _encoding=self._workspace.encoding)

    def forget_rules(self) -> None:
        """Give each rule again at its next matching read. Call this after compacting the model's history."""
        self._project.forget()

    def problems(self) -> list[Problem]:
        """What was left out of the user's files and settings, or looks mistaken."""
        unknown = self._selection.unknown(self._toolbox.all)
        about_tools = [Problem("tools", f"{name!r} is no tool or kind, so it has no effect.") for name in unknown]
        return [*about_tools, *self._project.problems(), *self._policy.problems()]

    def state(self, *, journal: bool = False) -> dict[str, Any]:
        """Plain JSON for `Session(state=...)`. It holds file contents only if the journal is asked for."""
        return {
            "version": STATE_VERSION,
            "namespace": self.namespace.value,
            "seen": self._workspace.seen.state(),
            "anchors": self._context.anchors.state(),
            "project": self._project.state(),
            "policy": self._policy.state(),
            **({"journal": self._workspace.journal.state()} if journal else {}),
        }

    def close(self) -> None:
        """End every process that the session started, and remove its scratch folder."""
        self._closed = True
        self._project.close()
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_pipeline(self) -> Pipeline:
        if self._closed:
            raise RuntimeError("This session is closed.")
        return self._pipeline

    def _has(self, need: Need) -> bool:
        return self._project.has_skills() if need == "skills" else True


def _checked(state: Mapping[str, Any] | None) -> Mapping[str, Any]:
    if state is not None and state.get("version") != STATE_VERSION:
        raise ValueError(
            f"This state has format version {state.get('version')!r}, and this toolkind reads version {STATE_VERSION}."
        )
    return state or {}
