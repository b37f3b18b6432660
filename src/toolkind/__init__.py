"""Coding tools for agent harnesses: one implementation of each behaviour, in every vendor's wire format."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolkind.actions.base import Action as Action
    from toolkind.actions.base import Effects as Effects
    from toolkind.actions.base import Media as Media
    from toolkind.actions.base import Plan as Plan
    from toolkind.actions.context import Context as Context
    from toolkind.actions.edit import Replaced as Replaced
    from toolkind.actions.edit import ReplaceText as ReplaceText
    from toolkind.actions.edit import Texts as Texts
    from toolkind.actions.edit import WriteFile as WriteFile
    from toolkind.actions.edit import Written as Written
    from toolkind.actions.media.notebooks import Cell as Cell
    from toolkind.actions.media.pdf import Pages as Pages
    from toolkind.actions.media.pictures import Picture as Picture
    from toolkind.actions.media.pictures import PictureLimits as PictureLimits
    from toolkind.actions.patch import ApplyPatch as ApplyPatch
    from toolkind.actions.patch import Patched as Patched
    from toolkind.actions.patch import PatchedFile as PatchedFile
    from toolkind.actions.read import Cells as Cells
    from toolkind.actions.read import Content as Content
    from toolkind.actions.read import FolderListing as FolderListing
    from toolkind.actions.read import ReadFile as ReadFile
    from toolkind.actions.read import Text as Text
    from toolkind.actions.run_command import RunCommand as RunCommand
    from toolkind.actions.search.find import FindFiles as FindFiles
    from toolkind.actions.search.find import Paths as Paths
    from toolkind.actions.search.grep import FileMatches as FileMatches
    from toolkind.actions.search.grep import Search as Search
    from toolkind.actions.search.grep import SearchResult as SearchResult
    from toolkind.actions.search.list_tree import ListTree as ListTree
    from toolkind.actions.search.list_tree import Tree as Tree
    from toolkind.actions.search.list_tree import TreeNode as TreeNode
    from toolkind.actions.search.scope import Filters as Filters
    from toolkind.actions.search.scope import Order as Order
    from toolkind.approval import Approver as Approver
    from toolkind.approval import Pending as Pending
    from toolkind.backend.base import Backend as Backend
    from toolkind.backend.base import OpenFile as OpenFile
    from toolkind.backend.base import PrefetchHint as PrefetchHint
    from toolkind.backend.files import Change as Change
    from toolkind.backend.files import Entry as Entry
    from toolkind.backend.files import File as File
    from toolkind.backend.files import FileType as FileType
    from toolkind.backend.files import Stat as Stat
    from toolkind.backend.process import Process as Process
    from toolkind.backend.process import Runner as Runner
    from toolkind.backend.process import SandboxChoice as SandboxChoice
    from toolkind.backend.process import Spec as Spec
    from toolkind.backend.process import Stream as Stream
    from toolkind.backend.record import WriteRecord as WriteRecord
    from toolkind.backend.remote.backend import RemoteBackend as RemoteBackend
    from toolkind.backend.remote.calls import Run as Run
    from toolkind.backend.search.base import Engine as Engine
    from toolkind.backend.search.base import Line as Line
    from toolkind.backend.search.base import SearchMode as SearchMode
    from toolkind.backend.tree import FileTree as FileTree
    from toolkind.backend.watch import Watch as Watch
    from toolkind.commands.command import Carry as Carry
    from toolkind.commands.command import Command as Command
    from toolkind.commands.command import CommandResult as CommandResult
    from toolkind.commands.command import SandboxLimit as SandboxLimit
    from toolkind.commands.command import Stop as Stop
    from toolkind.commands.options import BackgroundTask as BackgroundTask
    from toolkind.commands.options import Chunk as Chunk
    from toolkind.commands.options import CommandOptions as CommandOptions
    from toolkind.commands.options import Notice as Notice
    from toolkind.errors import BackendLost as BackendLost
    from toolkind.errors import ErrorCode as ErrorCode
    from toolkind.errors import Failure as Failure
    from toolkind.errors import Problem as Problem
    from toolkind.events import CallAsked as CallAsked
    from toolkind.events import CallFinished as CallFinished
    from toolkind.events import CallOutput as CallOutput
    from toolkind.events import CallStarted as CallStarted
    from toolkind.events import Event as Event
    from toolkind.events import Listener as Listener
    from toolkind.integrations.common import ApprovalRequest as ApprovalRequest
    from toolkind.integrations.common import Reword as Reword
    from toolkind.kinds import KindName as KindName
    from toolkind.kinds import Namespace as Namespace
    from toolkind.kinds import NamespaceName as NamespaceName
    from toolkind.kinds import ToolKind as ToolKind
    from toolkind.patch.sections import AddFile as AddFile
    from toolkind.patch.sections import DeleteFile as DeleteFile
    from toolkind.patch.sections import Hunk as Hunk
    from toolkind.patch.sections import Section as Section
    from toolkind.patch.sections import UpdateFile as UpdateFile
    from toolkind.policy.call import HookFunction as HookFunction
    from toolkind.policy.call import HookTable as HookTable
    from toolkind.policy.call import Permissions as Permissions
    from toolkind.policy.explain import HookEntry as HookEntry
    from toolkind.policy.explain import PolicyExplanation as PolicyExplanation
    from toolkind.policy.explain import RuleEntry as RuleEntry
    from toolkind.policy.settings.model import Decision as Decision
    from toolkind.policy.settings.model import HookEvent as HookEvent
    from toolkind.policy.settings.model import Mode as Mode
    from toolkind.project.agents import Agent as Agent
    from toolkind.project.explain import ExplainedFile as ExplainedFile
    from toolkind.project.explain import FileKind as FileKind
    from toolkind.project.explain import FilesExplanation as FilesExplanation
    from toolkind.project.explain import Timing as Timing
    from toolkind.project.project import Instruction as Instruction
    from toolkind.providers.registry import Provider as Provider
    from toolkind.rewinding import RecentChange as RecentChange
    from toolkind.services import Answer as Answer
    from toolkind.services import Assignment as Assignment
    from toolkind.services import Choice as Choice
    from toolkind.services import Handler as Handler
    from toolkind.services import Hit as Hit
    from toolkind.services import Option as Option
    from toolkind.services import Query as Query
    from toolkind.services import Question as Question
    from toolkind.services import Services as Services
    from toolkind.session import PathLike as PathLike
    from toolkind.session import Session as Session
    from toolkind.shell.analysis import Analysis as Analysis
    from toolkind.terminal import ask_in_terminal as ask_in_terminal
    from toolkind.text.blocks import Block as Block
    from toolkind.text.diff import Span as Span
    from toolkind.text.truncate import Cut as Cut
    from toolkind.text.truncate import Output as Output
    from toolkind.text.window import Window as Window
    from toolkind.tools.host import host_tool as host_tool
    from toolkind.tools.overrides import Override as Override
    from toolkind.tools.result import Result as Result
    from toolkind.tools.schema import Parameters as Parameters
    from toolkind.tools.schema import Schema as Schema
    from toolkind.tools.tool import AnyTool as AnyTool
    from toolkind.tools.tool import Decoded as Decoded
    from toolkind.tools.tool import Names as Names
    from toolkind.tools.tool import Need as Need
    from toolkind.tools.tool import Reply as Reply
    from toolkind.tools.tool import ScriptForm as ScriptForm
    from toolkind.tools.tool import Surface as Surface
    from toolkind.tools.tool import Tool as Tool
    from toolkind.tools.toolbox import Definition as Definition
    from toolkind.turn.turn import Turn as Turn
    from toolkind.web.options import Resolver as Resolver
    from toolkind.web.options import Web as Web
    from toolkind.workspace.paths import Access as Access
    from toolkind.workspace.paths import Place as Place
    from toolkind.workspace.paths import Target as Target
    from toolkind.workspace.todos import Todo as Todo

__version__ = "0.2.0"

# Loaded on first use, so that the apply_patch command starts without pydantic.
_EXPORTS = {
    "actions.base": ["Action", "Effects", "Media", "Plan"],
    "actions.context": ["Context"],
    "actions.media.notebooks": ["Cell"],
    "actions.media.pdf": ["Pages"],
    "actions.media.pictures": ["Picture", "PictureLimits"],
    "actions.edit": ["ReplaceText", "Replaced", "Texts", "WriteFile", "Written"],
    "actions.patch": ["ApplyPatch", "Patched", "PatchedFile"],
    "actions.read": ["Cells", "Content", "FolderListing", "ReadFile", "Text"],
    "actions.run_command": ["RunCommand"],
    "actions.search.find": ["FindFiles", "Paths"],
    "actions.search.grep": ["FileMatches", "Search", "SearchResult"],
    "actions.search.list_tree": ["ListTree", "Tree", "TreeNode"],
    "actions.search.scope": ["Filters", "Order"],
    "approval": ["Approver", "Pending"],
    "backend.base": ["Backend", "OpenFile", "PrefetchHint"],
    "backend.files": ["Change", "Entry", "File", "FileType", "Stat"],
    "backend.process": ["Process", "Runner", "SandboxChoice", "Spec", "Stream"],
    "backend.record": ["WriteRecord"],
    "backend.remote.backend": ["RemoteBackend"],
    "backend.remote.calls": ["Run"],
    "backend.search.base": ["Engine", "Line", "SearchMode"],
    "backend.tree": ["FileTree"],
    "backend.watch": ["Watch"],
    "commands.command": ["Carry", "Command", "CommandResult", "SandboxLimit", "Stop"],
    "commands.options": ["BackgroundTask", "Chunk", "CommandOptions", "Notice"],
    "errors": ["BackendLost", "ErrorCode", "Failure", "Problem"],
    "events": ["CallAsked", "CallFinished", "CallOutput", "CallStarted", "Event", "Listener"],
    "integrations.common": ["ApprovalRequest", "Reword"],
    "kinds": ["KindName", "Namespace", "NamespaceName", "ToolKind"],
    "patch.sections": ["AddFile", "DeleteFile", "Hunk", "Section", "UpdateFile"],
    "policy.call": ["HookFunction", "HookTable", "Permissions"],
    "policy.explain": ["HookEntry", "PolicyExplanation", "RuleEntry"],
    "policy.settings.model": ["Decision", "HookEvent", "Mode"],
    "project.agents": ["Agent"],
    "project.explain": ["ExplainedFile", "FileKind", "FilesExplanation", "Timing"],
    "project.project": ["Instruction"],
    "providers.registry": ["Provider"],
    "rewinding": ["RecentChange"],
    "services": ["Answer", "Assignment", "Choice", "Handler", "Hit", "Option", "Query", "Question", "Services"],
    "session": ["PathLike", "Session"],
    "shell.analysis": ["Analysis"],
    "terminal": ["ask_in_terminal"],
    "text.blocks": ["Block"],
    "text.diff": ["Span"],
    "text.truncate": ["Cut", "Output"],
    "text.window": ["Window"],
    "tools.host": ["host_tool"],
    "tools.overrides": ["Override"],
    "tools.result": ["Result"],
    "tools.schema": ["Parameters", "Schema"],
    "tools.tool": ["AnyTool", "Decoded", "Names", "Need", "Reply", "ScriptForm", "Surface", "Tool"],
    "tools.toolbox": ["Definition"],
    "turn.turn": ["Turn"],
    "web.options": ["Resolver", "Web"],
    "workspace.paths": ["Access", "Place", "Target"],
    "workspace.todos": ["Todo"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}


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
