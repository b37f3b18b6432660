"""The `toolkind` and `apply_patch` commands. Start at `main.py`, which has the options of each subcommand.

The subcommands reach the library through the package's lazy exports, so that `--help` starts quickly.
"""
