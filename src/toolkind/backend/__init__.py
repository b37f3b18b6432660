"""Where files and commands live. Start at `base.py` and `process.py`, which are the seam.

`local/` and `remote/` implement it, `sandboxes/` confines local commands, and `search/` has the search engines.
"""

try:
    import fcntl  # noqa: F401
except ImportError:
    raise ImportError("toolkind needs Linux or macOS. On Windows, install and run it inside WSL.") from None
