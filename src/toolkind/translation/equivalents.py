"""Strips a namespace's own defaults from an action, and finds other actions with the same effects.

Nothing here needs a file. `changes.py` has the equivalents that do.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from toolkind.actions.edit import ReplaceText, WriteFile
from toolkind.actions.edit_lines import RewriteLines
from toolkind.actions.patch import ApplyPatch
from toolkind.actions.read import ReadFile, ViewPicture
from toolkind.actions.run_command import PatchCommand, RestartShell, RunCommand, RunCommands
from toolkind.actions.search.find import FindFiles
from toolkind.actions.search.grep import Search, SearchAndSave, SelectMatches
from toolkind.actions.search.list_tree import ListFolder, ListTree
from toolkind.actions.todos import ReplaceTodos
from toolkind.actions.web.fetch import FetchPages
from toolkind.kinds import meaning
from toolkind.patch import AddFile, DeleteFile, Hunk, Section, UpdateFile
from toolkind.shell import analyse
from toolkind.text.change import LineChange
from toolkind.text.lines import flatten

_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


def essential(action: Any, fields: Mapping[str, Any]) -> Any:
    """The action without its tool's wrappers, and without the defaults that the model never asked for."""
    given = {meaning(name): value for name, value in fields.items()}
    match action:
        case SearchAndSave(search) | SelectMatches(search, None, ""):
            return essential(search, fields)
        case FetchPages([single]) | RunCommands([single]):
            return essential(single, fields)
        case RunCommands(commands):
            return commands[0]._replace(line="\n".join(subshell(command.line) for command in commands))
        case PatchCommand():
            return essential(action.patch, fields)
        case ApplyPatch(sections, folder):
            return ApplyPatch([_below(folder, section) for section in sections])
        case RewriteLines(path, text):
            return WriteFile(path, text)
        case ListFolder(path):
            return ListTree(path, 1)
        case ViewPicture(path, limits) if path.lower().endswith(_PICTURES):
            return ReadFile(path, pictures=limits)
        case ReadFile() if action.path.lower().endswith(".pdf"):
            later_pages = action.pages if action.first > 1 else None
            return action._replace(first=1, limit=None, pages=given.get("pages") or later_pages)
        case ReadFile():
            return action._replace(limit=action.limit if given.keys() & {"limit", "endline"} else None, pages=None)
        case Search():
            named = str(given.get("glob") or given.get("includepattern") or "")
            globs = tuple(glob for glob in action.filters.globs if glob and glob in named)
            return action._replace(filters=action.filters._replace(globs=globs))
        case RunCommand() if action.tells_pid or 0 in (action.wait, given.get("yieldtimems")):
            return action._replace(wait=0)
        case RunCommand():
            return action._replace(wait=given.get("timeout", 0) / 1000 or None)
    return action


def _below(folder: str, section: Section) -> Section:
    if isinstance(section, UpdateFile) and section.move_to:
        section = section._replace(move_to=posixpath.join(folder, section.move_to))
    return section._replace(path=posixpath.join(folder, section.path))


def from_folder(folder: str | None, action: Any) -> Any:
    """The action with its relative path made absolute, or None if that takes a folder which is unknown."""
    path = getattr(action, "path", "/")
    if path.startswith(("/", "~/")):
        return action
    return folder and action._replace(path=posixpath.join(folder, path).removesuffix("/."))


def variants(action: Any) -> Iterator[Any]:
    """Yield the action and others with its effects, the most natural first. Shell commands come last."""
    yield action
    match action:
        case RunCommand(line, program=str(program)):
            line = line if posixpath.basename(program) == "bash" else shlex.join([program, "-c", line])
            yield from variants(action._replace(line=line, program=None))
        case RestartShell():  # A rewritten command names its own folder, so there is nothing to reset.
            yield RunCommand("true", label="Restart the shell")
        case RunCommand(line, folder):
            yield action._replace(line=subshell(line, folder), folder=None)
        case Search():
            if action.ignore_case:
                yield action._replace(pattern=f"(?i){action.pattern}", ignore_case=False)
            yield RunCommand(_ripgrep_line(action), label="Search files")
        case FindFiles(pattern, path):
            if "/" not in pattern:
                yield action._replace(pattern=f"**/{pattern}")
            line = shlex.join(["rg", "--files", "-g", re.sub(r"^\./", "/", pattern)])
            yield from variants(RunCommand(line, None if path == "." else path, label="Find files"))
        case ListTree(path):
            yield ReadFile(path, folders=True)
            yield RunCommand(shlex.join(["ls", "--", path]), label="List a directory")
        case ReplaceTodos(items):
            items = [{**item, "status": "pending"} if item["status"] == "blocked" else item for item in items]
            yield ReplaceTodos(items)
            yield ReplaceTodos([item for item in items if item["status"] != "cancelled"])
        case WriteFile(path, text):
            yield ApplyPatch([AddFile(path, text)])
        case ApplyPatch([AddFile(path, text)]):
            yield WriteFile(path, text)
        case ApplyPatch([DeleteFile(path)]):
            yield removal(path)


def failed_variants(action: Any) -> Iterator[Any]:
    """Yield edits that say the same word for word. They need not fit the file, since the call changed nothing."""
    match action:
        case ReplaceText(path, "", text) | WriteFile(path, text):
            yield ApplyPatch([AddFile(path, text.removesuffix("\n") + "\n")])
        case ReplaceText(path, old, new):
            change = LineChange.between(flatten(old).removesuffix("\n"), flatten(new).removesuffix("\n"))
            yield ApplyPatch([UpdateFile(path, None, (Hunk(LineChange(change.tags, change.lines)),))])
        case ApplyPatch([UpdateFile(path, None, [hunk])]) if hunk.change.old:
            yield ReplaceText(path, "\n".join(hunk.change.old), "\n".join(hunk.change.new))


def fulfils(got: Any, wanted: Any) -> bool:
    """Whether the essential action that new arguments decode to does all that was wanted."""
    match wanted:
        case ReadFile():
            needs_pictures = wanted.pictures and wanted.path.lower().endswith((*_PICTURES, ".pdf"))
            needs_folders = wanted.folders and not wanted.pictures
            is_able = (got.pictures or not needs_pictures) and (got.folders or not needs_folders)
            return bool(is_able) and _agree(got, wanted, "path", "first", "block", "pages")
        case Search():
            shows_enough = got.mode in (wanted.mode, "content")
            same_files = _agree(got.filters, wanted.filters, "globs", "file_type")
            return shows_enough and same_files and _agree(got, wanted, "pattern", "path", "ignore_case", "multiline")
        case FindFiles():
            return _agree(got, wanted, "pattern", "path")
        case RunCommand():
            leaves_shell_elsewhere = got.carry != "nothing" and (got.folder or final_folders(got.line) != (".",))
            same_start = _agree(got, wanted, "line", "folder", "program", "terminal", "monitor")
            return same_start and (got.wait == 0) == (wanted.wait == 0) and not leaves_shell_elsewhere
        case ApplyPatch() | ReplaceText() | WriteFile():
            return bool(got == wanted)
    return True


def _agree(one: object, other: object, *names: str) -> bool:
    return all(getattr(one, name, None) == getattr(other, name) for name in names)


def final_folders(line: str) -> tuple[str, ...]:
    """Where the shell may be after the line, as paths from where it began."""
    return analyse(line).final_folders if re.search(r"\b(cd|pushd|popd)\b", line) else (".",)


def subshell(line: str, folder: str | None = None) -> str:
    """The line as one that runs in the folder, and leaves the shell where it was."""
    enter = f"cd {shell_path(folder)}" if folder else ""
    if re.search(r"[\n#]|(?<![&>])&(?![&>])|^\s*\(", line):  # These would break the one-line form.
        return "\n".join(["(" + (enter and f"{enter} || exit"), line, ")"])
    return f"({enter} && {line})" if folder else f"({line})"


def shell_path(path: str) -> str:
    """A path as one word that no program takes for an option."""
    return shlex.quote(f"./{path}" if path.startswith("-") else path)


def removal(path: str) -> RunCommand:
    return RunCommand(f"rm {shell_path(path)}", label="Delete a file")


def _ripgrep_line(search: Search) -> str:
    words = ["rg", {"content": "-n", "count": "-c", "files_with_matches": "-l"}[search.mode]]
    switches = {"-i": search.ignore_case, "-U": search.multiline, "-o": search.only_matching}
    words += [switch for switch, is_on in switches.items() if is_on]
    options = [("-B", search.before), ("-A", search.after), ("-t", search.filters.file_type)]
    for option, value in [*options, *(("-g", glob) for glob in search.filters.globs)]:
        if value:
            words += [option, str(value)]
    return f"{shlex.join([*words, '-e', search.pattern])} {shell_path(search.path)}"
