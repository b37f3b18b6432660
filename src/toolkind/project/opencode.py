"""What `opencode.json` says about instructions, skills and agents."""

import posixpath
import re
from collections.abc import Iterator

from toolkind.errors import Problem
from toolkind.project.agents import Agent, agent_from_settings
from toolkind.project.json_file import BadSettings, listed, load_settings, lookup
from toolkind.project.reader import ProjectPath, Reader
from toolkind.text.globs import expand_written
from toolkind.workspace.glob import WILDCARD, TooMany, escape, expand_glob

MAX_GLOB_PATHS = 20_000
INTERNAL_AGENTS = ("title", "summary", "compaction")
"""OpenCode runs these for itself, and an entry only tunes them."""
CONFIG_NAMES = ("opencode.json", "opencode.jsonc")


class OpenCodeConfig:
    def __init__(self, reader: Reader, file: ProjectPath, folder: str) -> None:
        """Relative paths start at `folder`."""
        self._folder = folder
        self.path = file.path
        self._reader = reader
        self._text = reader.text(file) or ""
        try:
            self._settings = load_settings(self._text)
        except BadSettings as error:
            reader.report(Problem(file.path, str(error), error.line))
            self._settings = {}

    def instruction_files(self) -> Iterator[ProjectPath]:
        for entry in self._paths("instructions"):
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
        for entry in self._paths("skills.paths"):
            yield self._locate(self._reader.absolute(entry, self._folder), entry)

    def agents(self) -> Iterator[Agent]:
        for key in ("agent", "agents"):
            agents = self._settings.get(key)
            for name, settings in agents.items() if isinstance(agents, dict) else ():
                if isinstance(settings, dict) and True not in (settings.get("disable"), settings.get("disabled")):
                    text = str(settings.get("prompt") or settings.get("system") or "")
                    prompt = re.sub(r"\{file:([^{}]+)\}", self._file_text, text)
                    agent = agent_from_settings(name, settings | {"prompt": prompt}, self._report)
                    yield agent._replace(path=self.path)

    def _file_text(self, mention: re.Match[str]) -> str:
        path = self._reader.absolute(mention[1], posixpath.dirname(self.path))
        file = self._locate(path, mention[0], must_exist=True)
        document = file and self._reader.document(file)
        return document.text.strip() if document else ""

    def _paths(self, key: str) -> list[str]:
        entries = listed(lookup(self._settings, key))
        if not all(isinstance(entry, str) for entry in entries):
            self._report(
                f'"{key.partition(".")[0]}"', f"`{key}` should be a list of paths. What is no path is left out."
            )
        return [entry for entry in entries if isinstance(entry, str)]

    def _glob(self, pattern: str) -> list[str]:
        """List the paths that a pattern may mean."""
        if not WILDCARD.search(pattern):
            return [self._reader.absolute(pattern, self._folder)]
        pattern = re.sub(r"(^|/)\*\*$", r"\1**/*", pattern)
        start = posixpath.dirname(WILDCARD.split(pattern)[0])
        if not self._locate(self._reader.absolute(start, self._folder), pattern):
            return []
        try:
            absolute = self._reader.absolute(pattern, escape(self._folder))
            return sorted(expand_glob(self._reader.list_unwatched, absolute, MAX_GLOB_PATHS, like_shell=False))
        except TooMany:
            raise ValueError(f"it needs a search of more than {MAX_GLOB_PATHS:,} paths") from None

    def _locate(self, path: str, entry: str, *, must_exist: bool = False) -> ProjectPath | None:
        problem = Problem(self.path, f"`{entry[:80]}` is left out", self._line(entry))
        return self._reader.locate(path, problem, must_exist=must_exist)

    def _report(self, text: str, message: str) -> None:
        self._reader.report(Problem(self.path, message, self._line(text)))

    def _line(self, text: str) -> int | None:
        return self._text.count("\n", 0, self._text.index(text)) + 1 if text in self._text else None
