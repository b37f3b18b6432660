"""Load a skill."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.errors import Failure
from toolkind.project.globs import composed
from toolkind.project.reader import NEVER_SEARCHED
from toolkind.project.skills import Skill
from toolkind.workspace.paths import Place, Target

_MAX_NAMES_SHOWN = 100
_MAX_FOLDERS_LISTED = 50


class LoadedSkill(NamedTuple):
    name: str
    folder: str
    body: str
    files: list[str]


class LoadSkill(NamedTuple):
    name: str
    arguments: str | None = None
    """For the body's `$ARGUMENTS`. With None, the body is left as it is."""
    max_files: int = 0
    """How many of the folder's other files to name."""

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[LoadedSkill]:
        skill = self._find(context.project.skills())

        def run() -> LoadedSkill:
            return LoadedSkill(skill.name, skill.folder.path, self._filled(skill), self._files(context, skill))

        return Plan(Effects(), run)

    def _find(self, skills: Sequence[Skill]) -> Skill:
        wanted = composed(self.name.strip().removeprefix("/"))
        by_name = {each.alias: each for each in skills if each.alias} | {each.name: each for each in skills}
        skill = by_name.get(wanted)
        if skill is None:
            names = [skill.name for skill in skills if skill.for_model][:_MAX_NAMES_SHOWN]
            problem = f"There is no skill {self.name[:200]!r}. The skills are: {', '.join(names) or 'none'}."
            raise Failure("not_found", problem)
        if not skill.for_model:
            raise Failure("denied", f"Only the user may start the skill {skill.name!r} (disable-model-invocation).")
        return skill

    def _filled(self, skill: Skill) -> str:
        arguments = self.arguments
        if arguments is None:
            return skill.body
        words = [word.strip("\"'") for word in re.findall(r""""[^"]*"|'[^']*'|\S+""", arguments)]

        def value(mention: re.Match[str]) -> str:
            if mention[0] == "${CLAUDE_SKILL_DIR}":
                return skill.folder.path
            return "".join(words[int(mention[1]) :][:1]) if mention[1] else arguments

        body = re.sub(r"\$ARGUMENTS(?:\[(\d{1,3})\])?|\$\{CLAUDE_SKILL_DIR\}", value, skill.body)
        return f"{body}\n\nARGUMENTS: {arguments}" if arguments and "$ARGUMENTS" not in skill.body else body

    def _files(self, context: Context, skill: Skill) -> list[str]:
        """The shallowest first."""
        visible = context.visibility()
        files: list[str] = []
        folders = [""]
        for folder in folders:
            if len(files) >= self.max_files:
                break
            with suppress(OSError):
                for name, file_type in sorted(context.workspace.backend.list_folder(skill.folder.real + folder)):
                    relative, slash = f"{folder}/{name}", "/" * (file_type == "folder")
                    if name in NEVER_SEARCHED or (visible and not visible(skill.folder.real + relative + slash)):
                        continue
                    if not slash:
                        files += [path] if (path := skill.folder.path + relative) != skill.file.path else []
                    elif len(folders) < _MAX_FOLDERS_LISTED:
                        folders.append(relative)
        return files[: self.max_files]
