"""The one model of rules, hooks and modes into which every vendor's settings are read."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, get_args

from toolkind.aliases import claude_names
from toolkind.errors import Problem

Mode = Literal["read-only", "ask", "workspace", "full-access"]
"""A mode decides what runs without a question."""
MODES: tuple[Mode, ...] = get_args(Mode)
"""The strictest mode comes first."""

Decision = Literal["allow", "ask", "deny"]
"""Every call gets one of these decisions."""
DECISIONS: tuple[Decision, ...] = get_args(Decision)

Vendor = Literal["claude", "codex", "cursor", "gemini"]
"""The programs that have hooks. Each has its own payloads."""

HookEvent = Literal["PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure"]
"""When a hook runs: before a call, in the place of a question, after a success, or after a failure."""
HOOK_EVENTS: tuple[HookEvent, ...] = get_args(HookEvent)

Syntax = Literal[
    "gitignore", "command", "domain", "name", "argument", "wildcard", "words", "command regex", "arguments regex"
]
"""How a pattern is read. `wildcard` is OpenCode's, `words` Codex's, a regex Gemini's, and the rest Claude's."""

Layer = Literal["user", "above", "project", "managed", "host"]
"""Whose settings they are. `above` is a project's file that its vendor does not read from a subfolder."""

Switch = Literal[
    "no full access",
    "never ask",
    "confined commands ask",
    "needs a sandbox",
    "managed grants only",
    "managed hooks only",
]
"""A restriction that is no rule. It holds if any file sets it."""

OUTSIDE = "external_directory"
"""The name under which a command's use of a path outside the workspace is judged."""

NETWORK = "a command's connection"
"""The name under which a command's connection to a host is judged."""

READ_TOOL = "the read tool"
TOOL_ITSELF = {"Read": READ_TOOL, "Edit": "the edit tool", "Write": "the write tool"}
"""Only the tools themselves have these names, whereas `Read` and `Edit` stand for searches and commands too."""

_GEMINI_FILE_TOOLS = ["read_file", "write_file", "replace", "grep_search", "glob", "list_directory"]
_GEMINI_SERVICES = ["web_fetch", "google_web_search", "activate_skill", "invoke_agent", "write_todos", "ask_user"]
GEMINI_TOOLS = {name: min(claude_names(name)) for name in ["run_shell_command", *_GEMINI_FILE_TOOLS, *_GEMINI_SERVICES]}
"""Maps the tools that Gemini's rules and hooks name to Claude's."""


class Origin(NamedTuple):
    source: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.source}:{self.line}" if self.line else self.source

    def problem(self, message: str) -> Problem:
        return Problem(self.source, message, self.line)


class PermissionRule(NamedTuple):
    """One rule of any vendor. Saved states hold its fields by position, so a new one goes last, with a default."""

    decision: Decision
    tools: tuple[str, ...]
    """Globs on Claude's tool names. `Read` stands for every read of a file, and `Edit` for every change."""
    text: str
    """The rule as the user wrote it."""
    origin: Origin
    syntax: Syntax | None = None
    """A rule without a syntax covers every call of its tools."""
    pattern: str = ""
    anchor: str = ""
    """The folder that a path pattern starts from, or `~`. It is empty for the workspace."""
    words: tuple[tuple[str, ...], ...] = ()
    """The choices for each of a command's first words."""
    remark: str = ""
    """The user's reason, for the model."""
    chain: str = ""
    """Among the rules of one chain the highest `rank` decides, and an `allow` only makes an exception."""
    rank: float = 0

    @property
    def restricts(self) -> bool:
        return self.decision != "allow"

    @property
    def is_sandbox_path(self) -> bool:
        """Whether the rule comes from a vendor's sandbox settings, where it is meant to bind scripts too."""
        return self.syntax == "gitignore" and self.rank > 0

    @property
    def cited(self) -> str:
        return f"the rule {self.text} in {self.origin}"

    def about(self, what: str) -> str:
        verb = {"allow": "allows", "ask": "asks about", "deny": "forbids"}[self.decision]
        return f"{self.cited} {verb} {what}" + (f" ({self.remark})" if self.remark else "")

    def begins(self, command: Sequence[str]) -> bool:
        """Whether a command begins with `words`."""
        pairs = zip(command, self.words, strict=False)
        return len(command) >= len(self.words) and all(word in choices for word, choices in pairs)


class Hook(NamedTuple):
    """One hook of any vendor. Saved states hold its fields by position, so a new one goes last, with a default."""

    event: HookEvent
    matcher: str
    run: str | Callable[[dict[str, Any]], object] | None
    """A shell command, a Python callable, or None for a handler that cannot be run here."""
    origin: Origin
    timeout: float = 600
    condition: tuple[PermissionRule, ...] = ()
    """If there are any, the call must match one."""
    args: tuple[str, ...] | None = None
    """If these are given, `run` is a program, and no shell is involved."""
    background: bool = False
    """Whether the hook runs beside the call and decides nothing."""
    fails_closed: bool = False
    """Whether a failure after the call withholds the result. A failure before the call always denies."""
    vendor: Vendor = "claude"
    vendor_event: str = ""
    """The vendor's own name for the event."""
    folder: str = ""
    """Where the hook runs, if not in the workspace's root."""
    project: str = ""
    """What the hook is told is the project's folder, if not the workspace's root."""
    env: tuple[tuple[str, str], ...] = ()

    @property
    def name(self) -> str:
        if isinstance(self.run, str):
            return " ".join([self.run, *(self.args or ())])
        return getattr(self.run, "__name__", "(no command)")

    @property
    def runs_its_input(self) -> bool:
        """Whether its command is a shell with no script, which would take the payload for one."""
        return re.fullmatch(r"\s*(\S*/)?(env\s+)?(ba|da|z|k|a|fi)?sh(\s+-[abd-z]*)*\s*", self.name) is not None

    @property
    def guards(self) -> bool:
        """Whether a call must wait for this hook's verdict."""
        return self.event == "PreToolUse" and not self.background


class Settings:
    """What one file says."""

    def __init__(self, program: str, source: str, trusted: bool, layer: Layer = "project") -> None:
        self.layer = layer
        self.program = program
        self.source = source
        self.trusted = trusted
        """Whether its grants, hooks and looser modes count."""
        self.rules: list[PermissionRule] = []
        self.hooks: list[Hook] = []
        self.modes: dict[str, Mode | None] = {}
        """Each is filed under the key that sets it, since another file of the program may override that key."""
        self.never_asks: bool | None = None
        self.hooks_off: bool | None = None
        self.switches: dict[Switch, str] = {}
        """Each has the key that sets it."""
        self.env: dict[str, str] = {}
        """Claude's hooks get these variables."""
        self.withheld_variables: list[str] = []
        """Commands do not get these variables."""
        self.problems: list[Problem] = []

    @property
    def is_projects(self) -> bool:
        return self.layer in ("project", "above")

    def report(self, message: str, line: int | None = None) -> None:
        self.problems.append(Problem(self.source, message, line))
