"""Coding tools for agent harnesses: one implementation of each behaviour, in every vendor's wire format."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolkind.actions.base import Media as Media
    from toolkind.actions.patch import ApplyPatch as ApplyPatch
    from toolkind.actions.read import ReadFile as ReadFile
    from toolkind.actions.replace import ReplaceText as ReplaceText
    from toolkind.actions.run_command import RunCommand as RunCommand
    from toolkind.actions.search.find import FindFiles as FindFiles
    from toolkind.actions.search.grep import Search as Search
    from toolkind.actions.search.list_tree import ListTree as ListTree
    from toolkind.actions.write import WriteFile as WriteFile
    from toolkind.approval import Pending as Pending
    from toolkind.backend.remote import RemoteBackend as RemoteBackend
    from toolkind.commands.options import BackgroundTask as BackgroundTask
    from toolkind.commands.options import Chunk as Chunk
    from toolkind.commands.options import CommandOptions as CommandOptions
    from toolkind.commands.options import Notice as Notice
    from toolkind.errors import BackendLost as BackendLost
    from toolkind.errors import Failure as Failure
    from toolkind.errors import Problem as Problem
    from toolkind.events import CallAsked as CallAsked
    from toolkind.events import CallFinished as CallFinished
    from toolkind.events import CallOutput as CallOutput
    from toolkind.events import CallStarted as CallStarted
    from toolkind.events import Event as Event
    from toolkind.events import Listener as Listener
    from toolkind.kinds import KindName as KindName
    from toolkind.kinds import Namespace as Namespace
    from toolkind.kinds import NamespaceName as NamespaceName
    from toolkind.kinds import ToolKind as ToolKind
    from toolkind.project.agents import Agent as Agent
    from toolkind.providers.registry import Provider as Provider
    from toolkind.services import Answer as Answer
    from toolkind.services import Assignment as Assignment
    from toolkind.services import Choice as Choice
    from toolkind.services import Hit as Hit
    from toolkind.services import Option as Option
    from toolkind.services import Query as Query
    from toolkind.services import Question as Question
    from toolkind.services import Services as Services
    from toolkind.session import Session as Session
    from toolkind.terminal import ask_in_terminal as ask_in_terminal
    from toolkind.tools.host import host_tool as host_tool
    from toolkind.tools.overrides import Override as Override
    from toolkind.tools.result import Result as Result
    from toolkind.tools.schema import Parameters as Parameters
    from toolkind.tools.tool import Names as Names
    from toolkind.tools.tool import Reply as Reply
    from toolkind.tools.tool import ScriptForm as ScriptForm
    from toolkind.tools.tool import Surface as Surface
    from toolkind.tools.tool import Tool as Tool
    from toolkind.turn.turn import Turn as Turn
    from toolkind.web.options import Web as Web
    from toolkind.workspace.recent import RecentChange as RecentChange
    from toolkind.workspace.todos import Todo as Todo

__version__ = "0.1.0"

# Loaded on first use, so that the apply_patch command starts without pydantic.
_HOMES = {
    "Agent": "project.agents",
    "Answer": "services",
    "ApplyPatch": "actions.patch",
    "Assignment": "services",
    "BackendLost": "errors",
    "BackgroundTask": "commands.options",
    "CallAsked": "events",
    "CallFinished": "events",
    "CallOutput": "events",
    "CallStarted": "events",
    "Choice": "services",
    "Chunk": "commands.options",
    "CommandOptions": "commands.options",
    "Event": "events",
    "Failure": "errors",
    "FindFiles": "actions.search.find",
    "Hit": "services",
    "KindName": "kinds",
    "ListTree": "actions.search.list_tree",
    "Listener": "events",
    "Media": "actions.base",
    "Names": "tools.tool",
    "Namespace": "kinds",
    "NamespaceName": "kinds",
    "Notice": "commands.options",
    "Option": "services",
    "Override": "tools.overrides",
    "Parameters": "tools.schema",
    "Pending": "approval",
    "Problem": "errors",
    "Provider": "providers.registry",
    "Query": "services",
    "Question": "services",
    "ReadFile": "actions.read",
    "RecentChange": "workspace.recent",
    "RemoteBackend": "backend.remote",
    "ReplaceText": "actions.replace",
    "Reply": "tools.tool",
    "Result": "tools.result",
    "RunCommand": "actions.run_command",
    "ScriptForm": "tools.tool",
    "Search": "actions.search.grep",
    "Services": "services",
    "Session": "session",
    "Surface": "tools.tool",
    "Todo": "workspace.todos",
    "Tool": "tools.tool",
    "ToolKind": "kinds",
    "Turn": "turn.turn",
    "Web": "web.options",
    "WriteFile": "actions.write",
    "ask_in_terminal": "terminal",
    "host_tool": "tools.host",
}


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]


if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return getattr(import_module(f"toolkind.{_HOMES[name]}"), name)
        if name in ("patch", "project"):
            return import_module(f"toolkind.{name}")
        raise AttributeError(f"module 'toolkind' has no attribute {name!r}")
