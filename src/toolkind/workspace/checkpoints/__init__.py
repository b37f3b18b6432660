"""Checkpoints: what a call changed, kept so that it can be shown and taken back. Start at `checkpoints.py`."""
