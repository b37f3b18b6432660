"""The seam for checkpoints: what they leave out of a workspace."""

REGENERABLE = frozenset(
    {"node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache"}
    | {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".venv"}
    | {".cache", ".gradle", ".terraform"}
)
"""The names of folders that tools make again."""

REGENERABLE_MARKERS = frozenset({"CACHEDIR.TAG", "pyvenv.cfg"})
"""A folder of any name that holds one of these is a cache or a virtual environment."""
