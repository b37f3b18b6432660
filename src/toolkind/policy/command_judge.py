"""Judges a command line by each program in it, and by each path that it is seen to touch."""

import posixpath
from collections.abc import Callable, Sequence
from functools import cached_property
from hashlib import sha256

from toolkind.commands.command import Command
from toolkind.policy.decision import PolicyFindings, ReasonToAsk
from toolkind.policy.effective_settings import EffectiveSettings
from toolkind.policy.losses import Losses
from toolkind.policy.rulebook import Rulebook
from toolkind.policy.settings.model import OUTSIDE, PermissionRule
from toolkind.policy.subjects import CHANGING, READ, READING, Subject
from toolkind.shell import UNKNOWN, Program, Use, analyse
from toolkind.workspace.glob import TooMany
from toolkind.workspace.paths import MAX_PATH_CHARS

_OUTSIDE = frozenset([OUTSIDE])
_NO_PROGRAM = Program((), "", True, True)
_MAX_QUOTED = 120


def _quoted(text: str) -> str:
    text = " ".join(text.replace(UNKNOWN, "…").split())
    return f"`{text[:_MAX_QUOTED]}…`" if len(text) > _MAX_QUOTED else f"`{text}`"


class CommandJudge:
    """Adds one line's findings to those of its call. `whole` is the subject that stands for that call."""

    def __init__(self, settings: EffectiveSettings, command: Command, whole: Subject, findings: PolicyFindings) -> None:
        self._settings = settings
        self._rules = settings.rules
        self._folders = settings.folders
        self._name = settings.folders.name
        self._command = command
        self._analysis = command.analysis
        self._subject = whole._replace(line=command.line.strip(), argument=None)
        self._findings = findings
        self._losses = Losses(settings.folders, command.cwd)
        # An "always" covers only this exact line, since other arguments or input can change what a program does.
        identity = ascii((self._subject.line, command.cwd, command.leaves_sandbox))
        self._key = f"command {sha256(identity.encode()).hexdigest()}"
        self._is_allowed = settings.allows_command(command.confined)
        """Whether the mode or a rule allows the line as a whole."""

    def judge(self) -> None:
        if not self._analysis.read_only:
            self._findings.changes.append(f"running {_quoted(self._command.line)}, which is not known to be read-only")
        if self._rules.all:
            self._restrict_programs()
        self._check_scope()
        if self._command.leaves_sandbox and not self._allows_all(self._rules, lambda rule: rule.syntax == "words"):
            self._hazard("the command is to run outside the sandbox")  # Only Codex's `allow` permits that.
        for question in self._command.questions:
            self._hazard(question)
        if not self._is_allowed:
            self._allow_programs()
        for use in self._uses():
            self._judge_use(use)
        if self._settings.mode != "full-access" and not self._analysis.read_only:
            for reason in self._losses.reasons(self._analysis.git_losses):
                self._hazard(reason)

    def _ask(self, reason: str) -> None:
        self._findings.asks.append(ReasonToAsk(reason, self._key))

    def _hazard(self, reason: str) -> None:
        self._findings.hazards.append(ReasonToAsk(reason, self._key))

    def _needs_permission(self, reason: str) -> None:
        if not self._is_allowed:
            if self._settings.mode == "workspace" and not (self._command.leaves_sandbox or self._command.confined):
                reason += f" ({self._command.gap})"
            self._findings.unpermitted.append(ReasonToAsk(reason, self._key))

    # Programs

    def _ruling(self, program: Program, rules: Rulebook) -> PermissionRule | None:
        return rules.ruling(self._subject._replace(program=program))

    def _restrict_programs(self) -> None:
        programs = list(self._analysis.every_program()) or [_NO_PROGRAM]
        does_more_than_cd = any(program.name != "cd" for program in programs)
        for program in programs:
            rule = self._ruling(program, self._rules)
            # A rule for all other commands is not meant for the `cd` before one that has its own.
            is_incidental = program.name == "cd" and does_more_than_cd
            if rule and rule.restricts and not (is_incidental and rule.syntax is None):
                self._findings.add(rule, _quoted(program.text), self._key)
        if not self._analysis.understood and (rule := self._rules.restriction(self._subject.names)):
            self._ask(f"the command cannot be analysed, so it may break {rule.cited}")

    def _check_scope(self) -> None:
        if entries := self._settings.scope.naming(self._subject.names):
            redirects = any(use.redirected and use.writes for use in self._analysis.uses)
            if redirects or not self._allows_all(self._settings.scope):
                line = _quoted(self._subject.line)
                self._findings.denials.append(f"{line} is outside this session's scope: {entries}")

    def _grants(self, rule: PermissionRule, program: Program) -> bool:
        """Whether a matching rule allows the program. A wildcard does not allow what the words leave unsaid."""
        is_exact = rule.pattern in (program.text, self._subject.line)
        return not rule.restricts and (rule.syntax is None or program.plain or is_exact)

    def _allows_all(self, rules: Rulebook, counts: Callable[[PermissionRule], bool] = bool) -> bool:
        """Whether allow rules name every program, read-only or not."""

        def is_named(program: Program) -> bool:
            rule = self._ruling(program, rules)
            if program.name == "cd" or (rule and counts(rule) and self._grants(rule, program)):
                return True
            return program.harmless and bool(program.inner) and all(map(is_named, program.inner))

        return self._analysis.understood and all(map(is_named, self._analysis.programs))

    def _allow_programs(self) -> None:
        whole_line = self._ruling(_NO_PROGRAM, self._rules)
        if whole_line and not whole_line.restricts:
            self._is_allowed = self._findings.add(whole_line, "the whole line", self._key)
        elif not self._analysis.understood:
            self._needs_permission("the command cannot be analysed")
        else:
            self._allow_each(self._analysis.programs)
            if not self._analysis.read_only and analyse(self._command.line).read_only:
                self._needs_permission("this is typed into a running program, which may not read it as a shell would")

    def _allow_each(self, programs: Sequence[Program]) -> None:
        for program in programs:
            rule = self._ruling(program, self._rules)
            if rule and rule.restricts:
                continue  # It was noted with the restrictions.
            if rule and self._grants(rule, program):
                self._findings.add(rule, _quoted(program.text), self._key)
            elif program.harmless:
                self._allow_each(program.inner)
            else:
                self._needs_permission(f"{_quoted(program.text)} is not read-only, and no rule allows it")

    # Paths

    def _uses(self) -> Sequence[Use]:
        """List the paths that the line uses. After a `cd` that fails, the rest of it runs in the old folder."""
        uses = self._analysis.uses
        made = {posixpath.normpath(use.path) for use in uses if use.access == "write"}

        def will_exist(path: str) -> bool:
            if posixpath.normpath(path) in made or path.removesuffix("/..") in made:
                return True
            return self._folders.is_folder(self._folders.absolute(path, self._command.cwd))

        entered = (use.path for use in uses if use.access == "enter" and not use.is_glob)
        missing = frozenset(path for path in entered if not will_exist(path))
        return list(dict.fromkeys(uses + analyse(self._command.line, missing).uses)) if missing else uses

    def _judge_use(self, use: Use) -> None:
        if not use.writes and (use.access == "mention" or self._is_allowed) and not self._restricts_reading:
            return
        if UNKNOWN in use.path:
            self._judge_computed(use)
        elif "\0" not in use.path and len(use.path) <= MAX_PATH_CHARS:
            try:
                paths = self._expanded(use)
                for path, real in zip(paths, self._resolved(use, paths), strict=True):
                    self._judge_path(use, posixpath.normpath(path), real)
            except TooMany:
                self._ask(f"{_quoted(use.path)} names too many files to be checked")

    @cached_property
    def _restricts_reading(self) -> bool:
        return bool(self._rules.restriction(READ) or self._rules.restriction(_OUTSIDE))

    def _judge_computed(self, use: Use) -> None:
        """Judge a path that is computed at run time by its known end, and as if it could be any file here."""
        if use.access not in ("mention", "checkout"):
            self._needs_permission(f"the path {_quoted(use.path)} is not known until the command runs")
        self._losses.add_unknown(use)
        end = use.path.rpartition(UNKNOWN)[2]
        if end.startswith("/") and end.strip("/."):
            self._judge_use(use._replace(path=f".{end}"))
        elif use.access == "read":
            names = use.names or ((f"*{end}",) if end and "/" not in end else ())
            self._judge_below(use._replace(reach="all", names=names), self._command.cwd)

    def _expanded(self, use: Use) -> list[str]:
        found = self._folders.expand(use.path, self._command.cwd) if use.is_glob else []
        if "/" not in use.path and any(posixpath.basename(path).startswith("-") for path in found):
            self._needs_permission(f"{_quoted(use.path)} matches a name that a program would take for an option")
            self._findings.changes.append(f"a command whose options come from {_quoted(use.path)}")
        return found or [self._folders.absolute(use.path, self._command.cwd)]

    def _resolved(self, use: Use, paths: Sequence[str]) -> list[str]:
        if use.access != "remove" or use.path.endswith(("/", ".")):
            return self._folders.resolve(paths)
        folders = self._folders.resolve([posixpath.dirname(path) for path in paths])  # A link itself is removed.
        return [posixpath.join(folder, posixpath.basename(path)) for folder, path in zip(folders, paths, strict=True)]

    def _judge_path(self, use: Use, path: str, real: str) -> None:
        if self._settings.workspace.in_scratch(real) or (use.access == "checkout" and not self._folders.type_of(real)):
            return
        rule = self._rules.on_path(CHANGING if use.writes else READING, path, real)
        if use.access != "mention":
            self._judge_access(use, path, real, rule)
        elif rule and rule.restricts and rule.syntax and self._folders.type_of(real):
            self._ask(f"the command names {self._name(path)}, which {rule.cited} restricts")
        if use.reach != "itself":
            self._judge_below(use, real)

    def _judge_access(self, use: Use, path: str, real: str, rule: PermissionRule | None) -> None:
        if rule and rule.restricts and (use.access == "enter" or (use.access == "list" and use.is_glob)):
            rule = None  # Neither `cd` nor `ls *` reads the content.
        is_ruled = self._findings.add(rule, f"{'changing' if use.writes else 'reading'} {self._name(path)}", self._key)
        if not self._settings.workspace.paths.holds(real, "write" if use.writes else "read"):
            outside = self._rules.on_path(Subject(_OUTSIDE, incidental=True), real)
            if not self._findings.add(outside, f"using {real}", self._key) and not is_ruled:
                self._needs_permission(f"{real} is outside the workspace")
        if not use.writes:
            return
        if use.redirected and not is_ruled:
            self._needs_permission(f"the command writes {self._name(path)}, and no rule allows that")
        if reason := self._settings.protected.objection(path, real):
            self._hazard(reason)
        if self._settings.mode != "full-access":
            self._losses.add(use, real)

    def _judge_below(self, use: Use, folder: str) -> None:
        surely_changes = use.writes and not use.is_selection
        found = self._rules.reached(folder, use, self._command.hides_denied and not surely_changes)
        if found and found.is_denied and surely_changes:
            self._findings.denials.append(found.reason)
        elif found:
            self._ask(found.reason)
