"""A session's view of the files, and the state that goes with it. Start at `workspace.py`.

`paths.py` keeps tools inside the workspace, `draft.py` works out changes, and `seen.py` and `anchors.py` remember what
the model was shown. `journal.py` lists what can be undone, `rewind.py` undoes it, and `checkpoints/` keeps the history
on disk. `recovery.py` cleans up after a writer that was killed.
"""
