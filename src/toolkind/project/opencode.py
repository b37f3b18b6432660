"""What `opencode.json` says about instructions, skills and agents."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from toolkind.errors import Problem
from toolkind.project.agents import Agent, agent_from_settings
from toolkind.project.json_file import BadJson, JsonFile
from toolkind.project.reader import MAX_FOLDERS, NEVER_SEARCHED, ProjectPath, Reader
from toolkind.text.globs import expand_written

CONFIG_NAMES = ("opencode.json", "opencode.jsonc")


class OpenCodeConfig:
    def __init__(self, reader: Reader, file: ProjectPath) -> None:
        self.path = file.path
        self._reader = reader
        self._text = reader.text(file) or ""
        try:
            self._settings = JsonFile(self._text).load()
        except BadJson as error:
            reader.report([Problem(file.path, str(error), error.line)])
            self._settings = {}

    def instruction_files(self) -> Iterator[ProjectPath]:
        for entry in self._strings(self._settings, "instructions"):
            if re.match(r"https?://|.*\{(env|file):", entry):
                self._report(entry, f"`{entry[:80]}` is left out: URLs and substitutions are not followed.")
                continue
            try:
                paths = [path for pattern in expand_written(entry) for path in self._glob(pattern)]
            except ValueError as error:
                self._report(entry, f"`{entry[:80]}` is left out: {error}.")
                continue
            yield from filter(None, (self._locate(path, entry) for path in paths))

    def skill_folders(self) -> Iterator[ProjectPath | None]:
        skills = self._settings.get("skills")
        for entry in self._strings(skills, "paths") if isinstance(skills, dict) else ():
            yield self._locate(self._reader.absolute(entry, self._reader.workspace.root), entry)

    def agents(self) -> Iterator[Agent]:
        agents = self._settings.get("agent")
        for name, settings in agents.items() if isinstance(agents, dict) else ():
            if isinstance(settings, dict) and settings.get("disable") is not True:
                prompt = re.sub(r"\{file:([^{}]+)\}", self._file_text, str(settings.get("prompt") or ""))
                agent = agent_from_settings(name, settings | {"prompt": prompt}, self._report)
                yield agent._replace(path=self.path)

    def _file_text(self, mention: re.Match[str]) -> str:
        path = self._reader.absolute(mention[1], posixpath.dirname(self.path))
        document = self._reader.document(self._locate(path, mention[0], must_exist=True))
        return document.text.strip() if document else ""

    def _strings(self, settings: dict[str, Any], key: str) -> list[str]:
        value = settings.get(key, [])
        entries = value if isinstance(value, list) else [value]
        if not all(isinstance(entry, str) for entry in entries):
            self._report(f'"{key}"', f"`{key}` should be a list of paths. What is no path is left out.")
        return [entry for entry in entries if isinstance(entry, str)]

    def _glob(self, pattern: str) -> list[str]:
        """The paths that a pattern may mean. The folders that it searches are too busy to watch."""
        path = self._reader.absolute(pattern, self._reader.workspace.root)
        wildcard = re.search(r"[*?\[]", pattern)
        if wildcard is None:
            return [path]
        start = path.rfind("/", 0, len(path) - len(pattern) + wildcard.start())
        top = self._locate(path[:start] or "/", pattern)
        found, searched = set(), 0
        waiting = [(top, path[start + 1 :].split("/"))] if top and top.is_folder else []
        while waiting:
            folder, (part, *rest) = waiting.pop()
            if (searched := searched + 1) > 10 * MAX_FOLDERS:
                raise ValueError(f"it needs a search of more than {10 * MAX_FOLDERS:,} folders")
            if part == "**":
                waiting.append((folder, rest or ["*"]))
            for name, file_type in self._reader.names(folder, watched=False).items():
                if name in NEVER_SEARCHED or not fnmatchcase(name, part):
                    continue
                child = ProjectPath(posixpath.join(folder.path, name), posixpath.join(folder.real, name), True)
                if file_type == "folder" and (rest or part == "**"):
                    waiting.append((child, [part, *rest] if part == "**" else rest))
                elif file_type != "folder" and not rest:
                    found.add(child.path)
        return sorted(found)

    def _locate(self, path: str, entry: str, *, must_exist: bool = False) -> ProjectPath | None:
        blame = Problem(self.path, f"`{entry[:80]}` is left out", self._line(entry))
        return self._reader.locate(path, blame, must_exist=must_exist)

    def _report(self, text: str, message: str) -> None:
        self._reader.report([Problem(self.path, message, self._line(text))])

    def _line(self, text: str) -> int | None:
        return self._text.count("\n", 0, self._text.index(text)) + 1 if text in self._text else None
