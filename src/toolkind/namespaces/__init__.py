"""The wire forms of the tools: names, schemas, limits and wording, with no I/O.

A namespace is a module or package with a `SURFACE`, and a member of `Namespace`. Each of its tools is one class under
`@declare`. `opencode/` is a short one to start with. This module finds a namespace by its name, or by a model's.
"""

import re
from collections.abc import Iterator
from importlib import import_module

from toolkind.codemode.scripts import has_code_extra
from toolkind.kinds import Namespace, bare
from toolkind.tools.overrides import check_tools
from toolkind.tools.tool import AnyTool, Surface

# The first pattern that a model's name holds decides.
_BY_MODEL = (
    (r"claude|sonnet|opus|haiku|fable|mythos|kimi|qwen", Namespace.CLAUDE),
    (r"grok", Namespace.GROK_BUILD),
    (r"gemini", Namespace.GEMINI),
    (r"gpt-(oss|[34])", Namespace.OPENCODE),
    (r"gpt-(5\.([6-9]|\d\d)|[6-9]|[12]\d)(?!\d)", Namespace.CODEX_CODE),
    (r"gpt-|codex|\bo[34]\b", Namespace.CODEX),
)


def surface(namespace: Namespace | str | Surface) -> Surface:
    """Find one of our namespaces, or check a host's own."""
    if not isinstance(namespace, Surface):
        found: Surface = import_module(f"{__name__}.{Namespace(namespace)}").SURFACE
        return found
    if not isinstance(namespace.name, Namespace) and bare(namespace.name) in ("", *map(bare, Namespace)):
        raise ValueError(f"{namespace.name!r} cannot be the name of a host's namespace: it is empty or taken.")
    check_tools(namespace.tools)
    return namespace


def foreign_tools(own: str) -> Iterator[AnyTool]:
    for namespace in Namespace:
        if namespace != own:
            yield from surface(namespace).tools


def namespace_for(model: str) -> Namespace:
    """The namespace that a model's family was trained on."""
    for mark, namespace in _BY_MODEL:
        if re.search(mark, model.lower()):
            lacks_extra = namespace is Namespace.CODEX_CODE and not has_code_extra()
            return Namespace.CODEX if lacks_extra else namespace
    return Namespace.OPENCODE  # It was made for many families.


def alternatives_for(model: str | None) -> tuple[str, ...]:
    """The tools, among those that are offered on request, that a model does better with."""
    name = (model or "").lower()
    if "gemini-2" in name:
        return ("write_todos",)
    return ("apply_patch",) if re.search(r"gpt-(?!oss|[34])", name) else ()
