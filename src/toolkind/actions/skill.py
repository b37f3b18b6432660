"""Load a skill."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.errors import Failure
from toolkind.project.reader import NEVER_SEARCHED
from toolkind.project.skills import Skill
from toolkind.text.globs import composed
from toolkind.workspace.paths import Place, Target
from toolkind.workspace.walk import FolderWalk

_MAX_NAMES_SHOWN = 100
_MAX_FOLDERS_LISTED = 50
_PLACEHOLDERS = r"\{CLAUDE_SKILL_DIR\}|ARGUMENTS(?:\[(?P<index>\d{1,3})\])?|(?P<short>\d)(?P<more>[.,]?\w)?"


class LoadedSkill(NamedTuple):
    name: str
    folder: str
    body: str
    files: list[str]


class LoadSkill(NamedTuple):
    name: str
    arguments: str | None = None
    """They fill the body's `$ARGUMENTS` and `$0`. None leaves the body as it is."""
    max_files: int = 0
    """How many of the folder's other files to name."""

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[LoadedSkill]:
        skill = self._find(context.project.skills())

        def run() -> LoadedSkill:
            body = skill.body if self.arguments is None else _filled(skill, self.arguments)
            return LoadedSkill(skill.name, skill.folder.path, body, self._files(context, skill))

        return Plan(Effects(names=(skill.full_name, skill.name, skill.alias or skill.name)), run)

    def _find(self, skills: Sequence[Skill]) -> Skill:
        fitting = _best_named(composed(self.name.strip().removeprefix("/")), skills)
        if len(fitting) != 1:
            names = [skill.full_name for skill in fitting or skills if skill.for_model]
            listing = ", ".join(names[:_MAX_NAMES_SHOWN]) or "none"
            problem = f"There is {'more than one' if fitting else 'no'} skill {self.name[:200]!r}."
            raise Failure("not_found", f"{problem} The skills are: {listing}.")
        (skill,) = fitting
        if not skill.for_model:
            cause = "disable-model-invocation or the settings"
            raise Failure("denied", f"Only the user may start the skill {skill.name!r} ({cause}).")
        return skill

    def _files(self, context: Context, skill: Skill) -> list[str]:
        """List the skill's other files, the shallowest first."""
        visible = context.visibility() or (lambda path: True)
        top = skill.folder
        files: list[str] = []
        for folder, entries in FolderWalk(context.workspace.backend.list_folder, [top.real], _MAX_FOLDERS_LISTED):
            if len(files) >= self.max_files:
                break
            entries[:] = [
                entry
                for entry in entries
                if entry.name not in NEVER_SEARCHED
                and visible(f"{folder}/{entry.name}/" if entry.type == "folder" else f"{folder}/{entry.name}")
            ]
            shown = top.path + folder.removeprefix(top.real)
            paths = [f"{shown}/{name}" for name, file_type in entries if file_type != "folder"]
            files += [path for path in paths if path != skill.file.path]
        return files[: self.max_files]


def _best_named(wanted: str, skills: Sequence[Skill]) -> list[Skill]:
    """Find skills by full name, else by folder name, else by the header's name. Exact letter case comes first."""
    for spelling in (str, str.casefold):
        for field in ("full_name", "name", "alias"):
            named = [skill for skill in skills if getattr(skill, field)]
            fitting = [skill for skill in named if spelling(getattr(skill, field)) == spelling(wanted)]
            if fitting:
                return fitting
    return []


def _filled(skill: Skill, arguments: str) -> str:
    """Fill in the placeholders. One backslash before one keeps it literal, and is dropped."""
    words = [word.strip("\"'") for word in re.findall(r""""[^"]*"|'[^']*'|\S+""", arguments)]
    names = "|".join(map(re.escape, skill.parameters)) or "(?!)"
    placeholder = re.compile(rf"(?P<escape>(?<!\\)\\)?\$(?:{_PLACEHOLDERS}|(?P<name>{names})\b)")
    used = [found for found in placeholder.finditer(skill.body) if not (found["escape"] or found["more"])]
    # Arguments count from 0, so in a body without `$0`, a `$1` is a price or a piece of a script.
    is_numbered = any(found["short"] == "0" for found in used)

    def value(found: re.Match[str]) -> str:
        if found["escape"]:
            return found[0][1:]
        if found["short"]:
            is_given = is_numbered and not found["more"] and int(found["short"]) < len(words)
            return words[int(found["short"])] if is_given else found[0]
        if found["index"] or found["name"]:
            index = int(found["index"] or skill.parameters.index(found["name"]))
            return words[index] if index < len(words) else ""
        return arguments if found[0] == "$ARGUMENTS" else skill.folder.path

    body = placeholder.sub(value, skill.body)
    has_arguments = any(found[0].startswith("$ARGUMENTS") or found["name"] for found in used)
    return f"{body}\n\nARGUMENTS: {arguments}" if arguments and not has_arguments else body
