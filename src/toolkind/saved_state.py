"""The checks on a saved state as a whole. Each part is read by the object that wrote it."""

from collections.abc import Mapping
from typing import Any

from toolkind.kinds import Namespace

STATE_VERSION = 1


def checked_state(state: Mapping[str, Any] | None) -> Mapping[str, Any]:
    """Give the state, or an empty one for None. Another version or a damaged part raises `ValueError`."""
    if state is None:
        return {}
    version = state.get("version") if isinstance(state, Mapping) else None
    if version != STATE_VERSION:
        raise ValueError(f"This state has format version {version!r}, and this toolkind reads {STATE_VERSION}.")
    for part, value in state.items():
        if part not in ("version", "namespace") and not isinstance(value, list if part == "journal" else Mapping):
            raise ValueError(f"This state is damaged: its {part!r} is a {type(value).__name__}.")
    return state


def saved_namespace(state: Mapping[str, Any]) -> Namespace:
    name = state.get("namespace", Namespace.CLAUDE)
    if name not in list(Namespace):
        raise ValueError(f"This state was saved in the host's namespace {name!r}. Pass that namespace again.")
    return Namespace(name)
