"""What a session's settings come to, given whom it trusts."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from toolkind.policy.folders import Folders
from toolkind.policy.protected import Protected
from toolkind.policy.rulebook import Chain, Rulebook, chains
from toolkind.policy.settings.files import SettingsFiles
from toolkind.policy.settings.model import MODES, Hook, Mode, PermissionRule, Settings
from toolkind.policy.settings.saved import restore, save
from toolkind.workspace.workspace import Workspace

DEFAULT_MODE: Mode = "workspace"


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
        scope: Sequence[PermissionRule],
        state: Mapping[str, Any] | None,
    ) -> None:
        self.workspace = workspace
        self._files = SettingsFiles(workspace, trust_project)
        self._lock = threading.Lock()
        self._is_stale = False
        users, self._projects = self._files.load(users=True), self._files.load(users=False)
        self.later: list[Settings] = []
        """The files as they are now, if they have changed. Only their restrictions count."""
        if state and state["root"] == workspace.root and state != self.state():
            self.later, self._projects = self._projects, [restore(file, trust_project) for file in state["files"]]
        self.first = [*users, *self._projects, *hosts]
        self.folders = Folders(workspace, self._files.repository)
        self.rules = self._rulebook()
        self.scope = Rulebook([Chain(scope)], self.folders)
        """The tool list may have entries such as `Bash(git diff:*)`. A tool that has any may do nothing else."""
        self.mode, self.mode_source = (mode, "the host") if mode else _mode_of(self.first, self.later)
        self.never_asks = None if mode else _never_asks(self.first)
        """The file that turns every question into a refusal, if one does."""
        self.hooks = _hooks_of(self.first, hosts)
        self.hook_variables: dict[str, str] = {}
        self.protected = Protected(workspace, self.folders, self._files.paths, self.hooks)

    def set_mode(self, mode: Mode) -> None:
        """The host's choice takes the place of the settings' mode, as it does at the start."""
        self.mode, self.mode_source, self.never_asks = mode, "the host", None

    def refresh(self) -> None:
        with self._lock:
            if self._files.changed() or self._is_stale:
                self._is_stale = True  # If the loading is interrupted, the next call must try again.
                self.later = self._files.load(users=True) + self._files.load(users=False)
                self.rules = self._rulebook()
                self._is_stale = False

    def _rulebook(self) -> Rulebook:
        return Rulebook(chains(self.first, grants=True) + chains(self.later, grants=False), self.folders)

    def state(self) -> dict[str, Any]:
        """Return the project's settings as they were when the session began."""
        return {"root": self.workspace.root, "files": [save(file) for file in self._projects]}


def _mode_of(files: Sequence[Settings], later: Sequence[Settings]) -> tuple[Mode, str]:
    """A trusted file overrides its program's earlier ones. Any other can only make the mode stricter."""

    def chosen(group: Sequence[Settings]) -> list[tuple[Mode, str]]:
        by_key = {key: (mode, file.source) for file in group for key, mode in file.modes.items()}
        return [(mode, source) for mode, source in by_key.values() if mode]

    choices = chosen([file for file in files if file.trusted]) or [(DEFAULT_MODE, "the default")]
    choices += chosen([file for file in files if not file.trusted]) + chosen(later)
    return min(choices, key=lambda choice: MODES.index(choice[0]))


def _hooks_of(files: Sequence[Settings], hosts: Sequence[Settings]) -> list[Hook]:
    """`disableAllHooks` leaves the host's own."""
    trusted = [file for file in files if file.trusted]
    are_off = next((file.hooks_off for file in reversed(trusted) if file.hooks_off is not None), False)
    return [hook for file in (hosts if are_off else trusted) for hook in file.hooks]


def _never_asks(files: Sequence[Settings]) -> str | None:
    last = {(file.program, file.trusted): file for file in files if file.never_asks is not None}
    return next((file.source for file in last.values() if file.never_asks), None)
