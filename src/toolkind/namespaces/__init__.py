"""The wire forms. A namespace is a folder with a `SURFACE`, and a member of `Namespace`."""

from collections.abc import Iterator
from importlib import import_module

from toolkind.kinds import Namespace
from toolkind.tools.tool import AnyTool, Surface

_BY_MODEL = (
    ("claude", Namespace.CLAUDE),
    ("sonnet", Namespace.CLAUDE),
    ("opus", Namespace.CLAUDE),
    ("haiku", Namespace.CLAUDE),
    ("grok", Namespace.GROK_BUILD),
    ("codex", Namespace.CODEX),
    ("gpt-", Namespace.CODEX),
)
_FOR_OTHER_MODELS = Namespace.OPENCODE  # the one that was made for many families


def surface(namespace: Namespace) -> Surface:
    found: Surface = import_module(f"{__name__}.{namespace}").SURFACE
    return found


def foreign_tools(own: Namespace) -> Iterator[AnyTool]:
    for namespace in Namespace:
        if namespace is not own:
            yield from surface(namespace).tools


def namespace_for(model: str) -> Namespace:
    """The namespace that a model's family was trained on."""
    return next((namespace for mark, namespace in _BY_MODEL if mark in model.lower()), _FOR_OTHER_MODELS)


def alternatives_for(model: str | None) -> tuple[str, ...]:
    """The alternative tools that a model does better with."""
    name = (model or "").lower()
    return ("apply_patch",) if "gpt-" in name and "gpt-4" not in name and "oss" not in name else ()
