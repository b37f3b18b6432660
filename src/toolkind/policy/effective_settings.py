"""Combines a session's settings files into one mode, rulebook and list of hooks, given which files are trusted."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from toolkind.policy.protected import Protected
from toolkind.policy.rulebook import Chain, Rulebook, chains
from toolkind.policy.settings.loader import SettingsFiles
from toolkind.policy.settings.model import MODES, Mode, PermissionRule, Settings, Switch
from toolkind.policy.settings.saved import restore, save
from toolkind.workspace.workspace import Workspace

DEFAULT_MODE: Mode = "workspace"
_ORDER = {"user": 0, "above": 1, "project": 1, "managed": 2, "host": 3}


class EffectiveSettings:
    """Grants, hooks and the mode are fixed when a session begins, so a model cannot write itself new ones.

    Restrictions that are added to the files later hold too, and those of the start hold to the end.
    """

    def __init__(
        self,
        workspace: Workspace,
        mode: Mode | None,
        trust_project: bool,
        hosts: Sequence[Settings],
        scope: list[PermissionRule],
        state: Mapping[str, Any] | None,
    ) -> None:
        self.workspace = workspace
        self.sources = SettingsFiles(workspace, trust_project)
        self._lock = threading.Lock()
        self._is_stale = False
        self.folders = self.sources.folders
        loaded = self.sources.load()
        self.initial = [*loaded, *hosts]
        """The settings as they were when the session began."""
        self.reloaded: list[Settings] = []
        """The files as they are now, if they have changed. Only their restrictions count."""
        if state and state["root"] == workspace.root and state != self.state():
            self.reloaded = [file for file in loaded if file.is_projects]
            restored = [restore(file, trust_project, self.reloaded) for file in state["files"]]
            others = [file for file in self.initial if not file.is_projects]
            self.initial = sorted([*others, *restored], key=lambda file: _ORDER[file.layer])
        self.rules = self._rulebook()
        self.scope = Rulebook([Chain(scope)], self.folders)
        """The tool list may have entries such as `Bash(git diff:*)`. A tool that has any may do nothing else."""
        self.mode, self.mode_source = (mode, "the host") if mode else self._mode_of_files()
        self._never_asks = None if mode else _never_asks(self.initial)
        self.hooks = [hook for file in self.initial if not self.why_no_hooks(file) for hook in file.hooks]
        self.hook_variables = {name: value for file in self.initial if file.trusted for name, value in file.env.items()}
        self.protected = Protected(self.folders, self.sources.paths, self.hooks)

    @property
    def files(self) -> list[Settings]:
        """The restrictions of all these files apply."""
        return [*self.initial, *self.reloaded]

    @property
    def never_asks(self) -> str | None:
        """The file that turns every question into a refusal, if one does."""
        return self._never_asks or self.switched_by("never ask")

    def switched_by(self, switch: Switch) -> str | None:
        """Name the key and the file that set a switch, if any does."""
        file = next((file for file in self.files if switch in file.switches), None)
        return f"{file.switches[switch]} in {file.source}" if file else None

    def allows_command(self, is_confined: bool) -> bool:
        """Whether the mode by itself lets a command run."""
        if self.mode == "workspace":
            return is_confined and not self.switched_by("confined commands ask")
        return self.mode == "full-access"

    def why_no_grants(self, file: Settings) -> str:
        """Say why a file's allow rules do not count, if they do not."""
        return self._why_barred(file, "managed grants only")

    def why_no_hooks(self, file: Settings) -> str:
        """Say why a file's hooks are not run, if they are not."""
        if reason := self._why_barred(file, "managed hooks only"):
            return reason
        peers = [peer for peer in self.initial if peer.program == file.program and peer.trusted]
        if file.layer == "managed":
            peers = [peer for peer in peers if peer.layer == "managed"]
        last = next((peer for peer in reversed(peers) if peer.hooks_off is not None), None)
        return f"{last.source} switches them off" if last and last.hooks_off and file.layer != "host" else ""

    def _why_barred(self, file: Settings, switch: Switch) -> str:
        if file.layer == "above":
            return "Claude Code does not read this file from a subfolder"
        if not file.trusted:
            return "the project is not trusted"
        if file in self.reloaded:
            return "it was added after the session began"
        key = self.switched_by(switch) if file.layer not in ("managed", "host") else None
        return f"{key} is set" if key else ""

    def set_mode(self, mode: Mode) -> None:
        """The host's choice takes the place of the settings' mode, as it does at the start."""
        self.mode, self.mode_source, self._never_asks = mode, "the host", None

    def refresh(self) -> None:
        with self._lock:
            if self.sources.changed() or self._is_stale:
                self._is_stale = True  # If the loading is interrupted, the next call must try again.
                self.reloaded = self.sources.load()
                self.rules = self._rulebook()
                self._is_stale = False

    def _rulebook(self) -> Rulebook:
        initial = chains(self.initial, lambda file: not self.why_no_grants(file))
        return Rulebook(initial + chains(self.reloaded, lambda file: False), self.folders)

    def state(self) -> dict[str, Any]:
        """Return the project's settings as they were when the session began."""
        return {"root": self.workspace.root, "files": [save(file) for file in self.initial if file.is_projects]}

    def _mode_of_files(self) -> tuple[Mode, str]:
        """A trusted file overrides its program's earlier ones. Any other can only make the mode stricter."""
        choices = _modes([file for file in self.initial if file.trusted]) or [(DEFAULT_MODE, "the default")]
        choices += _modes([file for file in self.initial if not file.trusted]) + _modes(self.reloaded)
        if key := self.switched_by("no full access"):
            choices.append(("workspace", key))
        return min(choices, key=lambda choice: MODES.index(choice[0]))


def _modes(files: Sequence[Settings]) -> list[tuple[Mode, str]]:
    by_key = {key: (mode, file.source) for file in files for key, mode in file.modes.items()}
    return [(mode, source) for mode, source in by_key.values() if mode]


def _never_asks(files: Sequence[Settings]) -> str | None:
    last = {(file.program, file.trusted): file for file in files if file.never_asks is not None}
    return next((file.source for file in last.values() if file.never_asks), None)
