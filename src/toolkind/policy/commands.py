"""Judging a command line: each program in it, and each path that it is seen to touch."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import TYPE_CHECKING

from toolkind.actions.base import Command
from toolkind.policy.folders import TooMany
from toolkind.policy.judgement import Judgement, Question, cite
from toolkind.policy.matching import EDIT, READ, Subject
from toolkind.policy.reach import reached
from toolkind.project.settings.model import OUTSIDE, Rule
from toolkind.shell import UNKNOWN, Analysis, Program, Use, analyse

if TYPE_CHECKING:
    from toolkind.policy.judge import Judge

_OUTSIDE = frozenset([OUTSIDE])
_NOTHING = Program((), "", True, True)
_MAX_QUOTED = 120


def _quoted(text: str) -> str:
    text = " ".join(text.replace(UNKNOWN, "…").split())
    return f"`{text[:_MAX_QUOTED]}{'…' * (len(text) > _MAX_QUOTED)}`"


class CommandJudge:
    def __init__(self, judge: Judge, command: Command, whole: Subject, judgement: Judgement) -> None:
        self._judge = judge
        self._command = command
        self._whole = whole._replace(line=command.line, argument=None)
        self._judgement = judgement
        self._rules = judge.sources.rules
        self._folders = judge.sources.folders
        self._mode = judge.sources.mode
        self._name = judge.workspace.paths.name
        # A yes for the session covers this very line: other arguments or input can make it another thing altogether.
        identity = ascii((command.line.strip(), command.cwd, command.leaves_sandbox))
        self._key = f"command {sha256(identity.encode()).hexdigest()}"
        self._is_free = self._mode == "full-access" or (self._mode == "workspace" and command.confined)
        """Whether it needs nothing to allow it."""

    def judge(self) -> None:
        analysis = self._analysis()
        if not analysis.read_only:
            self._judgement.changes.append(f"running {_quoted(self._command.line)}, which is not known to be read-only")
        self._restrict_programs(analysis)
        self._keep_to_scope(analysis)
        if self._mode != "full-access":
            for what in analysis.destroys:
                self._caution(f"{what} destroys work")
            if self._command.leaves_sandbox and not self._vouched(analysis, self._codex_ruling, analysis.programs):
                self._caution("the command is to run outside the sandbox")
        if not self._is_free:
            self._allow_programs(analysis)
        for use in analysis.uses:
            self._use(use)

    def _analysis(self) -> Analysis:
        """After a `cd` that fails, the rest of a line runs where it was."""
        analysis = self._command.analysis
        made = {posixpath.normpath(use.path) for use in analysis.uses if use.access == "write"}

        def will_exist(path: str) -> bool:
            if posixpath.normpath(path) in made or path.removesuffix("/..") in made:
                return True
            return self._folders.type_of(self._absolute(path)) == "folder"

        entered = (use.path for use in analysis.uses if use.access == "enter" and not use.is_glob)
        missing = frozenset(path for path in entered if not will_exist(path))
        if not missing:
            return analysis
        return analysis._replace(uses=tuple(dict.fromkeys(analysis.uses + analyse(self._command.line, missing).uses)))

    def _absolute(self, path: str) -> str:
        return self._folders.absolute(path, self._command.cwd)

    def _caution(self, reason: str) -> None:
        self._judgement.cautions.append(Question(reason, self._key))

    def _need(self, reason: str) -> None:
        if not self._is_free:
            if self._mode == "workspace" and not self._command.leaves_sandbox:
                reason += " (no sandbox confines commands here)"
            self._judgement.needs.append(Question(reason, self._key))

    def _ruling(self, program: Program) -> Rule | None:
        return self._rules.ruling(self._whole._replace(program=program))

    def _codex_ruling(self, program: Program) -> Rule | None:
        """Only Codex's `allow` means leaving the sandbox."""
        rule = self._ruling(program)
        return rule if rule and rule.syntax == "words" else None

    def _restrict_programs(self, analysis: Analysis) -> None:
        if not self._rules.rules:
            return
        programs = list(analysis.every_program()) or [_NOTHING]
        for program in programs:
            rule = self._ruling(program)
            is_step = program.words[:1] == ("cd",) and any(other.words[:1] != ("cd",) for other in programs)
            if rule and rule.decision != "allow" and not (is_step and rule.syntax is None):
                self._judgement.note(rule, _quoted(program.text), self._key)
        if not analysis.understood and (rule := self._rules.restriction(self._whole.names)):
            self._caution(f"the command cannot be analysed, so it may break {cite(rule)}")

    def _keep_to_scope(self, analysis: Analysis) -> None:
        if scope := self._judge.scope_of(self._whole.names):

            def in_scope(program: Program) -> Rule | None:
                return self._judge.in_scope(self._whole._replace(program=program))

            redirects = any(use.redirected and use.access == "write" for use in analysis.uses)
            if redirects or not self._vouched(analysis, in_scope, analysis.programs):
                self._judgement.denials.append(
                    f"{_quoted(self._command.line)} is outside this session's scope: {scope}"
                )

    def _vouches(self, rule: Rule | None, program: Program) -> bool:
        if rule is None or rule.decision != "allow":
            return False
        return rule.syntax is None or program.plain or rule.pattern in (program.text, self._command.line.strip())

    def _vouched(
        self, analysis: Analysis, ruling: Callable[[Program], Rule | None], programs: Sequence[Program]
    ) -> bool:
        """Whether rules name every program, read-only or not."""
        return analysis.understood and all(
            self._vouches(ruling(program), program)
            or program.words[:1] == ("cd",)
            or (program.harmless and bool(program.inner) and self._vouched(analysis, ruling, program.inner))
            for program in programs
        )

    def _allow_programs(self, analysis: Analysis) -> None:
        whole_line = self._ruling(_NOTHING) if self._rules.rules else None
        if whole_line and whole_line.decision == "allow":
            self._is_free = self._judgement.note(whole_line, "the whole line", self._key)
        elif not analysis.understood:
            self._need("the command cannot be analysed")
        else:
            for program in analysis.programs:
                self._allow_program(program)
            if not analysis.read_only and analyse(self._command.line).read_only:
                self._need("this is typed into a running program, which may not read it as a shell would")

    def _allow_program(self, program: Program) -> None:
        rule = self._ruling(program) if self._rules.rules else None
        if rule and (rule.decision != "allow" or self._vouches(rule, program)):
            self._judgement.note(rule if rule.decision == "allow" else None, _quoted(program.text), self._key)
        elif program.harmless:
            for inner in program.inner:
                self._allow_program(inner)
        else:
            self._need(f"{_quoted(program.text)} is not read-only, and no rule allows it")

    def _use(self, use: Use) -> None:
        writes = use.access in ("write", "remove")
        restricted = self._rules.restriction(EDIT if writes else READ) or self._rules.restriction(_OUTSIDE)
        if not restricted and (use.access == "mention" or (self._is_free and not writes)):
            return
        if UNKNOWN in use.path:
            self._unknown(use)
            return
        try:
            paths = self._paths(use)
            for path, real in zip(paths, self._resolved(use, paths), strict=True):
                self._path(use, posixpath.normpath(path), real)
        except TooMany:
            self._caution(f"{_quoted(use.path)} names too many files to be checked")

    def _resolved(self, use: Use, paths: Sequence[str]) -> list[str]:
        if use.access != "remove" or use.path.endswith(("/", ".")):
            return self._folders.resolve(paths)
        folders = self._folders.resolve([posixpath.dirname(path) for path in paths])  # a link is removed itself
        return [posixpath.join(folder, posixpath.basename(path)) for folder, path in zip(folders, paths, strict=True)]

    def _paths(self, use: Use) -> list[str]:
        if "\0" in use.path or len(use.path) > 4096:
            return []
        if not use.is_glob:
            return [self._absolute(use.path)]
        start = "".join(f"[{letter}]" if letter in "*?[" else letter for letter in self._command.cwd)
        found = self._folders.expand(self._folders.absolute(use.path, start))
        if "/" not in use.path and any(posixpath.basename(path).startswith("-") for path in found):
            self._need(f"{_quoted(use.path)} matches a name that a program would take for an option")
            self._judgement.changes.append(f"a command whose options come from {_quoted(use.path)}")
        return found or [self._absolute(use.path)]

    def _unknown(self, use: Use) -> None:
        """A path that is computed: it is judged by its known end, and as if it could be any file here."""
        what = _quoted(use.path)
        if use.access != "mention":
            self._need(f"the path {what} is not known until the command runs")
        if self._needs_care(use):
            self._caution(f"removing {what} with all that is below it may destroy work")
        end = use.path.rpartition(UNKNOWN)[2]
        if end.startswith("/") and end.strip("/."):
            self._use(use._replace(path=f".{end}"))
        elif use.access == "read":
            names = use.names or ((f"*{end}",) if end and "/" not in end else ())
            self._below(use._replace(reach="all", names=names), self._command.cwd)

    def _path(self, use: Use, path: str, real: str) -> None:
        if self._judge.workspace.in_scratch(real):
            return
        writes = use.access in ("write", "remove")
        what = f"{'changing' if writes else 'reading'} {self._name(path)}"
        rule = self._judge.path_ruling(Subject(EDIT if writes else READ, incidental=True), (path, real))
        if use.access == "mention":
            if rule and rule.decision != "allow" and rule.syntax and self._folders.type_of(real):
                self._caution(f"the command names {self._name(path)}, which {cite(rule)} restricts")
            elif use.reach != "itself":
                self._below(use, real)
            return
        if use.access == "enter" or (use.access == "list" and use.is_glob):
            rule = rule if rule and rule.decision == "allow" else None
        is_settled = self._judgement.note(rule, what, self._key)
        if not self._judge.workspace.paths.holds(real, "write" if writes else "read"):
            outside = self._judge.path_ruling(Subject(_OUTSIDE, incidental=True), [real])
            if not self._judgement.note(outside, f"using {real}", self._key) and not is_settled:
                self._need(f"{real} is outside the workspace")
        if writes:
            self._write(use, path, real, is_settled)
        if use.reach != "itself":
            self._below(use, real)

    def _write(self, use: Use, path: str, real: str, is_settled: bool) -> None:
        self._judge.protect((path, real), self._key, self._judgement)
        if use.redirected and not is_settled:
            self._need(f"the command writes {self._name(path)}, and no rule allows that")
        if self._needs_care(use) and (lost := self._work_lost(use, real)):
            self._caution(f"removing {self._name(lost)}, which is neither ignored nor temporary, destroys work")

    def _needs_care(self, use: Use) -> bool:
        return use.access == "remove" and use.reach != "itself" and self._mode != "full-access"

    def _work_lost(self, use: Use, real: str) -> str | None:
        """The first path that a recursive removal takes and that cannot be made again."""
        file_type = self._folders.type_of(real)
        if file_type == "file" and not (use.is_glob or use.names):
            return None  # no more than a plain `rm` does
        if file_type is None and (posixpath.splitext(real)[1] or self._is_made_here(use.path)):
            return None  # a file that is gone already, or the line's own scratch folder
        removed = self._folders.below(real, use) if use.names and file_type == "folder" else [real]
        return next((path for path in removed if not self._folders.is_disposable(path.rstrip("/") or "/")), None)

    def _is_made_here(self, path: str) -> bool:
        """Whether the line itself makes this folder, and moves nothing that could end up in it."""
        programs = [program.words for program in self._command.analysis.every_program()]
        is_made = any(words[:1] == ("mkdir",) and path in words for words in programs)
        return is_made and not any("mv" in words[:2] for words in programs)

    def _below(self, use: Use, folder: str) -> None:
        writes = use.access in ("write", "remove")
        if not self._rules.rules or self._folders.type_of(folder) != "folder":
            return
        found = reached(self._judge, folder, use, "deny" if self._command.hides_denied and not writes else None)
        if found and found.is_denied and writes:
            self._judgement.denials.append(found.reason)
        elif found:
            self._caution(found.reason)
