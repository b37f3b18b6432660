"""The `toolkind` and `apply_patch` commands. Start at `main.py`, where each subcommand is a module.

`options.py` has the options that they share. They import the library late, so that `--help` starts quickly.
"""
