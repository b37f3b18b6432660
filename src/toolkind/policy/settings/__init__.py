"""Each vendor's settings are read, in that vendor's meaning, into one model of rules and hooks.

`model.py` is that model, and `files.py` says where the files are and which module reads each.
"""
