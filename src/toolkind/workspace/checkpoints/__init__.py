"""Checkpoints: what each call changed, kept on disk so that it can be shown and taken back.

Start at `checkpoints.py`. `tracker.py` finds out what a command changed, `store.py` and `pieces.py` have the format on
disk, and `deltas.py` has the values. `workspace/rewind.py` takes changes back.
"""
