"""Coding tools for agent harnesses: one implementation of each behaviour, in every vendor's wire format."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolkind.approval import Answer as Answer
    from toolkind.approval import Pending as Pending
    from toolkind.errors import BackendLost as BackendLost
    from toolkind.errors import Failure as Failure
    from toolkind.kinds import Namespace as Namespace
    from toolkind.kinds import ToolKind as ToolKind
    from toolkind.session import Session as Session
    from toolkind.tools.result import Result as Result

__version__ = "0.1.0"

# Loaded on first use, so that the apply_patch command starts without pydantic.
_HOMES = {
    "Answer": "approval",
    "BackendLost": "errors",
    "Failure": "errors",
    "Namespace": "kinds",
    "Pending": "approval",
    "Result": "tools.result",
    "Session": "session",
    "ToolKind": "kinds",
}


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return getattr(import_module(f"toolkind.{_HOMES[name]}"), name)
        if name in ("patch", "project"):
            return import_module(f"toolkind.{name}")
        raise AttributeError(f"module 'toolkind' has no attribute {name!r}")
