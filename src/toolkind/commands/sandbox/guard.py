"""Keeps confined commands from leaving a change to settings, hooks or git's config.

Where the sandbox masks, the protected paths that exist are read-only. All the others are remembered before a command
and put back after it. The kernel does not say who changed a file, but a change that came while every confined process
slept is the user's, and is accepted. A thread looks often enough to know. Any other change may be the user's too, so
nothing is destroyed: it is moved to the state folder.

Git must write its config for everyday work. Where the sandbox can replace a path, git sees a link to a copy, which it
follows, and only the safe keys reach the real file. Elsewhere the real file is cleaned afterwards. The link leads to a
folder that is shown among the hooks, so that a `cp -r` of the repository gets a config of its own.
"""

from __future__ import annotations

import os
import shutil
import stat
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from toolkind.backend.process import Runner, Sandbox
from toolkind.backend.state import state_folder
from toolkind.commands.sandbox.places import Guarded
from toolkind.commands.sandbox.snapshots import Snapshot, put_back, read_file, snapshot, write_file
from toolkind.workspace.paths import is_within, is_within_any
from toolkind.workspace.preview import some_names
from toolkind.workspace.workspace import Workspace

_PAUSE_SECONDS = 0.02
_QUICK_LOOK_SECONDS = 0.002
_PAUSE_PER_WORK = 50
"""With many processes to look at, the thread pauses longer, so that it uses at most a fiftieth of a core."""
_GENERATED_HOOKS = "/.husky/_"
"""Every `npm install` rewrites this folder and fails if it cannot, so commands get a copy that is thrown away."""


class Masks(NamedTuple):
    """What a guard asks of the sandbox."""

    guarded: Guarded
    read_only: list[str]
    hidden: list[str]
    replaced: dict[str, str]

    def without(self, opened: Collection[str]) -> Masks:
        """The masks for a command that the user has let change some paths."""
        # While the hooks are open, the link to the config's copy would lead nowhere.
        unlinked = [path for path in self.replaced if f"{os.path.dirname(path)}/hooks" in opened]
        read_only = [path for path in (*self.read_only, *unlinked) if not is_within_any(path, opened)]
        hidden = [path for path in self.hidden if not is_within_any(path, opened)]
        replaced = {path: copy for path, copy in self.replaced.items() if not is_within_any(path, [*opened, *unlinked])}
        return Masks(self.guarded, read_only, hidden, replaced)


class Guard:
    def __init__(self, workspace: Workspace, runner: Runner, sandbox: Sandbox, find: Callable[[], Guarded]) -> None:
        self._workspace = workspace
        self._runner = runner
        self._sandbox = sandbox
        self._find = find
        self._watch = workspace.backend.watch()
        self._masks: Masks | None = None
        self._snapshots: dict[str, Snapshot] = {}
        self._configs: dict[str, bytes] = {}
        """The text of each git config as it was last accepted."""
        self._copied: dict[str, bytes] = {}
        """The text of each config's copy as it was last seen. What differs from this is a command's change."""
        self._running: dict[object, Collection[str]] = {}
        """Maps each running command that may write to the guarded paths that the user has let it change."""
        self._unconfined: set[object] = set()
        self._is_armed = False
        """Whether a command may have changed something since the last check."""
        self._is_stale = True
        """Whether a guarded path has changed since the last check."""
        self._is_suspect = False
        """Whether a confined process was awake at such a change."""
        self._activity = object()
        self._look_seconds = 0.0
        """How long it last took to learn the processes' activity."""
        self._is_watching = False
        self._is_provisional = False
        """Whether the masks were made while commands ran, which new mounts do not bind."""
        self._accepted: set[str] = set()
        self.reports: list[str] = []
        """A sentence about each thing that was undone."""
        self._told = 0
        self._lock = threading.RLock()
        workspace.listeners.append(lambda change: self.accept(change.path))

    @cached_property
    def _copies(self) -> str:
        """Commands reach what is in this folder only through mounts, so they cannot put a link on the way."""
        return f"{self._workspace.scratch()}/copies"

    def accept(self, path: str) -> None:
        """Let what has happened at or below a path stand."""
        self._accepted.add(path)

    def begin(self, opened: Collection[str]) -> Callable[[], None]:
        """Call this right after a `check`, for a command that may write. It gives what to call at that one's end."""
        key = object()
        with self._lock:
            self._running[key] = opened
            self._is_armed = True
            if not self._is_watching:
                threading.Thread(target=self._watch_while_armed, name="toolkind-guard", daemon=True).start()
                self._is_watching = True

        def end() -> None:
            with self._lock:
                self._accepted.update(self._running.pop(key, ()))
                self.check()
                if self._is_armed and self._look_seconds < _QUICK_LOOK_SECONDS:  # The user may save at once.
                    self._look()

        return end

    def begin_unconfined(self) -> Callable[[], None]:
        """Call this for a command that the user has let leave the sandbox. All its changes stand when it ends."""
        key = object()
        self._unconfined.add(key)

        def end() -> None:
            self.accept("/")
            self.check()
            self._unconfined.discard(key)

        return end

    def take_reports(self) -> list[str]:
        """Check, and give once each sentence about what was undone."""
        with self._lock:
            if self._is_armed:
                self.check()
            new, self._told = self.reports[self._told :], len(self.reports)
            return new

    def check(self) -> Masks:
        """Undo what commands have done to guarded paths, and take note of what others have."""
        with self._lock:
            was_armed = self._is_armed
            self._is_armed = bool(self._running) or (was_armed and self._runner.has_confined_processes())
            accepted, self._accepted = self._accepted.union(*self._running.values()), set()
            self._note_changes()
            if self._is_stale or self._masks is None or (self._is_provisional and not self._is_armed):
                if self._masks and was_armed and self._is_suspect:
                    self._undo(self._masks, accepted)
                self._forget(accepted if self._is_armed and self._is_suspect else {"/"})
                self._is_provisional = self._is_armed
                self._masks = self._remember(self._find())
                self._is_stale = self._is_suspect = False
            return self._masks

    def _note_changes(self) -> None:
        if self._watch.changed():
            self._is_stale = True
            self._is_suspect |= self._runner.confined_activity() != self._activity

    def _look(self) -> None:
        """Learn the activity before reading the changes, so that it predates every change that is still to come."""
        began = time.thread_time()
        activity = self._runner.confined_activity()
        self._look_seconds = time.thread_time() - began
        self._note_changes()
        self._activity = activity

    def _watch_while_armed(self) -> None:
        """Settle each change once the processes sleep. While they work, git may be halfway through one."""
        while True:
            time.sleep(max(_PAUSE_SECONDS, self._look_seconds * _PAUSE_PER_WORK))
            with self._lock, suppress(OSError):  # The next check meets the same error, and has a caller to tell.
                self._is_watching = self._is_armed and threading.main_thread().is_alive()
                if not self._is_watching:
                    return
                earlier = self._activity
                self._look()
                have_slept = self._activity == earlier
                have_ended = not self._running and not self._runner.has_confined_processes()
                if not self._unconfined and (have_ended or (have_slept and self._is_stale)):
                    self.check()
                elif self._is_suspect:
                    self._remove_redirections()

    def _remove_redirections(self) -> None:
        """A new `commondir` leads the user's git to other hooks, so it goes at once."""
        for path, before in self._snapshots.items():
            if path.endswith("/commondir") and not before and os.path.lexists(path):
                put_back(path, before, f"{state_folder()}/put-back/commondir")
                sentence = f"Commands may not lead git to other hooks, so {path} was removed."
                if sentence not in self.reports:
                    self._report(sentence)

    def _forget(self, accepted: set[str]) -> None:
        """The rest is not read again, since a running command could have changed it once more."""
        for remembered in (self._snapshots, self._configs):
            for path in list(remembered):
                if any(is_within(path, each) or is_within(each, path) for each in accepted):
                    del remembered[path]

    def _remember(self, guarded: Guarded) -> Masks:
        root = self._workspace.root
        self._watch.add([*guarded.paths, *guarded.git_configs, f"{root}/.git/HEAD", f"{root}/.git/modules"])
        masks = Masks(guarded, [], [self._copies] if self._sandbox.replaces else [], {})
        for path in guarded.paths:
            if self._sandbox.replaces:
                self._prepare_hooks(path, masks)
            if self._sandbox.masks and os.path.lexists(path) and not os.path.islink(path):
                masks.read_only.append(path)
            elif path not in self._snapshots:
                self._snapshots[path] = snapshot(path)
                self._watch.add(self._snapshots[path])
        for path in guarded.git_configs:
            is_exposed = self._is_armed and self._masks is not None and path not in self._masks.replaced
            if self._sandbox.replaces and not is_exposed and (text := read_file(path)) is not None:
                self._configs[path] = text
                self._link_to_copy(path, masks)
            elif path not in self._configs:
                self._configs[path] = read_file(path) or b""
        return masks

    def _prepare_hooks(self, path: str, masks: Masks) -> None:
        """Make a missing folder of hooks, since only what exists can be mounted on.

        While commands run, git's is only watched: the user may be halfway through putting another in its place.
        """
        is_generated = path.endswith(_GENERATED_HOOKS)
        is_gits = path.endswith("/hooks") and os.path.exists(f"{os.path.dirname(path)}/HEAD")
        if is_generated or (is_gits and not self._is_armed):
            with suppress(OSError):
                os.mkdir(path)
        if is_generated and os.path.isdir(path) and not os.path.islink(path):
            with suppress(OSError):
                shutil.copytree(path, self._copies + path, symlinks=True)
            masks.replaced[path] = self._copies + path

    def _link_to_copy(self, path: str, masks: Masks) -> None:
        copy, hooks = self._copy_of(path), f"{os.path.dirname(path)}/hooks"
        shown_at = os.path.dirname(copy)
        if hooks in masks.read_only and os.path.isdir(hooks):
            shown_at = f"{hooks}/.config"
            masks.hidden.append(hooks)  # Its entries are shown one by one, which makes room for one more.
            masks.read_only.extend(f"{hooks}/{name}" for name in os.listdir(hooks))
        link, target = f"{self._copies}{path}.link", f"{shown_at}/{os.path.basename(path)}"
        masks.replaced.update({path: link, shown_at: os.path.dirname(copy)})
        self._watch.add([copy, link])
        with suppress(OSError):  # On a full disk git gets an older copy or none, and other commands still run.
            if self._copied.get(path) != self._configs[path] or read_file(copy) is None:
                write_file(copy, self._configs[path])
                self._copied[path] = self._configs[path]
            target = target.removeprefix(f"{os.path.dirname(path)}/")
            if not os.path.islink(link) or os.readlink(link) != target:
                write_file(link, os.fsencode(target), stat.S_IFLNK)

    def _copy_of(self, config: str) -> str:
        return f"{self._copies}{os.path.dirname(config)}/configs/{os.path.basename(config)}"

    def _undo(self, masks: Masks, accepted: Collection[str]) -> None:
        """The hooks and config of a new git folder count as made from nothing. Those of a removed one stay away."""
        now = self._find()
        known = (self._workspace.root, *masks.guarded.git_folders)  # A repository around the workspace is never new.
        new = {path for path in now.git_folders if path not in known and is_within_any(path, known)}
        gone = set(masks.guarded.git_folders) - set(now.git_folders)
        self._snapshots |= {path: {} for path in now.paths if os.path.dirname(path) in new}
        self._configs |= {path: b"" for path in now.git_configs if os.path.dirname(path) in new}
        keeping, undone = f"{state_folder()}/put-back/{os.urandom(8).hex()}", []
        for path in [*self._snapshots, *self._configs]:
            if os.path.dirname(path) in gone:
                self._forget({path})
                continue
            try:
                if path in self._snapshots:
                    undone += put_back(path, self._snapshots[path], keeping, accepted)
                elif not is_within_any(path, accepted):
                    self._filter_config(path, keeping, has_copy=path in masks.replaced)
            except OSError as error:
                self._report(f"A command changed {path}, and it could not be put back: {error.strerror}.")
        if undone:
            names = some_names(self._workspace.paths.name(path) for path in undone)
            kept = f" The changed versions are in {keeping}." if os.path.exists(keeping) else ""
            self._report(f"Commands may not change settings or hooks, so these were put back: {names}.{kept}")

    def _report(self, sentence: str) -> None:
        import logging

        self.reports.append(sentence)
        logging.getLogger("toolkind").warning(sentence)

    def _filter_config(self, path: str, keeping: str, has_copy: bool) -> None:
        from toolkind.commands.sandbox.git_config import merge_config, save_config

        old = current = self._configs[path]
        new = real = read_file(path)
        if has_copy:
            old = self._copied.get(path, b"")
            new = read_file(self._copy_of(path))
            if new is None:
                return
            self._copied[path] = new
            current = current if real is None else real
        if new == old or not (old or has_copy or os.path.lexists(path)):
            return
        merged, refused = (old, ["its removal"]) if new is None else merge_config(path, old, new, current)
        if merged != real:
            save_config(path, merged, in_place=has_copy and self._is_armed)
        self._configs[path] = merged
        if refused:
            write_file(keeping + path, new or b"")
            name, keys = self._workspace.paths.name(path), some_names(key[:200] for key in refused)
            refusal = f"Commands may not make git run programs, so {name} did not take: {keys}."
            self._report(f"{refusal} The changed version is in {keeping}.")
