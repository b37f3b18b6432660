"""The contract of a tool, and all that is done alike for every tool.

Start with `tool.py`. `schema.py` and `repair.py` deal with a tool's arguments, and `selection.py` and `toolbox.py`
with the tools that a session has. `host.py`, `json_schema.py` and `overrides.py` hold what a host adds or changes.
"""
