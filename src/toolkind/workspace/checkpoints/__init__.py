"""Checkpoints: what each call changed, kept on disk so that it can be shown and taken back.

Start at `checkpoints.py`. `tracker.py` finds out what a command changed, `history.py` logs changes and reads them
back, `store.py` has the format on disk, and `deltas.py` the values. `workspace/rewind.py` takes changes back.
"""
