"""Pieces of arguments that several namespaces spell alike. A value of None leaves its parameter out."""

from typing import Any

from toolkind.actions.read import ReadFile
from toolkind.actions.run_command import RunCommand
from toolkind.actions.search.grep import Search
from toolkind.actions.services import AskUser, Delegate


def unless_here(path: str) -> str | None:
    return None if path == "." else path


def first_line(read: ReadFile) -> int | None:
    return None if read.first == 1 else read.first


def milliseconds(command: RunCommand) -> int | None:
    return round(command.wait * 1000) if command.wait else None


def in_background(command: RunCommand) -> bool | None:
    return command.wait == 0 or None


def one_glob(search: Search) -> str | None:
    return " ".join(search.filters.globs) or None


def ripgrep_options(search: Search) -> dict[str, Any]:
    return {
        "pattern": search.pattern,
        "path": unless_here(search.path),
        "glob": one_glob(search),
        "type": search.filters.file_type,
        "-i": search.ignore_case or None,
        "-B": search.before or None,
        "-A": search.after or None,
        "multiline": search.multiline or None,
    }


def questions(ask: AskUser, multiple: str, **more: str) -> dict[str, Any]:
    """`multiple` names the flag for several answers. Decoding drops a header where the tool has none."""
    fields = [
        {
            "question": question.text,
            "header": question.header,
            "options": [{"label": option.label, "description": option.description} for option in question.options],
            multiple: question.multiple,
            **more,
        }
        for question in ask.questions
    ]
    return {"questions": fields}


def task(delegate: Delegate) -> dict[str, Any]:
    return {"description": delegate.assignment.description or "Delegate a task", "prompt": delegate.assignment.prompt}
