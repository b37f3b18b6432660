"""The grok program, as one call of a bridge tool sees it."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import NamedTuple, Self
from uuid import uuid4

from toolkind.actions.context import Context
from toolkind.backend.files import Change, File
from toolkind.backend.process import Captured, SandboxRules, Spec, capture
from toolkind.bridge.envelope import BridgeError
from toolkind.bridge.permissions import FULL_ACCESS, Permission
from toolkind.bridge.restrictions import editing_rules, sandbox_for, session_rules
from toolkind.bridge.settings import BridgeSettings
from toolkind.bridge.transcript import Transcript, error_text_of
from toolkind.commands.environment import inheritable
from toolkind.workspace.paths import is_within

_MAX_OUTPUT_BYTES = 64 << 20
_PROBE_SECONDS = 20


class GrokTurn(NamedTuple):
    prompt: str
    permission: Permission
    cwd: str
    model: str | None
    max_turns: int
    deadline: float
    """A time on the clock of `time.monotonic`."""


class GrokProgram:
    """A context manager. Leaving it, or closing the session, ends all that grok started."""

    def __init__(self, context: Context, overrides: Mapping[str, str]) -> None:
        self.workspace = context.workspace
        self._context = context
        self._backend = context.workspace.backend
        self._runner = self._backend.runner()
        self.environment = {**self._runner.environment(), **overrides}
        self.settings = BridgeSettings(self.environment)

    def __enter__(self) -> Self:
        self._scratch = self._backend.make_scratch()
        self._cleanup = ExitStack()
        self._cleanup.callback(self._backend.remove_scratch, self._scratch)
        self._cleanup.callback(self._runner.close)
        self.workspace.closers.add(self._cleanup.close)
        return self

    def __exit__(self, *_: object) -> None:
        self.workspace.closers.discard(self._cleanup.close)
        self._cleanup.close()

    @cached_property
    def path(self) -> str:
        given = self.environment.get("GROK_PATH")
        # A relative entry would find a program that the project brought along.
        folders = [folder for folder in self.environment.get("PATH", "").split(":") if folder.startswith("/")]
        for path in [given] if given else [f"{folder}/grok" for folder in folders]:
            found = self._backend.stat(path) if path.startswith("/") else None
            if found and found.type == "file" and found.mode & 0o111:
                return path
        problem = f"GROK_PATH is {given}, which is not the full path of a program." if given else "grok is not on PATH."
        raise BridgeError("GROK_NOT_FOUND", problem, "Ask the user to install grok, or to set GROK_PATH.")

    @cached_property
    def home(self) -> str:
        """grok's own folder. A sandbox can open only a folder that exists."""
        default = f"{self.environment.get('HOME', self._scratch)}/.grok"
        [home] = self._backend.resolve([self.environment.get("GROK_HOME") or default])
        if self._backend.stat(home) is None:
            capture(self._runner.spawn, Spec(["mkdir", "-p", "-m", "700", home], "/"), _PROBE_SECONDS)
        return home

    def ask(self, subcommand: str) -> str:
        """Give what grok prints for a subcommand that involves no model."""
        sandbox_rules = SandboxRules((self.home, self._scratch), network=True)
        captured = self._start([subcommand], self._scratch, sandbox_rules, _PROBE_SECONDS)
        if captured.status is None:
            raise BridgeError("TIMEOUT", f"`grok {subcommand}` did not answer in {_PROBE_SECONDS} seconds.")
        if captured.status:
            problem = f"`{self.path} {subcommand}` exited with code {captured.status}. {error_text_of(captured)}"
            raise BridgeError("GROK_EXIT_NONZERO", problem.strip())
        return (captured.stdout or captured.stderr).decode(errors="replace").strip()

    def converse(self, turn: GrokTurn, resume: str | None = None) -> Transcript:
        session_id = resume or str(uuid4())  # We choose the id, so that it is known after a timeout.
        sandbox_rules, flags = self._limits(turn)
        arguments = [
            "--output-format=streaming-json",
            f"--max-turns={turn.max_turns}",
            f"--prompt-file={self._save(turn.prompt)}",
            f"--resume={session_id}" if resume else f"--session-id={session_id}",
            *([f"--model={turn.model}"] if turn.model else []),
            *flags,
        ]
        captured = self._start(arguments, turn.cwd, sandbox_rules, turn.deadline - time.monotonic())
        return Transcript(captured, session_id)

    def _limits(self, turn: GrokTurn) -> tuple[SandboxRules | None, list[str]]:
        limits, profile = self._context.folder_restrictions(turn.cwd), turn.permission.profile
        rules = session_rules(limits)
        if profile is FULL_ACCESS:
            if not limits.full_access:
                raise BridgeError("PERMISSION_DENIED", "This session's mode is not full-access.", "Use restricted.")
            return None, [*profile.flags(), *rules]
        sandbox, writable = self._runner.sandbox(), [self.home, self._scratch]
        if limits.hidden and not (sandbox and sandbox.masks):  # grok's search ignores rules on full paths.
            profile = profile._replace(tools=tuple(tool for tool in profile.tools if tool != "grep"))
        if profile.edits:
            if not (sandbox or self._backend.is_sandbox):
                problem = "No sandbox works here, so grok's edits could not be kept inside the project."
                raise BridgeError("PERMISSION_DENIED", problem, "Use read-only, or ask the user to install bubblewrap.")
            rules += editing_rules([root for root in self.workspace.paths.roots if is_within(turn.cwd, root)], writable)
            writable.append(turn.cwd)
        return sandbox_for(limits, writable), [*profile.flags(), *rules]

    def _save(self, prompt: str) -> str:
        """grok would run a prompt that starts with `/` as one of its own commands."""
        text = prompt if prompt[:1].isalnum() else f"The request:\n{prompt}"
        path = f"{self._scratch}/{uuid4().hex}.txt"
        self._backend.commit([Change(path, "prompt", None, File(text.encode(errors="replace")))])
        return path

    def _own_secrets(self) -> list[str]:
        """Give globs for grok's own variables. Its configuration may name the key of another provider's model."""
        configuration = b""
        with suppress(OSError), self._backend.open(f"{self.home}/config.toml") as source:
            configuration = b"".join(source.blocks())
        words = re.findall(r"\w+", configuration.decode(errors="replace"))
        return ["XAI_*", "GROK_*", *(self.environment.keys() & words)]

    def _start(self, arguments: Sequence[str], cwd: str, rules: SandboxRules | None, seconds: float) -> Captured:
        environment = inheritable(self.environment, self._own_secrets()) if rules else self.environment
        environment = environment | {"GROK_DISABLE_AUTOUPDATER": "1", "TMPDIR": self._scratch}
        spec = Spec([self.path, *arguments], cwd, environment, inherit=False)
        applied = rules if self._runner.sandbox() else None
        return capture(lambda given: self._runner.spawn(given, applied), spec, seconds, _MAX_OUTPUT_BYTES)
