"""Carries a conversation to another provider, and rewrites its calls for the session's current tools.

`history.py` is the way in. `rounds.py` reads and mends the messages, and `rewriter.py` finds each call's equivalent:
`decoding.py` gives the old call's action, `equivalents.py` gives other actions with the same effects, `changes.py`
makes a recorded change to files again, and `speller.py` turns an action into a call. What calls did when they ran
comes from `toolkind.records`.
"""
