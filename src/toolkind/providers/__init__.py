"""Each API's envelope around tools, calls and results. Plain dicts go in and out, and no SDK is imported.

`Api` in `base.py` says what a provider is, `registry.py` names them, and each has a module that reads and writes its
messages in the terms of `parts.py`. `stops.py` decides which calls of a reply may run, and `dialect.py` fits schemas to
an API. `builtin/` holds the tools that an API defines itself, and `exchange.py` offers them among a session's own.
Start with `anthropic.py`, which is typical.
"""
