"""Actions that look through many files: `grep.py` by content, `find.py` by name, and `list_tree.py` by folder.

`scope.py` decides which files all three visit. The engines that do the walking are in `backend/search`.
"""
