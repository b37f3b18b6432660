"""Each vendor's settings are read, in that vendor's meaning, into one model of rules and hooks.

`model.py` is that model, and `loader.py` says where the files are and which module reads each. Every reader fills
in a `SettingsFile` from `file.py`.
"""
